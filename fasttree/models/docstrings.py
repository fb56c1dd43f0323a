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


def with_own_defaults(subclass: Documented) -> Documented:
    """Puts its base's parameters and attributes before its examples, with the defaults it sets."""
    assert isinstance(subclass, type)
    inherited = inspect.getdoc(subclass.__base__) or ""
    sections = "".join(re.findall(r"(?s)Parameters\n.*(?=Examples\n)", inherited))
    for name in inspect.get_annotations(subclass):
        default = repr(getattr(subclass, name)).replace("'", '"')
        sections = re.sub(rf"(?m)^({name} : .*default=).*", rf"\g<1>{default}", sections)
    own = inspect.cleandoc(subclass.__doc__ or "")
    subclass.__doc__ = own.replace("Examples\n", f"{sections}Examples\n")
    return subclass
