"""fasttree plot: two columns of a table, or how good a tree's probabilities are on it."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import fasttree as ft
from fasttree.cli.flags import Sectioned, flag
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import note
from fasttree.cli.shared_flags import task_option


@click.command(cls=Sectioned)
@flag(
    "--kind KIND",
    "scatter (the default), or roc, precision-recall or calibration for the default tree's "
    "cross-validated probabilities.",
    type=click.Choice(["scatter", "roc", "precision-recall", "calibration"]),
    default="scatter",
)
@flag("--x COL", "For scatter: a name, or a number from 1.", name="across")
@flag("--y COL", "For scatter: a name, or a number from 1.", name="up")
@flag("-o --output FILE", "A .png, .svg or .pdf file.", required=True)
@flag("--regions", "Shade what a small tree on these two columns predicts.")
@flag("--positive CLASS", "The class of a curve.  [default: the positive class]")
@task_option
@reading_options
def command(
    data: str,
    reading: dict[str, Any],
    kind: str,
    across: str | None,
    up: str | None,
    output: str,
    regions: bool,
    positive: str | None,
    task: str | None,
) -> None:
    """Draw two columns coloured by the target, or a tree's ROC curve."""
    if kind == "scatter" and None in (across, up):
        raise click.UsageError("name two columns with --x and --y, or choose another --kind")
    if kind == "scatter" and positive is not None:
        raise click.UsageError("--positive goes with --kind roc, precision-recall or calibration")
    if kind != "scatter" and (across or up or regions):
        raise click.UsageError("--x, --y and --regions go with --kind scatter")

    from fasttree.cli.loading import tell_read
    from fasttree.plot.canvas import check_format, render
    from fasttree.workflow.dataset import Dataset
    from fasttree.workflow.files import check_outputs, write_file

    file_format = Path(output).suffix[1:].lower()
    check_format(file_format)
    check_outputs([output], data)
    table = Dataset(data, task=task, **reading).table
    tell_read(table)
    if across is None or up is None:
        draw = _curve(table, kind, positive)
    else:
        columns = table.feature_name(across), table.feature_name(up)
        draw = partial(
            ft.plot.scatter,
            table.X,
            table.y,
            *columns,
            regions=bool(regions),
            task=table.task,
            target_name=table.target_name,
        )
    write_file(output, render(draw, file_format))
    note(f"Wrote {output}.")


def _curve(table: "ft.Table", kind: str, positive: str | None) -> Callable[..., Any]:
    """The tree is tuned for the metric that the picture is about."""
    from fasttree.workflow.classes import Classes
    from fasttree.workflow.estimators import default_tree

    (classes := Classes(table.task, table.y)).labels(f"--kind {kind}")
    label = None if positive is None else classes.named(positive, "--positive")
    metric = "log_loss" if kind == "calibration" else "roc_auc"
    warnings.simplefilter("ignore", ft.EvaluationWarning)
    result = ft.evaluate(default_tree(table), table.X, table.y, metrics=metric, probabilities=True)
    for line in result.notes:
        note(f"Warning: {line}", "yellow")
    return partial(getattr(ft.plot, kind.replace("-", "_")), result, positive=label)
