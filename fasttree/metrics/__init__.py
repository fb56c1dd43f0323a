"""Each metric once: its formula, its form for pruning, and what the statistics know of it."""
