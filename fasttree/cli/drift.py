"""fasttree drift: which columns of a new table have moved since a model was trained."""

import json
from typing import Any

import click

import fasttree as ft
from fasttree.cli.flags import Sectioned, flag
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import note, say, show

_DRIFTED = 3


@click.command(cls=Sectioned, short_help="See whether a new table has moved since training.")
@click.argument("model_path", metavar="MODEL.json")
@flag("--json", "Print the result as JSON.")
@reading_options
def command(model_path: str, data: str, reading: dict[str, Any], **flags: Any) -> None:
    """Say which columns of DATA differ from the model's training rows, and how.

    No labels are needed, and DATA may be larger than memory. The exit status is 3 if a column has
    moved.
    """
    found = ft.drift(ft.load_model(model_path), data, **reading)
    for line in found.notes:
        note(line)
    if flags["json"]:
        show(json.dumps(found.to_dict(), indent=2))
    else:
        for line in str(found).splitlines():
            say(line)
    if found.drifted:
        raise click.exceptions.Exit(_DRIFTED)
