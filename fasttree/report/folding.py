"""A tree as the nested branches that a page folds and unfolds."""

from dataclasses import dataclass, field
from typing import Any

from fasttree._wording import counted
from fasttree.export import palette
from fasttree.export.outline import Outline

_DEEPEST = 40  # the template recurses, and the indents take room from the text
_OPEN_ENDS = 8
_MAX_LEVELS = 12


@dataclass(frozen=True)
class Branch:
    condition: str
    outcome: str
    bar: list[tuple[str, float]]
    is_open: bool
    children: list["Branch"] = field(default_factory=list)


@dataclass(frozen=True)
class FoldingTree:
    root: Branch
    key: list[tuple[str, str]]
    notes: list[str]


def folding_tree(model: Any, max_ends: int) -> FoldingTree:
    """Cut at a depth that keeps it within `max_ends`; only its top starts unfolded."""
    outline = Outline(model).single_tree("the folding tree")
    depth = outline.depth_to_show("auto", max_ends, _DEEPEST)
    open_depth = outline.depth_to_show("auto", _OPEN_ENDS) or 0
    branches: dict[int, Branch] = {}
    for visit in outline.walk(depth):
        branch = branches[visit.node] = Branch(
            outline.branch(visit, _MAX_LEVELS),
            outline.outcome(visit),
            palette.bar(outline, visit.node),
            visit.depth < open_depth,
        )
        if visit.parent is not None:
            branches[visit.parent].children.append(branch)
    size = f"{counted(outline.tree.n_leaves, 'leaf', 'leaves')}, depth {outline.tree.max_depth}."
    notes = outline.notes(depth) if outline.depth_note(depth) else [size, *outline.notes(depth)]
    return FoldingTree(branches[0], palette.key(outline), notes)
