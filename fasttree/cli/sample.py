"""A table to learn from, with the columns that weight, group or order its rows."""

from collections.abc import Callable
from typing import Any

import click

from fasttree.cli.flags import gathered
from fasttree.cli.reading import read_data
from fasttree.cli.screen import busy, note
from fasttree.cli.trees import task_option

role_options = gathered(
    "roles",
    "The task",
    task_option,
    click.option("--weight", metavar="COL", help="The column of row weights."),
    click.option("--group", metavar="COL", help="Keep rows with one value on one side of a split."),
    click.option("--time", metavar="COL", help="Order rows by this, and test only on later ones."),
)


class Sample:
    def __init__(
        self,
        data: str,
        reading: dict[str, Any],
        roles: dict[str, str],
        tell: Callable[[str], None] = note,
    ) -> None:
        weight, group, time = map(roles.get, ("weight", "group", "time"))
        aside = [column for column in (weight, group, time) if column is not None]
        table = read_data(data, reading, tell, task=roles.get("task"), set_aside=aside)
        self.table = table if time is None else table.ordered_by(time)
        self._is_in_time_order = time is not None
        columns: dict[Any, Any] = self.table.set_aside
        self.weights = columns.get(weight)
        if self.weights is not None and self.weights.dtype.kind not in "biuf":
            raise ValueError(f"--weight needs a column of numbers, and {weight!r} is not one")
        self.groups = columns.get(group or time)  # rows of one moment stay together, too

    def fit(self, tree: Any, gap: int = 0) -> Any:
        """Fit on all rows. The folds that choose the tree's size respect groups and time."""
        from fasttree.harness.dealing import encode_groups
        from fasttree.harness.inner_splits import make_inner_splits
        from fasttree.harness.splits import Scheme
        from fasttree.harness.target import make_target

        X, y, inner_splits = self.table.X, self.table.y, None
        if self.groups is not None:
            scheme = Scheme.TIME if self._is_in_time_order else Scheme.FOLDS
            target, groups = make_target(y, self.table.task), encode_groups(self.groups, len(y))
            inner_splits = make_inner_splits(scheme, target, groups, gap)
        with busy("Growing a tree on all rows"):
            tree._fit_rows(tree._prepare(X, y, self.weights), None, inner_splits)
        tree.target_name_ = self.table.target_name
        return tree
