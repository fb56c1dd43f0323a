"""fasttree fit: grow a tree or a forest on all rows, and save it."""

from typing import Any

import click

from fasttree.cli import forest_flags, model_flags
from fasttree.cli.flags import Sectioned
from fasttree.cli.methods import independent_option
from fasttree.cli.objective import objective_options
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import note
from fasttree.cli.shared_flags import cluster_options, role_options


@click.command(cls=Sectioned)
@click.option("-o", "--output", metavar="MODEL.json", required=True, help="Where to save it.")
@role_options
@independent_option
@objective_options
@model_flags.tree_options
@forest_flags.forest_options
@reading_options
@cluster_options
def command(
    data: str,
    output: str,
    roles: dict[str, str],
    independent: bool | None,
    objective: dict[str, Any],
    settings: dict[str, Any],
    forest: dict[str, Any],
    reading: dict[str, Any],
    cluster: dict[str, str],
) -> None:
    """Grow a tree, or a forest, on all rows of a table, and save it."""
    if output == "-":
        raise click.UsageError("a model is saved to a file: name one with -o")
    model_flags.check_settings(settings, forest, objective)
    borrowed = forest_flags.borrowed_from_tree(settings, forest) if forest else {}

    from fasttree.cli.loading import start_cluster, tell_read
    from fasttree.export.descriptions import describe_aims, describe_size, describe_tuning
    from fasttree.workflow.dataset import Dataset
    from fasttree.workflow.estimators import default_tree
    from fasttree.workflow.files import check_outputs
    from fasttree.workflow.objective import read_objective

    check_outputs([output], data)
    in_memory_flags = {
        "--time": roles.get("time"),
        "--forest": forest,
        "--lookahead": settings.get("lookahead"),
    }
    is_partitioned = start_cluster(cluster, settings.get("n_jobs"), [data], in_memory_flags)
    reading |= model_flags.with_task(roles, settings)
    dataset = Dataset(data, is_partitioned=is_partitioned, **reading)
    tell_read(dataset.table)
    aims = read_objective(dataset, **objective)
    model = default_tree(dataset.table, aims["positive"], aims["costs"], **settings)
    lines = describe_aims(model, objective.get("threshold"))
    if forest:
        model = forest_flags.make_forest(model, forest, **borrowed)
        lines.append(forest_flags.describe_forest(model))
    if own := forest_flags.spell_forest_settings(borrowed):
        lines.append(f"To test this forest, give evaluate or compare --forest-with {own}.")
    for line in lines:
        note(line)
    model = dataset.fit_and_save(model, output, independent=bool(independent), **aims)
    if tuning := describe_tuning(model):
        note(tuning)
    note(f"Saved {describe_size(model)} to {output}.")
