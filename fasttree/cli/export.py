"""fasttree export: a saved model as rules or as code."""

import sys

import click

import fasttree as ft
from fasttree._wording import listed, quoted
from fasttree.cli.flags import count, flag
from fasttree.cli.screen import note

_CUT_BY_DEPTH = ("rules", "text", "dot")
_WAREHOUSES = ("mysql", "sqlserver", "bigquery", "snowflake", "spark")


@click.command()
@click.argument("model_path", metavar="MODEL.json")
@flag(
    "--format",
    "sql, python and onnx give the model's exact answers; the others are for reading.",
    name="form",
    type=click.Choice(["sql", "python", "onnx", *_CUT_BY_DEPTH]),
    required=True,
)
@flag(
    "--dialect",
    "The database, for sql.  [default: duckdb]",
    type=click.Choice(["duckdb", "sqlite", "postgres", *_WAREHOUSES]),
)
@flag(
    "--output-kind",
    "What sql, python and onnx return.  [default: label]",
    type=click.Choice(["label", "probability", "leaf"]),
)
@flag(
    "--positive CLASS", "The class whose probability it is.  [default: the model's positive class]"
)
@count("--max-depth N", 0, "Cut rules, text or dot at this depth.")
@flag("-o --output FILE", "[default: standard output]", default="-")
def command(
    model_path: str,
    form: str,
    dialect: str | None,
    output_kind: str | None,
    positive: str | None,
    max_depth: int | None,
    output: str,
) -> None:
    """Write a saved model as SQL, Python, ONNX, rules, text or DOT."""
    if dialect is not None and form != "sql":
        raise click.UsageError("--dialect goes with --format sql")
    if max_depth is not None and form not in _CUT_BY_DEPTH:
        raise click.UsageError(f"--max-depth would change the answers of --format {form}")
    if output_kind is not None and form in _CUT_BY_DEPTH:
        raise click.UsageError("--output-kind goes with --format sql, python or onnx")
    if positive is not None and output_kind != "probability":
        raise click.UsageError("--positive goes with --output-kind probability")
    if form == "onnx" and output == "-" and sys.stdout.isatty():
        raise click.UsageError("ONNX is binary: name a file with -o")

    from fasttree.workflow.classes import Classes
    from fasttree.workflow.files import check_outputs, write_file

    check_outputs([output], model_path)
    model = ft.load_model(model_path)
    options: dict[str, object] = {"dialect": dialect} if dialect else {}
    if form in _CUT_BY_DEPTH:
        options["max_depth"] = max_depth
    else:
        options["output"] = output_kind or "label"
    if positive is not None and hasattr(model, "classes_"):
        options["positive"] = Classes(model.task, model.classes_).named(positive, "--positive")
    result = getattr(ft.export, form)(model, **options)
    content = result.SerializeToString() if form == "onnx" else f"{result.rstrip()}\n".encode()
    if output == "-":
        click.echo(content, nl=False)
    else:
        write_file(output, content)
    if output_kind == "probability" and positive is None:
        own = model.classes_.tolist()[-1] if model.positive_ is None else model.positive_
        note(f"This is the probability of {quoted(own)}; --positive chooses another class.")
    kinds = ["numeric"] if dialect == "postgres" else []
    if form == "onnx" or dialect in _WAREHOUSES:
        kinds = ["numeric", "date"]
    if parsed := [c.name for c in model.columns_ if c.kind in kinds and c.source_type == "text"]:
        note(f"Give this export {listed(parsed)} as plain values, not as the file's text.")
