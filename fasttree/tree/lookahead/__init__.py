"""A search for a better tree of a given size than the greedy one. It asks `grow` for its parts."""

from fasttree.tree.lookahead.growth import grow_with_lookahead

__all__ = ["grow_with_lookahead"]
