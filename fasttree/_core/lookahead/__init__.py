"""Kernels that score, refit and propose splits for the lookahead search."""
