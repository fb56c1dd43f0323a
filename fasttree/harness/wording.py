"""Small pieces of the harness's sentences, and the warning that carries its notes."""

import sys
import warnings
from collections.abc import Iterable

from fasttree._wording import printable

BASELINE = "zero_rule"


class EvaluationWarning(UserWarning):
    """A reason to doubt a result. The same text is in the result's `notes`.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=ft.EvaluationWarning):
    ...     result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=1), table.X, table.y)
    >>> result.notes[0].partition(" (")[0]
    "tree never finds the class 'Chinstrap'"
    """


def warn(notes: Iterable[str]) -> None:
    """Each warning points at the line that called the harness."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, EvaluationWarning, stacklevel=level)


def title(name: str) -> str:
    return "Zero Rule" if name == BASELINE else printable(name)
