"""Weighted sums of columns: choosing their terms, and fitting their weights."""
