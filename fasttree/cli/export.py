"""fasttree export: a saved model as rules or as code."""

import sys

import click

from fasttree.cli.files import check_outputs
from fasttree.cli.screen import note
from fasttree.data.wording import listed

_CUT_BY_DEPTH = ("rules", "text", "dot")


@click.command()
@click.argument("model_path", metavar="MODEL.json")
@click.option(
    "--format",
    "form",
    type=click.Choice(["sql", "python", "onnx", *_CUT_BY_DEPTH]),
    required=True,
    help="sql, python and onnx give the model's exact answers; the others are for reading.",
)
@click.option(
    "--dialect",
    type=click.Choice(["duckdb", "sqlite", "postgres"]),
    help="The database, for sql.  [default: duckdb]",
)
@click.option(
    "--max-depth", metavar="N", type=click.IntRange(0), help="Cut rules, text or dot at this depth."
)
@click.option("-o", "--output", metavar="FILE", default="-", help="[default: standard output]")
def command(
    model_path: str, form: str, dialect: str | None, max_depth: int | None, output: str
) -> None:
    """Write a saved model as SQL, Python, ONNX, rules, text or DOT."""
    if dialect is not None and form != "sql":
        raise click.UsageError("--dialect goes with --format sql")
    if max_depth is not None and form not in _CUT_BY_DEPTH:
        raise click.UsageError(f"--max-depth would change the answers of --format {form}")
    if form == "onnx" and output == "-" and sys.stdout.isatty():
        raise click.UsageError("ONNX is binary: name a file with -o")
    check_outputs([output], model_path)

    from fasttree import export, load_model
    from fasttree.data.output import atomic_write

    options: dict[str, object] = {"dialect": dialect} if dialect else {}
    if form in _CUT_BY_DEPTH:
        options["max_depth"] = max_depth
    model = load_model(model_path)
    result = getattr(export, form)(model, **options)
    content = result.SerializeToString() if form == "onnx" else f"{result.rstrip()}\n".encode()
    if output == "-":
        click.echo(content, nl=False)
    else:
        with atomic_write(output, "wb") as file:
            file.write(content)
    marks = [mark for mark in model.columns_.file_style.missing or () if mark]
    if marks and form not in _CUT_BY_DEPTH:
        note(f"The export does not apply --missing: turn {listed(marks)} into gaps in its input.")
