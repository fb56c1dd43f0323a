"""fasttree fit: grow a tree or a forest on all rows, and save it."""

from functools import partial
from typing import Any

import click

from fasttree.cli import forest_flags, model_flags, trees
from fasttree.cli.files import check_outputs
from fasttree.cli.flags import Sectioned
from fasttree.cli.labels import Classes
from fasttree.cli.loading import Loader, cluster_options
from fasttree.cli.methods import independent_option
from fasttree.cli.objective import (
    check_objective,
    describe_costs,
    objective_keywords,
    objective_options,
)
from fasttree.cli.reading import reading_options
from fasttree.cli.sample import role_options
from fasttree.cli.screen import note, show_trees_grown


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
    check_objective(objective)
    model_flags.check_settings(settings, forest)
    borrowed = forest_flags.borrowed_from_tree(settings, forest) if forest else ""
    roles = model_flags.with_implied_task(roles, settings)
    loader = Loader(reading, roles, cluster, settings.get("n_jobs"))
    loader.refuse_on_partitions({"--forest": forest, "--lookahead": settings.get("lookahead")})
    check_outputs([output], data)

    loader.start_cluster()
    sample = loader.training_sample(data)
    table = sample.table
    keywords = objective_keywords(objective, Classes(table.task, table.y, weights=sample.weights))
    if forest:
        n_trees, own = forest.get("trees"), forest.get("forest_with")
        model = trees.make_forest(table, settings, keywords, n_trees, own)
    else:
        model = trees.make_tree(table, settings, keywords)
    lines = describe_costs(keywords["costs"], objective.get("threshold"))
    lines += [trees.describe_limits(model), trees.describe_forest(model) if forest else ""]
    if borrowed:
        lines.append(f"To test this forest, give evaluate or compare --forest-with {borrowed}.")
    for line in filter(None, lines):
        note(line)

    from fasttree import save_model
    from fasttree.harness import fit_all_rows

    rows = {"times": sample.times, "independent": bool(independent)}
    with loader.busy(f"Growing {'a forest' if forest else 'a tree'} on all rows") as display:
        progress = partial(show_trees_grown, display)
        model = fit_all_rows(model, **sample.keywords, **rows, **keywords, progress=progress)
        model.target_name_ = table.target_name
        if keywords["metrics"] and getattr(model, "prune", None) == "auto":
            model.prune_metric = keywords["metrics"][0]  # so that a refit in Python tunes alike
        save_model(model, output)
    if tuning := trees.describe_tuning(model):
        note(tuning)
    note(f"Saved {trees.describe_model(model)} to {output}.")
