"""fasttree fit: grow a tree on all rows, and save it."""

from typing import Any

import click

from fasttree.cli.files import check_outputs
from fasttree.cli.reading import read_data, reading_options
from fasttree.cli.screen import note
from fasttree.cli.trees import (
    fit_tree,
    make_tree,
    size_of,
    task_option,
    tree_options,
    weight_option,
    weights_of,
)


@click.command()
@click.option("-o", "--output", metavar="MODEL.json", required=True, help="Where to save it.")
@task_option
@weight_option
@tree_options
@reading_options
def command(
    data: str,
    output: str,
    task: str | None,
    weight: str | None,
    settings: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Grow a tree on all rows of a table, and save it."""
    from fasttree import save_model

    if output == "-":
        raise click.UsageError("a model is saved to a file: name one with -o")
    check_outputs([output], data)
    table = read_data(data, reading, task=task, set_aside=[] if weight is None else [weight])
    model = fit_tree(make_tree(table, settings), table, weights_of(table, weight))
    save_model(model, output)
    note(f"Saved a tree of {size_of(model)} to {output}.")
