"""Lets the estimators share the text of their parameters and attributes."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])  # a class or a function


def completed_from(source: Callable[..., Any]) -> Callable[[Documented], Documented]:
    """Replaces each line `a, b : see Source` of a docstring by those entries of the source's."""
    entries = re.findall(r"^((\w+) : .*(?:\n    .*)*)", inspect.getdoc(source) or "", re.MULTILINE)
    by_name = {name: entry for entry, name in entries}

    def complete(documented: Documented) -> Documented:
        documented.__doc__ = re.sub(
            rf"(?m)^(.*) : see {source.__name__}$",
            lambda line: "\n".join(by_name[name] for name in line[1].split(", ")),
            inspect.cleandoc(documented.__doc__ or ""),  # `python -OO` drops docstrings
        )
        return documented

    return complete
