"""fasttree plot: two columns of a table, coloured by its target."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from fasttree.cli.files import check_outputs
from fasttree.cli.flags import Sectioned
from fasttree.cli.reading import read_data, reading_options
from fasttree.cli.screen import note
from fasttree.cli.trees import task_option


@click.command(cls=Sectioned)
@click.option("--x", "across", metavar="COL", required=True, help="A name, or a number from 1.")
@click.option("--y", "up", metavar="COL", required=True, help="A name, or a number from 1.")
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf file.")
@click.option(
    "--regions", is_flag=True, help="Shade what a small tree on these two columns predicts."
)
@task_option
@reading_options
def command(
    data: str,
    reading: dict[str, Any],
    across: str,
    up: str,
    output: str,
    regions: bool,
    task: str | None,
) -> None:
    """Draw two columns against each other, coloured by the target."""
    from fasttree.data.output import atomic_write
    from fasttree.plot import scatter
    from fasttree.plot.canvas import check_format, render

    file_format = Path(output).suffix[1:].lower()
    check_format(file_format)
    check_outputs([output], data)
    table = read_data(data, reading, task=task)
    first, second = map(table._feature_name, (across, up))
    draw = partial(
        scatter,
        table.X,
        table.y,
        first,
        second,
        regions=regions,
        task=table.task,
        target_name=table.target_name,
    )
    picture = render(draw, file_format)
    with atomic_write(output, "wb") as file:
        file.write(picture)
    note(f"Wrote {output}.")
