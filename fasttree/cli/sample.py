"""A table to learn from or to score, with the columns that weight, group or order its rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli.flags import gathered
from fasttree.cli.trees import task_option

if TYPE_CHECKING:
    from fasttree.io import Table

Tell = Callable[[str], None]

_weight = click.option("--weight", metavar="COL", help="The column of row weights.")
role_options = gathered(
    "roles",
    "The task",
    task_option,
    _weight,
    click.option("--group", metavar="COL", help="Keep rows with one value on one side of a split."),
    click.option("--time", metavar="COL", help="Order rows by this, and test only on later ones."),
)
test_role_options = gathered(
    "roles",
    "The rows",
    _weight,
    click.option("--group", metavar="COL", help="Rows with one value count as one in intervals."),
)


def role_columns(roles: dict[str, str]) -> list[str]:
    """The columns that are set aside from the features."""
    return [roles[role] for role in ("weight", "group", "time") if role in roles]


@dataclass(frozen=True)
class Sample:
    table: Table
    weights: Any
    groups: Any
    times: Any

    @classmethod
    def of(cls, table: Table, roles: dict[str, str]) -> Sample:
        """`table` was read with `role_columns(roles)` set aside."""
        weight, group, time = map(roles.get, ("weight", "group", "time"))
        if time is not None:
            table = table.ordered_by(time)
        columns: dict[Any, Any] = table.set_aside
        weights = columns.get(weight)
        if weights is not None and weights.dtype.kind not in "biuf":
            raise ValueError(f"--weight needs a column of numbers, and {weight!r} is not one")
        return cls(table, weights, columns.get(group), columns.get(time))

    @property
    def keywords(self) -> dict[str, Any]:
        """The rows, as the harness's functions take them."""
        X, y = self.table.X, self.table.y
        return {"X": X, "y": y, "sample_weight": self.weights, "groups": self.groups}
