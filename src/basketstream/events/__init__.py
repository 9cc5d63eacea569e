"""From bytes to batches of events."""
