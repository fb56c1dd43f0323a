from collections.abc import Callable

from fasttree._core.lookahead.scored_tree import ScoredTree

class Refitter:
    def __init__(self, tree: ScoredTree) -> None: ...
    def refit(self, checkpoint: Callable[[], None]) -> None: ...
