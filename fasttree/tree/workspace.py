"""The kernels' buffers. They take longer to make than a small tree to grow, so trees share them."""

from contextlib import suppress

import numpy as np

from fasttree._core.data.binning import Bins
from fasttree._core.growth.node_search import NodeSearch
from fasttree._core.growth.splitter import OpenNode, Splitter
from fasttree._core.rows.tree_rows import TreeRows
from fasttree.schema.capacity import MAX_ROWS
from fasttree.tree.requests import NO_ROWS, Request
from fasttree.tree.threads import checkpoint
from fasttree.tree.training import TrainingTable


class Workspace:
    """One tree's rows, and a splitter for each of its threads."""

    def __init__(self, table: TrainingTable, request: Request) -> None:
        criterion, n_classes = self._target_kind = request.criterion, request.target.n_classes
        self.rows = TreeRows(criterion.kernel, n_classes, table.config.simd_level)
        self.splitters: list[Splitter] = []
        self._search_kind: object = None  # all that the splitters were made for

    @classmethod
    def filled(cls, table: TrainingTable, request: Request) -> "Workspace":
        """With the request's rows. It is one that an earlier tree has left, if that suits."""
        target, space = request.target, None
        with suppress(IndexError):
            space = table.workspaces.pop()
        if space is None or space._target_kind != (request.criterion, target.n_classes):
            space = cls(table, request)
        fill_rows(space.rows, request)
        return space

    def begin(
        self,
        table: TrainingTable,
        request: Request,
        root: OpenNode,
        bins: Bins | None,
        n_splitters: int,
        tree_weight: float,
    ) -> None:
        rows, limits, sampling = self.rows, request.limits, request.sampling
        ranks, constraints, config = table.ranks(n_splitters), request.monotonic_cst, table.config
        kind = (
            (rows.is_weighted, rows.is_whole, bins, ranks, n_splitters, limits.min_samples_leaf),
            sampling and (sampling.max_features, sampling.random_thresholds, sampling.tests_levels),
            constraints is not None and constraints.tobytes(),
            request.linear,
        )
        if kind != self._search_kind:
            self.splitters.clear()
            rules = limits.split_rules(MAX_ROWS, tree_weight, constraints)
            for _ in range(n_splitters):
                search = NodeSearch(
                    rows,
                    table.matrix,
                    bins,
                    ranks,
                    rules,
                    sampling,
                    request.linear,
                    config.simd_level,
                    checkpoint,
                )
                self.splitters.append(Splitter(search, config.small_node_rows))
            self._search_kind = kind
        for splitter in self.splitters:
            splitter.begin(root, limits, tree_weight)


def fill_rows(tree_rows: TreeRows, request: Request) -> None:
    target, rows, weights = request.target, request.rows, request.target.weights
    tree_rows.fill(
        np.ascontiguousarray(target.values, np.float64 if target.is_regression else np.int32),
        None if weights is None else np.ascontiguousarray(weights, np.float64),
        None if rows is None else np.ascontiguousarray(rows, np.int32),
    )
    if not tree_rows.n_rows:
        raise ValueError(NO_ROWS)
