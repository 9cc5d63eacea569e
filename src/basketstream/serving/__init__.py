"""The reading side: follow the rules topic, recommend, and serve. Nothing here needs the compiler."""
