"""What an oblique forest adds to a forest's Python export: its sums of columns, and its slopes."""

from itertools import compress, pairwise

from fasttree.export.outline import Outline
from fasttree.tree.flat import Tree

WALK = '''\
def _parse_oblique(line):
    """A split is what `_parse` takes, `;` and the terms of any sum, then `;` and any slope.

    A term is `weight:column:level`, where the level is -1 for a number.
    """
    if line[0] == "=":
        return _parse(line)
    node, terms, slope = line.split(";")
    terms = [term.split(":") for term in terms.split()]
    terms = [(float(weight), int(column), int(level)) for weight, column, level in terms]
    return _parse(node), terms, list(map(float, slope.split()))


def _follow(nodes, x):
    """The leaf, and what the slopes on the way to it add."""
    node, added = 0, 0.0
    while isinstance(nodes[node], tuple):
        (column, test, right, missing_goes_left), terms, slope = nodes[node]
        value = 0.0 if terms else x[column]
        for weight, j, level in terms:
            if level >= 0:
                value += weight * (x[j] == level)
            else:
                value += weight * (x[j] if x[j] == x[j] else FILLS[j])
        if isinstance(test, set):
            goes_left = (value in test) != missing_goes_left
        else:
            goes_left = value <= test or (missing_goes_left and value != value)
        if slope and (terms or value == value):  # a sum of opposite infinities counts as high
            weight, centre, low, high = slope
            added += weight * ((max(value, low) if value < high else high) - centre)
        node = node + 1 if goes_left else right
    return node, added


def _leaf(nodes, x):
    return _follow(nodes, x)[0]
'''
MEAN_WITH_SLOPES = """\
def _means(x, n_values):
    total = 0.0
    for nodes, (lowest, highest) in zip(TREES, RANGES):
        leaf, added = _follow(nodes, x)
        total += min(max(nodes[leaf].get(0, 0.0) + added, lowest), highest)
    return [total / len(TREES)]
"""


def constants(outline: Outline) -> str:
    """What a missing number counts as in a sum, and the range of each tree's answers."""
    trees = outline.model.trees_
    fills = {j: float(trees[0].fills[j]) for j in outline.used_features}
    fills = {j: fill for j, fill in fills.items() if fill == fill}
    ranges = [tuple(tree.slopes[1:]) for tree in trees if tree.slopes]
    return f"FILLS = {fills!r}\n" + (f"RANGES = {ranges!r}\n" if ranges else "")


def line_endings(tree: Tree) -> list[str]:
    """For each split, what follows the line of an ordinary forest."""
    assert tree.sums
    fields = (each.tolist() for each in (tree.sums.weight, tree.sums.feature, tree.sums.level))
    terms = [f"{weight!r}:{j}:{level}" for weight, j, level in zip(*fields, strict=True)]
    spans = compress(pairwise(tree.sums.offsets.tolist()), tree.is_split.tolist())
    slopes = tree.slopes.by_split.tolist() if tree.slopes else [[0]] * (tree.n_leaves - 1)
    return [
        f";{' '.join(terms[start:stop])};{' '.join(map(repr, slope)) if slope[0] else ''}"
        for (start, stop), slope in zip(spans, slopes, strict=True)
    ]
