"""The columns that have moved, worst first."""

from dataclasses import asdict, dataclass
from typing import Any

from fasttree._wording import counted, listed, quoted
from fasttree.models.drift.sampling import RowSample
from fasttree.models.drift.sentences import describe
from fasttree.models.drift.shifts import largest_shifts


@dataclass(frozen=True)
class Change:
    column: str | int
    size: float
    is_used: bool
    description: str

    def __str__(self) -> str:
        use = "uses" if self.is_used else "does not use"
        return f"{quoted(self.column)} {self.description}. The model {use} it."


@dataclass(frozen=True, repr=False)
class Drift:
    """What `drift` found. Printing it gives a sentence for each column that has moved.

    Attributes
    ----------
    drifted : list
        The names of the columns that have moved, worst first.
    changes : tuple
        For each of those: its `column`; the `size` of its largest change of a share, as Cohen's h,
        from 0.2 to π; whether it `is_used` by the model; and a `description`.
    n_rows, n_columns : int
        The new table's rows, and the model's columns.
    notes : tuple of str
        How a file was read.

    Examples
    --------
    >>> import fasttree as ft
    >>> ages = list(range(20, 70))
    >>> model = ft.DecisionTreeRegressor().fit({"age": ages}, ages)
    >>> ft.drift(model, {"age": ages})
    No drift in 50 rows: no column has clearly moved since training.
    """

    changes: tuple[Change, ...]
    n_rows: int
    n_columns: int
    notes: tuple[str, ...] = ()

    @property
    def drifted(self) -> list[str | int]:
        return [change.column for change in self.changes]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        changes = [asdict(change) for change in self.changes]
        sizes = {"n_rows": self.n_rows, "n_columns": self.n_columns}
        return sizes | {"drifted": self.drifted, "changes": changes, "notes": list(self.notes)}

    def __repr__(self) -> str:
        rows = counted(self.n_rows, "row")
        if not self.changes:
            return f"No drift in {rows}: no column has clearly moved since training."
        moved = f"{len(self.changes):,} of {counted(self.n_columns, 'column')}"
        return "\n".join(
            [f"Drift in {moved} of {rows}, worst first:", *map("- {}".format, self.changes)]
        )


def drift_of(sample: RowSample) -> Drift:
    """Of the sample's columns. Its model has a profile."""
    model, cells = sample.model, sample.sorted_cells()
    assert model._profile is not None
    profile, used = model._profile.of_columns(sample.indexes), set(model._used_columns())
    columns, changes = [model.columns_[index] for index in sample.indexes], []
    for at, shift in largest_shifts(profile, columns, cells).items():
        name = columns[at].name
        unseen = None if sample.unseen is None else sample.unseen.get(name, [])
        words = describe(columns[at], shift, profile.quantiles[at], cells[at], unseen)
        changes.append(Change(name, shift.size, sample.indexes[at] in used, words))
    changes.sort(key=lambda change: (-round(change.size, 9), not change.is_used))
    return Drift(tuple(changes), sample.n_rows, len(columns))


def drift_notes(sample: RowSample) -> list[str]:
    """A note if any has moved, for a sample of the columns that the model uses."""
    if not (sample.model._profile and sample.indexes and (changes := drift_of(sample).changes)):
        return []
    first, others = changes[0], [change.column for change in changes[1:]]
    more = f" {listed(others)} {'have' if others[1:] else 'has'} drifted too." if others else ""
    moved = f"Column {quoted(first.column)}, which the model uses, has drifted"
    return [f"{moved}: it {first.description}.{more}"]
