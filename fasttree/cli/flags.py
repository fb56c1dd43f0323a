"""How flags are declared, and gathered into sets that have their own headings in --help."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

Command = Callable[..., None]

SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)

_RANGE = re.compile(r"\s*\[[\d<=]*x[<>]=?[\d.]+\]")  # an error names it when it matters


class Sectioned(click.Command):
    """A command whose --help lists each set of flags under its heading."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in sorted(self.get_params(ctx), key=lambda each: hasattr(each, "heading")):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                heading = getattr(parameter, "heading", "Options")
                sections[heading].append((record[0], _RANGE.sub("", record[1])))
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=22)


def gathered(
    keyword: str, heading: str, *options: Callable[[Any], Any]
) -> Callable[[Command], Command]:
    """Add the options to a command, which gets those that were given as one dict, `keyword`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: Any) -> None:
            mine = {parameter.name: values.pop(parameter.name) for parameter in added}
            given = {name: value for name, value in mine.items() if value not in (None, ())}
            command(**values, **{keyword: given})

        for option in reversed(options):
            option(gather)
        added = vars(gather)["__click_params__"][-len(options) :]
        for parameter in added:
            parameter.heading = heading
        return gather

    return decorate


def flag(
    usage: str, text: str, read: Callable[[Any], Any] | None = None, name: str = "", **more: Any
) -> Callable[[Any], Any]:
    """An option as its line in --help, such as "-o --output FILE". It is None unless it is given.

    One with neither a word for its value nor a `type` is a switch. `read` checks and converts a
    given value, and `name` is the parameter's, if not the flag's.
    """
    names = usage.split()
    if not names[-1].startswith("-"):
        more["metavar"] = names.pop()
    elif "type" not in more:
        more |= {"is_flag": True, "default": None}
    if read is not None:
        more["callback"] = lambda _, __, value: value if value in (None, ()) else read(value)
    return click.option(*names, *filter(None, [name]), help=text, **more)


def count(usage: str, least: int, text: str, most: int | None = None, **more: Any) -> Any:
    return flag(usage, text, type=click.IntRange(least, most), **more)


@contextmanager
def usage_errors(prefix: str = "") -> Iterator[None]:
    """The library's refusal of a flag's value is wrong usage."""
    try:
        yield
    except ValueError as error:
        raise click.UsageError(f"{prefix}{error}") from None
