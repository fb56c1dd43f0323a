"""What is computed from a fitted tree."""
