"""Split search: from sums over rows to the best split."""
