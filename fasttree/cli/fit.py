"""fasttree fit: grow a tree on all rows, and save it."""

from typing import Any

import click

from fasttree.cli.files import check_outputs
from fasttree.cli.flags import Sectioned
from fasttree.cli.reading import reading_options
from fasttree.cli.sample import Sample, role_options
from fasttree.cli.screen import note
from fasttree.cli.trees import make_tree, size_of, tree_options


@click.command(cls=Sectioned)
@click.option("-o", "--output", metavar="MODEL.json", required=True, help="Where to save it.")
@role_options
@tree_options
@reading_options
def command(
    data: str,
    output: str,
    roles: dict[str, str],
    settings: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Grow a tree on all rows of a table, and save it."""
    from fasttree import save_model

    if output == "-":
        raise click.UsageError("a model is saved to a file: name one with -o")
    check_outputs([output], data)
    sample = Sample(data, reading, roles)
    model = sample.fit(make_tree(sample.table, settings))
    save_model(model, output)
    note(f"Saved a tree of {size_of(model)} to {output}.")
