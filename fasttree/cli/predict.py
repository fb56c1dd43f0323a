"""fasttree predict: apply a saved model to a table."""

from typing import Any

import click

from fasttree.cli.files import check_outputs, csv_output
from fasttree.cli.flags import Sectioned
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import note


@click.command(cls=Sectioned, short_help="Apply a saved model to a table, and write CSV.")
@click.argument("model_path", metavar="MODEL.json")
@click.option("-o", "--output", metavar="OUT.csv", help="[default: standard output]")
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@reading_options
def command(
    model_path: str, data: str, output: str | None, proba: bool, reading: dict[str, Any]
) -> None:
    """Write CSV with a `predicted` column: one line for each row of DATA, in order.

    Columns are matched by name, and the target need not be there. Here --keep copies columns,
    such as an id, to the output, and --target only passes over a column. The --missing, --decimal
    and --date-format given to fit hold, unless they are given anew. DATA may be larger than memory.
    """
    import fasttree
    from fasttree.data.reading import read_batches

    check_outputs([output], model_path, data)
    model = fasttree.load_model(model_path)
    if proba and not hasattr(model, "classes_"):
        raise ValueError("--proba needs a classifier, but this model predicts numbers")
    notes: list[str] = []
    batches = read_batches(
        data, model.columns_, notes, trained_target=model.target_name_, **reading
    )
    with csv_output(output) as append:
        for batch in batches:
            results = {"predicted": model.predict(batch.X).tolist()}
            if proba:
                names = (f"probability_{label}" for label in model.classes_)
                results.update(zip(names, model.predict_proba(batch.X).T.tolist(), strict=True))
            if clash := batch.kept.keys() & results.keys():
                raise ValueError(f"--keep {min(clash)}: the output has a column of that name")
            append(batch.kept | results)
    for line in notes:
        note(line)
