"""Sets of flags that several commands share, each with its own heading in --help."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

Command = Callable[..., None]

_RANGE = re.compile(r"\s*\[[\d<=]*x[<>]=[\d.]+\]")  # an error names it when it matters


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


def switch(flag: str, text: str) -> Callable[[Any], Any]:
    """A flag that takes no value, and is among the gathered ones only if it is given."""
    return click.option(flag, is_flag=True, default=None, help=text)


@contextmanager
def usage_errors(prefix: str = "") -> Iterator[None]:
    """The library's refusal of a flag's value is wrong usage."""
    try:
        yield
    except ValueError as error:
        raise click.UsageError(f"{prefix}{error}") from None
