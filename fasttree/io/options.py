"""What the user has said about how a file is written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fasttree._wording import option, option_list
from fasttree.schema.columns import Column, FileStyle
from fasttree.schema.target import Task

Reference = str | int  # a column's name, or its index
References = Reference | Sequence[Reference]
Orders = Mapping[Any, Sequence[str | float]]  # by reference, a column's levels from the lowest up

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def several(given: Any) -> list[Any]:
    """One name, number or marker, or any number of them, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


@dataclass(kw_only=True)
class Options:
    """The keywords of `read_table`. None leaves the choice to the reader."""

    target: Reference | None = None
    drop: References = ()
    keep: References = ()
    categorical: References = ()
    ordered: Orders | None = None
    set_aside: References = ()
    extra: References = ()
    task: Task | None = None
    transpose: bool = False
    names: str | Sequence[str] | None = None
    header: bool | None = None
    sep: str | None = None
    quote: str | None = None
    escape: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    skip: int | None = None
    skip_after_header: int | None = None
    encoding: str | None = None
    missing: Any = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    force: bool = False
    # What a model remembers and no flag overrides. It settles doubts, but excludes no spelling.
    presumed: FileStyle = field(default_factory=FileStyle)
    # A model's columns and its target, for a format that has both codes and their labels.
    fitted_columns: Sequence[Column] = ()

    def __post_init__(self) -> None:
        if self.task not in (None, "classification", "regression"):
            raise ValueError(f"task must be 'classification' or 'regression', not {self.task!r}")
        if not isinstance(self.ordered, Mapping | None):
            raise TypeError(f"ordered takes a dict of levels by column, not {self.ordered!r:.60}")
        if self.table is not None and self.query is not None:
            raise ValueError(f"{option_list('table', 'query')} exclude each other")
        for name, text in ("table", self.table), ("query", self.query):
            if not isinstance(text, str | None):
                raise TypeError(f"{name} takes text, not {type(text).__name__}")
        if isinstance(self.names, str):
            self.names = self.names.split(",")
        if self.sep is not None:
            self.sep = _SEPARATORS.get(self.sep, self.sep)
            if self.sep != "whitespace" and not 1 <= len(self.sep.encode()) <= 4:
                raise ValueError(
                    f"{option('sep')} must be a character, 'tab' or 'whitespace', not {self.sep!r}"
                )
        for name, mark in ("quote", self.quote), ("escape", self.escape):
            if mark is not None and (len(mark.encode()) > 1 or mark == self.sep):
                raise ValueError(
                    f"{option(name)} must be '' or one ASCII character other than {option('sep')}, "
                    f"not {mark!r}"
                )
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}")
        for name, count in ("skip", self.skip), ("skip_after_header", self.skip_after_header):
            if count is not None and not (isinstance(count, int) and 0 <= count < 2**62):
                raise ValueError(f"{option(name)} must be a number of lines, not {count!r}")
        if self.skip_after_header and (self.header is False or self.skip_after_header > 100):
            raise ValueError(
                f"{option('skip_after_header')} needs a header, and takes at most 100 rows"
            )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"{option('encoding', self.encoding)} is not a known encoding"
            ) from None

    @property
    def markers(self) -> frozenset[str]:
        """The markers of a missing value that the user named."""
        named = [] if self.missing is None else several(self.missing)
        return frozenset(str(marker).strip() for marker in named)
