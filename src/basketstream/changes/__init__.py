"""What changed since the last window, and its form in the feed."""
