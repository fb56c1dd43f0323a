"""The tree for reading: indented text, flat rules and a nested dict."""

from typing import Any

from fasttree.export import spelling
from fasttree.export.outline import Depth, Outline, TreeOutline, bracketed


def text(model: Any, max_depth: Depth = "auto", *, max_levels: int | None = None) -> str:
    """Writes a tree as indented text.

    A leaf shows its prediction and its training rows, with the predicted class's share of their
    weight, or in regression their share of all rows. Thresholds of over six digits, and dates, are
    rounded so that they still separate the node's training values; a closing line says so. The
    weights of a sum or a formula are exact.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    max_depth : int, "auto" or None, default="auto"
        Where to cut the tree. "auto" shows at most 200 leaves, to depth 30, and None shows all.
    max_levels : int, default=None
        The most levels that a condition lists; it counts the rest. None lists all.

    Returns
    -------
    str

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> print(ft.export.text(model))
    age <= 40 -> fell (2 rows, 100%)
    age > 40 -> keep (1 row, 100%)
    Unless marked, missing values take the branch of more weight (the second if tied).
    """
    if max_levels is not None and max_levels < 1:
        raise ValueError(f"max_levels must be at least 1, not {max_levels}")
    outline = Outline(model).single_tree("the text view")
    return indented(outline, outline.depth_to_show(max_depth), max_levels)


def indented(
    outline: TreeOutline, depth: int | None, max_levels: int | None = None, spacing: int = 3
) -> str:
    lines = [
        ("|" + " " * spacing) * (visit.depth - 1)
        + outline.branch(visit, max_levels)
        + (f" -> {outline.outcome(visit)}" if visit.is_end else "")
        for visit in outline.walk(depth)
        if visit.depth or visit.is_end
    ]
    return "\n".join(lines + outline.notes(depth))


def rules(model: Any, max_depth: Depth = None) -> str:
    """Writes one if-then rule for each leaf, with exact thresholds.

    A rule joins the conditions on a column and says where missing values go, so that every row
    meets exactly one. A formula comes with the ranges that its columns and result are held to.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    max_depth : int, "auto" or None, default=None
        Where to cut the tree, as for `text`.

    Returns
    -------
    str
        A line for each rule, and then any notes on ordinal columns, sums and how leaves decide.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> print(ft.export.rules(model))
    if age <= 40 or missing then fell (2 rows, 100%)
    if age > 40 then keep (1 row, 100%)
    """
    outline = Outline(model).single_tree("a list of rules")
    depth = outline.depth_to_show(max_depth)
    then = "" if outline.target_name is None else f"{spelling.plain(outline.target_name)} = "
    lines = []
    for visit in outline.walk(depth):
        if visit.is_end:
            parts = bracketed([condition.describe() for condition in visit.path.values()])
            start = f"if {' and '.join(parts)} then" if parts else "always"
            ranges = f", with {own.ranges()}" if (own := outline.formula(visit.node)) else ""
            lines.append(f"{start} {then}{outline.outcome(visit)}{ranges}")
    lines += outline.depth_note(depth) + outline.order_notes() + outline.leaf_notes()
    return "\n".join(lines + outline.sum_notes(outline.walk(depth), compact=False))


def nested_dict(model: Any) -> Any:
    """Turns a whole tree into plain dicts and lists, with exact thresholds.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.

    Returns
    -------
    dict, or a prediction
        A split is `{condition: [if_yes, if_no]}`, and a leaf is its prediction, or the text of
        its formula. `rules` has the ranges of formulas, and the rule for missing values in sums.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> ft.export.nested_dict(model)
    {'age <= 40': ['fell', 'keep']}
    """
    outline = Outline(model).single_tree("a nested dict")
    children: dict[int | None, list[Any]] = {None: []}
    splits: dict[int, dict[str, list[Any]]] = {}
    for visit in outline.walk():
        siblings = children[visit.parent]
        if visit.parent is not None and not siblings:
            splits.pop(visit.parent)[outline.branch(visit, compact=False)] = siblings
        if visit.is_end:
            formula = outline.formula(visit.node)
            siblings.append(str(formula) if formula else outline.prediction(visit.node))
        else:
            children[visit.node] = []
            siblings.append(splits.setdefault(visit.node, {}))
    return children[None][0]
