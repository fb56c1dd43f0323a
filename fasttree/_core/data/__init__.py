"""The feature matrix, its bins, and the coding of text."""
