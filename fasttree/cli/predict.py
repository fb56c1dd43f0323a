"""fasttree predict: apply a saved model to a table."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli.files import check_outputs, table_output
from fasttree.cli.flags import Sectioned
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import busy, note

if TYPE_CHECKING:
    from fasttree.io import RowBatch

_OUTPUT_CELLS = 2**21  # that are predicted and written at once
_TREE_WALKS = 2**22  # rows times trees in one call, which then takes well under a second


@click.command(cls=Sectioned, short_help="Apply a saved model to a table.")
@click.argument("model_path", metavar="MODEL.json")
@click.option(
    "-o", "--output", metavar="OUT.csv", help="CSV, or OUT.parquet.  [default: standard output]"
)
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@reading_options
def command(
    model_path: str, data: str, output: str | None, proba: bool, reading: dict[str, Any]
) -> None:
    """Write a table with a `predicted` column: one row for each row of DATA, in order.

    Columns are matched by name, and the target need not be there. Here --keep copies columns,
    such as an id, to the output, and --target only passes over a column. The --missing, --decimal
    and --date-format given to fit hold, unless they are given anew. DATA may be larger than memory.
    """
    check_outputs([output], model_path, data)
    notes: list[str] = []
    # The spinner ends before anything reaches standard output.
    with table_output(output) as append, busy("Predicting"):
        from fasttree.io import read_batches
        from fasttree.models import load_model

        model = load_model(model_path)
        if proba and not hasattr(model, "classes_"):
            raise ValueError("--proba needs a classifier, but this model predicts numbers")
        names = tuple(f"probability_{label}" for label in model.classes_) if proba else ()
        with closing(read_batches(data, model, notes, **reading)) as batches:
            for batch in batches:
                for results in _results(model, batch, names):
                    append(results)
    for line in notes:
        note(line)


def _results(model: Any, batch: "RowBatch", names: tuple[str, ...]) -> Iterator[dict[Any, Any]]:
    """The output's columns, a bounded number of rows at a time. `names` are the probabilities'."""
    if clash := batch.kept.keys() & {"predicted", *names}:
        raise ValueError(f"--keep {min(clash)}: the output has a column of that name")
    n_classes = len(getattr(model, "classes_", ()))
    is_wide = names or len(model.trees_) > 1  # a forest adds up probabilities even for a label
    step = min(_OUTPUT_CELLS // (1 + n_classes * bool(is_wide)), _TREE_WALKS // len(model.trees_))
    for start in range(0, batch.X.n_rows, step or 1):
        part = batch.take(slice(start, start + (step or 1)))
        results: dict[Any, Any] = part.kept | {"predicted": model.predict(part.X)}
        yield results | {names: model.predict_proba(part.X)} if names else results
