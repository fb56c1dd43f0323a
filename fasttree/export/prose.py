"""The tree for reading: indented text, flat rules and a nested dict."""

from typing import Any

from fasttree.export import spelling
from fasttree.export.outline import Depth, Outline


def text(model: Any, max_depth: Depth = "auto", *, max_levels: int | None = None) -> str:
    """The tree as indented text, with each leaf's label, rows and share.

    "auto" cuts it at a depth that shows at most 200 leaves, and is at most 30; None shows all.
    A condition lists at most `max_levels` of a column's levels, and counts the rest. Long
    thresholds are rounded, and a closing line then says so.
    """
    if max_levels is not None and max_levels < 1:
        raise ValueError(f"max_levels must be at least 1, not {max_levels}")
    outline = Outline(model).single_tree("the text view")
    depth = outline.depth_to_show(max_depth)
    lines = [
        "|   " * (visit.depth - 1)
        + outline.branch(visit, max_levels)
        + (f" -> {outline.outcome(visit)}" if visit.is_end else "")
        for visit in outline.walk(depth)
        if visit.depth or visit.is_end
    ]
    return "\n".join(lines + outline.notes(depth))


def rules(model: Any, max_depth: Depth = None) -> str:
    """One if-then rule for each leaf, with exact thresholds. Every row meets exactly one."""
    outline = Outline(model).single_tree("a list of rules")
    depth = outline.depth_to_show(max_depth)
    then = "" if outline.target_name is None else f"{spelling.plain(outline.target_name)} = "
    lines = []
    for visit in outline.walk(depth):
        if visit.is_end:
            parts = [condition.describe() for condition in visit.path.values()]
            if len(parts) > 1:
                parts = [f"({part})" if part.endswith(" or missing") else part for part in parts]
            start = f"if {' and '.join(parts)} then" if parts else "always"
            lines.append(f"{start} {then}{outline.outcome(visit)}")
    return "\n".join(lines + outline.depth_note(depth) + outline.leaf_notes())


def nested_dict(model: Any) -> Any:
    """The tree as `{"width <= 12.5": [if_yes, if_no]}`, where a leaf is its label."""
    outline = Outline(model).single_tree("a nested dict")
    children: dict[int | None, list[Any]] = {None: []}
    splits: dict[int, dict[str, list[Any]]] = {}
    for visit in outline.walk():
        siblings = children[visit.parent]
        if visit.parent is not None and not siblings:
            splits.pop(visit.parent)[outline.branch(visit, compact=False)] = siblings
        if visit.is_end:
            siblings.append(outline.prediction(visit.node))
        else:
            children[visit.node] = []
            siblings.append(splits.setdefault(visit.node, {}))
    return children[None][0]
