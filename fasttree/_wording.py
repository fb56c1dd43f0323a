"""Small pieces of one-line messages."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

# Not a context variable, since threads write messages too. A worker's tasks end in any order.
_scopes: dict[object, bool] = {}


@contextmanager
def naming_flags(wanted: bool = True) -> Iterator[None]:
    """Inside it, `option` gives the command's flags in place of Python's keywords."""
    _scopes[scope := object()] = wanted
    try:
        yield
    finally:
        del _scopes[scope]


def names_flags() -> bool:
    """For another process that works for this one, and must word its messages alike."""
    return [False, *_scopes.values()][-1]


def option(keyword: str, value: object = None, *, flag: str | None = None) -> str:
    """A setting as the reader would type it: `missing='-200'` in Python, or `--missing -200`.

    `flag` is the flag's name where that is not the keyword's.
    """
    if not names_flags():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = flag or keyword.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(printable(value))}"


def argument(keyword: str, *, flag: str | None = None) -> str:
    """The name alone, as a sentence's subject: `class_weight` in Python, or `--class-weight`."""
    return option(keyword, flag=flag).removesuffix("=")


def option_list(*keywords: str, last: str = "and") -> str:
    """Such as `--sep, --quote and --skip`."""
    return f"{', '.join(map(option, keywords[:-1]))} {last} {option(keywords[-1])}"


def printable(text: object) -> str:
    """Line breaks and other control characters spelled out, so that a table stays whole."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def quoted(item: object, width: int = 40) -> str:
    """A name, cell or label as Python spells it, with long text cut short."""
    if isinstance(item, str):
        return repr(str(item) if len(item) <= width else item[: width - 3] + "...")
    return str(item)


def listed(items: Iterable[object], limit: int = 6) -> str:
    items = list(items)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + rest


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def named(items: Sequence[object], one: str, many: str) -> str:
    """Such as "class 'a'" or "classes 'a', 'b'"."""
    return f"{one if len(items) == 1 else many} {listed(items)}"


def callable_name(thing: object) -> str:
    """What to call a function or an object that came without a name."""
    thing = thing.func if isinstance(thing, partial) else thing
    return getattr(thing, "__name__", type(thing).__name__)
