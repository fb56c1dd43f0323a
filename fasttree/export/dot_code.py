"""The tree in Graphviz's DOT language."""

import textwrap
from collections.abc import Sequence
from typing import Any

from fasttree.export.outline import Depth, Outline, TreeOutline
from fasttree.export.palette import node_fill

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def dot(model: Any, max_depth: Depth = "auto") -> str:
    """Writes a tree in Graphviz's DOT language, with the conditions on the edges.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    max_depth : int, "auto" or None, default="auto"
        Where to cut the tree, as for `text`.

    Returns
    -------
    str
        The source. Writing it does not need Graphviz.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> ft.export.dot(model).splitlines()[6]
    '  0 -> 1 [label="age <= 40"];'
    """
    outline = Outline(model).single_tree("DOT")
    return digraph(outline, outline.depth_to_show(max_depth))


def digraph(
    outline: TreeOutline, depth: int | None, font: str = "Helvetica", layout: Sequence[str] = ()
) -> str:
    """`layout` are further statements."""
    lines = [
        f"graph [ordering=out, fontname={_label(font)}, label={_label(*outline.notes(depth))}]",
        f'node [shape=box, style="rounded,filled", fontname={_label(font)}]',
        f"edge [fontname={_label(font)}]",
    ]
    for visit in outline.walk(depth):
        node = visit.node
        details = outline.support(node), outline.shrunk(node), outline.hidden(visit)
        label = _label(outline.label(node), *details)
        fill = node_fill(outline, node) if visit.is_end else "white"
        lines.append(f'{node} [label={label}, fillcolor="{fill}"]')
        if visit.parent is not None:
            lines.append(f"{visit.parent} -> {node} [label={_label(outline.branch(visit))}]")
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in (*lines, *layout)) + "}\n"


def _label(*texts: str) -> str:
    lines = (line for text in texts for line in textwrap.wrap(text, 80, break_on_hyphens=False))
    # Each line is a string of its own, because Graphviz limits the length of one.
    return '"' + '\\n" + "'.join(line.translate(_ESCAPES) for line in lines) + '"'
