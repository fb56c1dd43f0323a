"""Scores by group and the importance of columns, as tables for the screen and as JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fasttree._wording import quoted

if TYPE_CHECKING:
    from fasttree.harness import Evaluation

    Groups = Mapping[Any, Evaluation]

_MAX_GROUPS = 200
_MAX_COLUMNS_SHOWN = 15


def check_groups(column: str, values: Any) -> None:
    n_groups = len({value for value in set(values.tolist()) if value == value})
    if n_groups > _MAX_GROUPS:
        raise ValueError(
            f"--by takes a column of at most {_MAX_GROUPS} different values, and "
            f"{quoted(column)} has {n_groups:,}"
        )


def groups_table(name: str, groups: Groups) -> str:
    lines = [["", "rows", name, "95% interval", "zero_rule"]]
    for value, each in groups.items():
        interval = " to ".join(map(each.format, each.interval() or ())) or "-"
        score, baseline = each.format(each.score()), each.format(each.baseline.score())
        lines.append([_cell(value), f"{each.n_rows:,}", score, interval, baseline])
    return _aligned(lines)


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
    return _aligned(lines) + (f"\nand {n_hidden:,} more" if n_hidden else "")


def _plain(value: Any) -> Any:
    """A value that JSON can hold. Numbers that were whole in the file are whole again."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if value - value == 0 else str(value)
    if value is None or isinstance(value, str | int):
        return value
    return str(value).removesuffix(" 00:00:00")


def _cell(value: Any) -> str:
    return "(missing)" if value is None else str(_plain(value))


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    from fasttree.harness.results.summary import aligned

    return aligned(lines)
