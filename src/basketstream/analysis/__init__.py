"""The rules of a whole file, and help in choosing their thresholds."""
