"""The tree as chains of tests, which nest as little as possible.

A chain is an if / elif / else. One child of each split is nested under a test, and the other
continues the same chain:

    if a: (the shallower child)
    if b: (the shallower child)
    the last leaf

So n leaves nest at most log2(n) deep, however deep the tree is, and parsers' limits hold.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from fasttree.export.conditions import Condition
from fasttree.export.outline import TreeOutline


@dataclass(frozen=True)
class Step:
    """A test that leads to `node`, or, with no condition, the leaf that ends a chain."""

    level: int
    condition: Condition | None
    node: int
    opens_chain: bool = False


def steps(outline: TreeOutline, ends: Container[int] = ()) -> Iterator[Step]:
    """The lines of the program, in order. The nodes in `ends` count as leaves."""

    def is_end(node: int) -> bool:
        return node in ends or outline.is_leaf(node)

    nesting = [0] * outline.tree.node_count
    for node in reversed(range(len(nesting))):
        if not is_end(node):
            less, more = sorted(nesting[child] for child in outline.children(node))
            nesting[node] = max(less + 1, more)

    stack = [(0, 0)]
    while stack:
        node, level = stack.pop()
        if is_end(node):
            yield Step(level, None, node)
            continue
        # On a tie, test the side that missing values do not take: it needs no negation.
        (nested, condition), (following, _) = sorted(
            zip(outline.children(node), outline.sides(node), strict=True),
            key=lambda side: (nesting[side[0]], side[1].takes_missing),
        )
        opens_chain = not is_end(nested)
        yield Step(level, condition, nested, opens_chain)
        stack.append((following, level))
        if opens_chain:
            stack.append((nested, level + 1))
