"""Where a command's table lives: in memory, or in partitions on a Dask cluster."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli import partitions
from fasttree.cli.flags import gathered
from fasttree.cli.reading import read_data
from fasttree.cli.sample import Sample, Tell, role_columns
from fasttree.cli.screen import busy, note

if TYPE_CHECKING:
    from fasttree.io import Table

# These choose columns to learn from. For a table to score, the model has chosen them already.
_TRAINING_ONLY = ("drop", "keep", "categorical")

cluster_options = gathered(
    "cluster",
    "Large tables",
    click.option(
        "--memory-limit",
        metavar="SIZE",
        help="Work in partitions on a local Dask cluster that stays within SIZE, such as 3GB.",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on this Dask cluster. Its workers read the parts of a folder or glob.",
    ),
)


class Loader:
    """Reads a command's tables. A cluster that they need lasts as long as the command."""

    def __init__(
        self,
        reading: dict[str, Any],
        roles: dict[str, str],
        cluster: dict[str, str],
        n_jobs: int | None,
        *,
        sends_splits: bool = False,
        tell: Tell = note,
    ) -> None:
        """With `sends_splits`, --scheduler runs whole splits of a table that is in memory."""
        if len(cluster) > 1:
            raise click.UsageError("--memory-limit and --scheduler exclude each other")
        self._reading, self._roles, self._cluster = reading, roles, cluster
        self._n_jobs, self._tell = n_jobs, tell
        self.is_partitioned = bool(cluster) and not sends_splits

    def refuse_on_partitions(self, flags: Mapping[str, Any]) -> None:
        """`flags` maps those that need the table in memory to their values."""
        used = [
            flag for flag, value in {"--time": self._roles.get("time"), **flags}.items() if value
        ]
        if used and self.is_partitioned:
            cause = "--memory-limit" if "memory_limit" in self._cluster else "--scheduler"
            raise click.UsageError(f"{used[0]} does not work on the partitions of {cause}")

    def start_cluster(self) -> None:
        if self.is_partitioned:
            limit, address = map(self._cluster.get, ("memory_limit", "scheduler"))
            cluster = partitions.cluster(limit, address, self._n_jobs)
            click.get_current_context().with_resource(cluster)

    def training_sample(self, path: str, extra: Sequence[str] = ()) -> Sample:
        """`extra` names columns to copy into `Table.extra`."""
        task, set_aside = self._roles.get("task"), role_columns(self._roles)
        keywords: dict[str, Any] = {"task": task, "set_aside": set_aside, "extra": extra}
        if self.is_partitioned:
            table = partitions.read_parts(path, self._reading, self._tell, **keywords)
        else:
            with busy("Reading"):
                partitions.check_fits(path)
            table = read_data(path, self._reading, self._tell, **keywords)
        return Sample.of(table, self._roles)

    def test_sample(self, path: str, model: Any, extra: Sequence[str] = ()) -> Sample:
        """A table to score, with the columns and the target that `model` was fitted on."""
        reading = {"target": model.target_name_} | self._reading
        return self._read_test(path, model, reading, extra)

    def test_sample_like(self, path: str, training: Table, extra: Sequence[str] = ()) -> Sample:
        """A table to score, before any model has been fitted on `training`: all columns count."""
        reading = {k: v for k, v in self._reading.items() if k not in _TRAINING_ONLY}
        try:
            return self._read_test(
                path, training, reading | {"target": training.target_name}, extra
            )
        except ValueError as error:
            raise ValueError(f"--test {path}: {error}") from error

    def busy(self, doing: str) -> AbstractContextManager[Any]:
        """Work on partitions shows its own progress."""
        return nullcontext() if self.is_partitioned else busy(doing)

    def _read_test(
        self, path: str, like: Any, reading: dict[str, Any], extra: Sequence[str]
    ) -> Sample:
        roles = {role: name for role, name in self._roles.items() if role in ("weight", "group")}
        keywords = {"like": like, "set_aside": role_columns(roles), "extra": extra}
        if self.is_partitioned:
            table = partitions.read_parts(path, reading, self._tell, **keywords)
            return Sample.of(table, roles)
        with busy("Reading"):
            partitions.check_fits(path)
        table = read_data(path, reading, self._tell, **keywords)
        table.check_labelled()
        return Sample.of(table, roles)


def is_one_file(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isdir(path))
