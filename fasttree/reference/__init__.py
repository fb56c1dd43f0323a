"""The same trees in plain Python: slow, and written to be read as their definition."""
