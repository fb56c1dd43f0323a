"""fasttree predict: apply a saved model to a table."""

from typing import Any

import click

import fasttree as ft
from fasttree.cli.flags import SHARE, Sectioned, flag
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import note


@click.command(cls=Sectioned, short_help="Apply a saved model to a table.")
@click.argument("model_path", metavar="MODEL.json")
@flag("-o --output OUT.csv", "CSV, or OUT.parquet.  [default: standard output]")
@flag("--proba", "Add each class's probability.")
@flag(
    "--interval P",
    "Add the ends low and high of a range with this coverage, such as 0.9.",
    type=SHARE,
)
@reading_options
def command(
    model_path: str,
    data: str,
    output: str | None,
    proba: bool,
    interval: float | None,
    reading: dict[str, Any],
) -> None:
    """Write a table with a `predicted` column: one row for each row of DATA, in order.

    Columns are matched by name, and the target need not be there. Here --keep copies columns,
    such as an id, to the output, and --target only passes over a column. The --missing, --decimal
    and --date-format given to fit hold, unless they are given anew. DATA may be larger than memory.
    """
    from fasttree.workflow.files import check_outputs

    check_outputs([output], model_path)
    model = ft.load_model(model_path)
    added: dict[str, Any] = {"proba": bool(proba), "interval": interval}
    for line in ft.predict_file(model, data, output or "-", **added, **reading):
        note(line)
