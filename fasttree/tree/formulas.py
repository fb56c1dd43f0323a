"""For `leaf_columns`: gives each node of a grown tree its linear formula."""

from collections.abc import Callable

import numpy as np

from fasttree._core.linear.columns import SumColumns
from fasttree._core.linear.formulas import FormulaFitter
from fasttree._core.rows.tree_rows import TreeRows
from fasttree._types import Indices, Rows
from fasttree.tree.flat import Tree
from fasttree.tree.linear import Formulas, LinearSettings, Terms
from fasttree.tree.requests import Request
from fasttree.tree.threads import checkpoint
from fasttree.tree.training import TrainingTable
from fasttree.tree.workspace import fill_rows

_TERM_TYPES = np.int32, np.int32, np.float64, np.float32, np.float64, np.float64


def with_formulas(
    tree: Tree, table: TrainingTable, request: Request, leaves_of: Callable[[Rows], Indices]
) -> Tree:
    """The rows are put in order afresh: growth's order depends on which splits it tried."""
    if not (request.linear and request.linear.leaf_columns):
        return tree
    rows = np.asarray(np.arange(table.n_rows) if request.rows is None else request.rows, np.intp)
    by_leaf = request._replace(rows=rows[leaves_of(rows).argsort(kind="stable")])
    fitter = FormulaFitter(
        *linear_tools(table, by_leaf, request.linear), request.linear.leaf_columns
    )
    means = np.ascontiguousarray(tree.values_at()[:, 0])
    offsets, nodes, terms = fitter.fit(tree.is_split, tree.n_node_samples, means, checkpoint)
    *own, low, high = (each.astype(kind) for each, kind in zip(terms.T, _TERM_TYPES, strict=True))
    return tree.replace(formulas=Formulas(Terms(offsets, *own), low, high, *nodes.T.copy()))


def linear_tools(
    table: TrainingTable, request: Request, linear: LinearSettings
) -> tuple[SumColumns, TreeRows]:
    """What the kernels of `_core/linear` are made from, for the request's rows."""
    rows = TreeRows(request.criterion.kernel, request.target.n_classes, table.config.simd_level)
    fill_rows(rows, request)
    return SumColumns(table.matrix, linear.fills, linear.n_levels), rows
