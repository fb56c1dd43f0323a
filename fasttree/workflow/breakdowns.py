"""Scores by group, a subtree's score and the importance of columns, for the screen and as JSON."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fasttree._wording import option, quoted
from fasttree.harness import Evaluation
from fasttree.harness.results.summary import aligned
from fasttree.io import Table

Groups = Mapping[Any, Evaluation]

MAX_GROUPS = 200
_MAX_COLUMNS_SHOWN = 15


def check_groups(column: str, values: Any) -> None:
    n_groups = len({value for value in set(values.tolist()) if value == value})
    if n_groups > MAX_GROUPS:
        raise ValueError(
            f"{option('by')} takes a column of at most {MAX_GROUPS} different values, and "
            f"{quoted(column)} has {n_groups:,}"
        )


def groups_by(evaluation: Evaluation, table: Table, column: str) -> Groups:
    """By a column of `table.extra`. The levels of an ordinal feature come in their order."""
    ranks: dict[str, int] = {}
    with suppress(ValueError):  # it need not be a feature
        feature = table.X.columns[table.feature_names.index(table.feature_name(column))]
        if feature.kind == "ordinal":
            ranks = {_cell(level): rank for rank, level in enumerate(feature.levels)}
    groups = evaluation.by(table.extra[column])
    return dict(sorted(groups.items(), key=lambda item: ranks.get(_cell(item[0]), len(ranks))))


def group_cells(group: Evaluation) -> list[str]:
    """Its rows, its score, that score's interval, and Zero Rule's score."""
    interval = " to ".join(map(group.format, group.interval() or ())) or "-"
    score, baseline = group.format(group.score()), group.format(group.baseline.score())
    return [f"{group.n_rows:,}", score, interval, baseline]


def groups_table(name: str, groups: Groups) -> str:
    lines = [[_cell(value), *group_cells(each)] for value, each in groups.items()]
    return aligned([["", "rows", name, "95% interval", "zero_rule"], *lines])


def groups_to_dict(column: str, groups_of: Mapping[str, Groups]) -> dict[str, Any]:
    """For each value, its rows and `results` in the form that the whole table has."""
    entries: dict[Any, dict[str, Any]] = {}
    for groups in groups_of.values():
        for value, each in groups.items():
            entry = {"value": _plain(value), "rows": each.n_rows, "results": {}}
            entries.setdefault(value, entry)["results"] |= each.to_dict()["results"]
    return {"column": column, "groups": list(entries.values())}


def importances_table(evaluation: Evaluation) -> str:
    losses = list((evaluation.importances or {}).items())
    lines = [[_cell(name), evaluation.format(loss)] for name, loss in losses[:_MAX_COLUMNS_SHOWN]]
    n_hidden = len(losses) - len(lines)
    return aligned(lines) + (f"\nand {n_hidden:,} more" if n_hidden else "")


def subtree_sentence(whole: Evaluation) -> str:
    """What a tree's best subtree scores, beside the tree, on each test."""
    sentences = []
    for each in filter(None, (whole, whole.stricter)):
        if (cut := each.subtree) is None:
            return ""
        where = each.tested_on if whole.stricter else "on held-out rows"
        ends = " to ".join(map(cut.format, cut.interval() or ()))
        score = cut.format(cut.score()) + (f" (95% interval {ends})" if ends else "")
        sentences.append(
            f"{where[0].upper()}{where[1:]}, the subtree's {cut.metric} is {score}, and the whole "
            f"tree's {each.format(each.score())}."
        )
    return " ".join(sentences)


def _plain(value: Any) -> Any:
    """A value that JSON can hold. Numbers that were whole in the file are whole again."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if value - value == 0 else str(value)
    if value is None or isinstance(value, str | int):
        return value
    return str(value).removesuffix(" 00:00:00")


def _cell(value: Any) -> str:
    return "(missing)" if value is None else str(_plain(value))
