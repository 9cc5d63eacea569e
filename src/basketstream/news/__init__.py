"""The changes in a window that chance cannot explain, each told once."""
