"""The calls that the recursion makes, and the nodes that they fill."""
