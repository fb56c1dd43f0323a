"""An oblique forest's trees, packed. Their sums and slopes stay beside them as they are."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from fasttree._core.fitted.sum_forest import SumPredictor, SumTree
from fasttree.tree.criteria import Criterion
from fasttree.tree.ensemble import Ensemble, pack
from fasttree.tree.flat import Levels, Tree


def pack_with_sums(tree: Tree, keeps_inner: bool) -> SumTree:
    if tree.sums is None or tree.fills is None or tree.formulas:
        raise ValueError("an oblique forest's trees have sums of columns, and no formulas")
    return SumTree(pack(tree.replace(fills=None), keeps_inner), tree.fills, tree.sums, tree.slopes)


class SumEnsemble(Ensemble):
    def __init__(
        self, members: Sequence[SumTree], criterion: Criterion | None, levels: Levels | None
    ) -> None:
        super().__init__([member.packed for member in members], criterion, levels)
        self.members = members

    @cached_property
    def predictor(self) -> SumPredictor:
        return SumPredictor(self.members)

    def linear_parts(self, index: int) -> dict[str, Any]:
        member = self.members[index]
        return {"fills": member.fills, "sums": member.sums, "slopes": member.slopes}
