"""The model file, the pickled state, and their migrations."""
