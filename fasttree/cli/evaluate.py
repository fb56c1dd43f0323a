"""fasttree evaluate: how good a tree is on a table, beside Zero Rule."""

from functools import cache
from pathlib import Path
from typing import Any

import click

from fasttree.cli.experiment import Experiment, experiment_options
from fasttree.cli.screen import note, say, show
from fasttree.cli.trees import fit_tree, make_tree, size_of

_DEPTH_SHOWN = 2


@click.command()
@click.option("--report", metavar="OUT.html", help="Also write a report with pictures.")
@experiment_options
def command(data: str, report: str | None, **flags: Any) -> None:
    """Test a tree against Zero Rule on rows it has not seen.

    Zero Rule always predicts the most frequent class, or the mean. The tree's size is chosen
    inside each split's training rows, so the scores hold for new rows like these.
    """
    import fasttree as ft
    from fasttree._extras import require

    if report is not None:
        require("matplotlib", "plot")  # before the work, not after it
    experiment = Experiment(data, report=report, **flags)
    table = experiment.table
    tree = make_tree(table, experiment.settings)
    evaluation = experiment.run(ft.evaluate, tree)
    fitted = cache(lambda: fit_tree(tree, table, experiment.weights))

    def show_top() -> None:
        say(f"The tree fitted on all rows has {size_of(fitted())}:", "bold")
        show(f"{ft.export.text(fitted(), _DEPTH_SHOWN)}\n")

    # Files come first, so that they are written even if the reader of a pipe has left.
    experiment.write_predictions({evaluation.name: evaluation})
    if report is not None:
        _write_report(report, data, table, evaluation, fitted())
    experiment.print_scores(evaluation, show_top)


def _write_report(path: str, data: str, table: Any, evaluation: Any, model: Any) -> None:
    from fasttree.data.output import atomic_write
    from fasttree.report import html

    page = html(
        evaluation,
        model=model,
        X=table.X,
        title="standard input" if data == "-" else Path(data).name,
        notes=[*table.describe(), *table.notes],
        row_numbers=table.rows + 1,
    )
    with atomic_write(path) as file:
        file.write(page)
    note(f"Wrote {path}.")
