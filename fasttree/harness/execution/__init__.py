"""Fits and tests each algorithm on each split: here, in other processes or on a cluster."""
