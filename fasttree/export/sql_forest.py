"""A forest's part of the SQL export: sums over its trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats
from fasttree._wording import counted, option
from fasttree.export.outline import Outline, TreeOutline
from fasttree.export.outputs import OutputKind, leaf_values
from fasttree.export.sql_trees import TreeWriter, fewer_leaves

_MAX_TREES = 200  # a sum is as deep as it has terms, and parsers recurse
# A class's score is a whole number, which ends in two digits for the class. All fit in 63 bits.
_MAX_CLASSES, _CERTAIN = 100, 10**14
_MAX_COST_RATIO = 10_000  # beyond it, the scores of the cheaper mistakes would be too coarse


def forest_sql(outline: Outline, writer: TreeWriter, output: OutputKind, positive: int) -> str:
    if outline.is_oblique:
        raise ValueError(
            "an oblique forest has no SQL: export it to Python, or fit a random forest"
        )
    if output == "leaf":
        raise ValueError(
            "one SQL expression cannot give a leaf for each tree of a forest: export to Python or "
            "ONNX, or take one tree from its estimators_"
        )
    n_classes = len(outline.classes) if output == "label" else 0
    _check_size(outline, n_classes if n_classes > 2 else 1, writer.spell.max_forest_leaves)
    trees = list(outline.trees())
    values = [np.concatenate(list(leaf_values(tree))) for tree in trees] if n_classes else []
    if n_classes > 2:
        expression = _best_class(outline, writer, trees, values)
    elif n_classes == 2:
        expression = _better_class(outline, writer, trees, values)
    elif n_classes:
        expression = writer.spell.literal(outline.classes[0])
    else:
        expression = _mean(writer, trees, positive if outline.classes else 0)
    if writer.guards:
        return "\n".join(["CASE", *writer.guards, f"  ELSE {expression}", "END"])
    return expression


def _check_size(outline: Outline, n_sums: int, max_leaves: int) -> None:
    n_trees = outline.n_trees
    n_leaves = sum(tree.node_count // 2 + 1 for tree in outline.model.trees_)
    instead = "export each class's probability" if n_sums > 1 else "export to Python or ONNX"
    if n_sums > _MAX_CLASSES:
        raise ValueError(
            f"a forest's SQL has at most {_MAX_CLASSES} classes, not {n_sums:,}: {instead}"
        )
    if n_trees > _MAX_TREES:
        raise ValueError(
            f"a forest's SQL has at most {_MAX_TREES} trees, not {n_trees:,}: fit it with "
            f"{option('n_estimators', _MAX_TREES, flag='trees')}, or export to Python or ONNX"
        )
    if n_leaves * n_sums > max_leaves:
        each = f", which count once for each of {n_sums} classes" if n_sums > 1 else ""
        room = max_leaves // (n_trees * n_sums)
        smaller = fewer_leaves(outline, room) if room > 1 else "fewer trees"
        raise ValueError(
            f"a forest's SQL has at most {max_leaves:,} leaves, but this one of "
            f"{counted(n_trees, 'tree')} has {n_leaves:,}{each}: fit it with {smaller}, "
            f"or {instead}"
        )


def _mean(writer: TreeWriter, trees: Sequence[TreeOutline], index: int) -> str:
    """As `predict` adds: in order, and scaled by a power of two where it might overflow."""
    values = [np.concatenate([part[:, index] for part in leaf_values(tree)]) for tree in trees]
    factor = 2.0**-32 if max(abs(each).max() for each in values) > 1e150 else 1.0
    total = writer.spell.total(_terms(writer, trees, [each * factor for each in values]))
    return f"{total} / {writer.spell.literal(len(trees) * factor)}"


def _better_class(
    outline: Outline, writer: TreeWriter, trees: Sequence[TreeOutline], values: Sequence[Floats]
) -> str:
    """Of two classes, the lead of one is a single sum. The other wins within a tie."""
    if costs := outline.costs:
        first, second = costs.preference
        expected = map(costs.expected, values)
        leads = [each[:, first] * (1 - WEIGHT_TIE) - each[:, second] for each in expected]
    else:
        first, second = 0, 1
        leads = [each[:, second] - each[:, first] - WEIGHT_TIE for each in values]
    labels = [writer.spell.literal(outline.classes[k]) for k in (second, first)]
    lead = writer.spell.total(_terms(writer, trees, leads))
    return f"CASE WHEN {lead} > 0 THEN {labels[0]} ELSE {labels[1]} END"


def _best_class(
    outline: Outline, writer: TreeWriter, trees: Sequence[TreeOutline], values: Sequence[Floats]
) -> str:
    """An expression cannot name a sum to use it twice, so each score carries its class.

    Each class starts a tie's width ahead of the next, a hundred times what rounding can move.
    """
    order = list(range(len(outline.classes)))
    if costs := outline.costs:
        sizes = [cost for *_, cost in costs.listed if cost]
        if sum(a != p for a, p, _ in costs.listed) < len(order) * (len(order) - 1) or not sizes:
            sizes.append(1)  # of a mistake that is not listed
        if max(sizes) > _MAX_COST_RATIO * min(sizes):
            raise ValueError(
                f"a forest's SQL cannot weigh costs of {min(sizes):g} and {max(sizes):g} among "
                "more than two classes: export each class's probability, or export to Python"
            )
        order = costs.preference.tolist()
        values = [1 - costs.expected(each) / max(sizes) for each in values]
    scores, tie = [], round(WEIGHT_TIE * _CERTAIN) * len(trees)
    for place, k in enumerate(order):
        points = [np.rint(each[:, k] * _CERTAIN).astype(np.int64) for each in values]
        start = _CERTAIN - place * tie  # large, so that no database adds in 32 bits
        total = writer.spell.total([str(start), *_terms(writer, trees, points)])
        scores.append(f"{total} * 100 + {k}")
    return writer.spell.label_of_best(scores, outline.classes)


def _terms(
    writer: TreeWriter, trees: Sequence[TreeOutline], values: Sequence[NDArray[Any]]
) -> list[str]:
    """`values` has each tree's leaves. A subtree with one value needs no tests."""
    terms = []
    for tree, own in zip(trees, values, strict=True):
        results = dict(zip(tree.tree.leaf_nodes.tolist(), own.tolist(), strict=True))
        for node in reversed(tree.tree.is_split.nonzero()[0].tolist()):
            left, right = map(results.get, tree.children(node))
            if left is not None and left == right:
                results[node] = left
        case = writer.case(tree, results)
        terms.append(writer.spell.as_double(case) if own.dtype == float else case)
    return terms
