"""Lets the estimators share the text of their parameters and attributes."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)


def completed_from(source: type) -> Callable[[Class], Class]:
    """Replaces each line `a, b : see Source` of a docstring by those entries of the source's."""
    entries = re.findall(r"^((\w+) : .*(?:\n    .*)*)", inspect.getdoc(source) or "", re.MULTILINE)
    by_name = {name: entry for entry, name in entries}

    def complete(cls: Class) -> Class:
        cls.__doc__ = re.sub(
            rf"(?m)^(.*) : see {source.__name__}$",
            lambda line: "\n".join(by_name[name] for name in line[1].split(", ")),
            inspect.cleandoc(cls.__doc__ or ""),  # `python -OO` drops docstrings
        )
        return cls

    return complete
