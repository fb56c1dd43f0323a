"""A forest's part of the Python export.

Its nodes are lines of text that the module parses on import. As `if` statements, a forest of a
million nodes would take minutes and gigabytes to compile.
"""

from collections.abc import Iterator
from itertools import pairwise
from operator import add

import numpy as np

from fasttree._tolerances import WEIGHT_TIE
from fasttree._types import Floats
from fasttree.export import python_oblique
from fasttree.export.outline import Outline, TreeOutline
from fasttree.export.outputs import OutputKind, leaf_values
from fasttree.export.split_table import SplitTable

_PARSE = '''\
def _parse(line):
    """A split is `column test right_child missing_goes_left`, and its left child comes next.

    The test is a threshold, or the {codes} of the levels that go the other way than missing values.
    A leaf is `=` and its `class:value` pairs.
    """
    first, *rest = line.split()
    if first == "=":
        return {int(key): float(value) for key, value in (pair.split(":") for pair in rest)}
    test, right, missing_goes_left = rest
    test = set(map(int, test[1:-1].replace(",", " ").split())) if test[0] == "{" else float(test)
    return int(first), test, int(right), missing_goes_left == "1"
'''
_WALK = """\
def _leaf(nodes, x):
    node = 0
    while isinstance(nodes[node], tuple):
        column, test, right, missing_goes_left = nodes[node]
        value = x[column]
        if isinstance(test, set):
            goes_left = (value in test) != missing_goes_left
        else:
            goes_left = value <= test or (missing_goes_left and value != value)
        node = node + 1 if goes_left else right
    return node
"""
_MEANS = """\
def _means(x, n_values):
    totals = [0.0] * n_values
    for nodes in TREES:
        for key, value in nodes[_leaf(nodes, x)].items():
            totals[key] += value
    return [total / len(TREES) for total in totals]
"""
_LIKELIEST = f'''\
def _decide(probabilities):
    """The likeliest class; the first wins a tie."""
    enough = max(probabilities) - {WEIGHT_TIE!r}
    return next(label for label, p in zip(CLASSES, probabilities) if p >= enough)
'''
_CHEAPEST = f'''\
def _decide(probabilities):
    """The class of least expected cost. Unlisted mistakes cost 1."""
    total = sum(probabilities)
    costs = [total - p for p in probabilities]
    for actual, predicted, cost in COSTS:
        costs[predicted] += (cost - (actual != predicted)) * probabilities[actual]
    enough = min(costs) + {WEIGHT_TIE!r} * max(costs)
    return next(CLASSES[k] for k in ORDER_IN_A_TIE if costs[k] <= enough)
'''


def source(outline: Outline, output: OutputKind, positive: int) -> tuple[list[str], list[str]]:
    """The last lines of `predict`, which has the columns' values in `x`, and what they call."""
    walk, mean, parse = [_PARSE, _WALK], _MEANS, "_parse"
    if outline.is_oblique:
        walk = [_PARSE, python_oblique.WALK, python_oblique.constants(outline)]
        mean = _MEANS if outline.classes else python_oblique.MEAN_WITH_SLOPES
        parse = "_parse_oblique"
    definitions, means = [*walk, mean], f"_means(x, {len(outline.classes) or 1})"
    if output == "leaf":
        result, definitions = "[_leaf(nodes, x) for nodes in TREES]", walk
    elif output == "probability" or not outline.classes:
        result = f"{means}[{positive if outline.classes else 0}]"
    else:
        result, labels = f"_decide({means})", f"CLASSES = {outline.classes!r}\n"
        if costs := outline.costs:
            labels += f"COSTS = {costs.listed!r}\nORDER_IN_A_TIE = {costs.preference.tolist()}\n"
        definitions += [_CHEAPEST if costs else _LIKELIEST, labels]
    trees = "\n\n".join("\n".join(_node_lines(tree)) for tree in outline.trees())
    definitions.append(
        f'NODES = """\\\n{trees}"""\n'
        f'TREES = [list(map({parse}, tree.splitlines())) for tree in NODES.split("\\n\\n")]\n'
    )
    return [f"    return {result}"], definitions


def _node_lines(outline: TreeOutline) -> list[str]:
    splits = SplitTable(outline.tree)
    tests = list(map(repr, splits.thresholds.tolist()))
    for split, codes in splits.level_sets().items():
        tests[split] = f"{{{','.join(map(str, codes))}}}"
    columns = (
        splits.features.tolist(),
        tests,
        splits.right.tolist(),
        splits.missing_go_left.tolist(),
    )
    split_lines: Iterator[str] = (
        f"{j} {test} {right} {left:d}" for j, test, right, left in zip(*columns, strict=True)
    )
    if outline.tree.sums:
        split_lines = map(add, split_lines, python_oblique.line_endings(outline.tree))
    leaf_lines = (line for values in leaf_values(outline) for line in _leaf_lines(values))
    is_split = outline.tree.is_split.tolist()
    return [next(split_lines if each else leaf_lines) for each in is_split]


def _leaf_lines(values: Floats) -> list[str]:
    leaves, keys = values.nonzero()
    pairs = [
        f"{k}:{v!r}" for k, v in zip(keys.tolist(), values[leaves, keys].tolist(), strict=True)
    ]
    starts = leaves.searchsorted(np.arange(len(values) + 1)).tolist()
    return [" ".join(["=", *pairs[start:end]]) for start, end in pairwise(starts)]
