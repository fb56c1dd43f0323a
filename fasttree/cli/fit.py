"""fasttree fit: grow a tree or a forest on all rows, and save it."""

from typing import Any

import click

from fasttree.cli import forest_flags, model_flags
from fasttree.cli.flags import Sectioned, count, flag
from fasttree.cli.methods import independent_option
from fasttree.cli.objective import objective_options
from fasttree.cli.reading import reading_options
from fasttree.cli.screen import note
from fasttree.cli.shared_flags import MAX_SUBTREE_LEAVES, cluster_options, role_options


@click.command(cls=Sectioned)
@flag("-o --output MODEL.json", "Where to save it.", required=True)
@count(
    "--subtree N",
    1,
    "Save only the best subtree of at most N leaves, as evaluate shows it.",
    MAX_SUBTREE_LEAVES,
)
@role_options
@independent_option
@objective_options
@model_flags.tree_options
@forest_flags.forest_options
@reading_options
@cluster_options
def command(output: str, subtree: int | None, independent: bool | None, **flags: Any) -> None:
    """Grow a tree, or a forest, on all rows of a table, and save it."""
    if output == "-":
        raise click.UsageError("a model is saved to a file: name one with -o")
    settings, forest = flags["settings"], flags["forest"]
    if subtree and forest:
        raise click.UsageError("--subtree is for a single tree, and excludes --forest")
    model_flags.check_settings(settings, forest, flags["objective"])
    borrowed = forest_flags.borrowed_from_tree(settings, forest) if forest else {}

    from fasttree.cli.training import Training
    from fasttree.export.descriptions import describe_size, describe_tuning
    from fasttree.workflow.files import check_outputs

    check_outputs([output], flags["data"])
    training = Training(flags, note, {}, **borrowed)
    if own := forest_flags.spell_forest_settings(borrowed):
        note(f"To test this forest, give evaluate or compare --forest-with {own}.")
    model, aims = training.models["forest" if forest else "tree"], training.objective
    aims = aims | {"independent": bool(independent)}
    model = training.dataset.fit_and_save(model, output, subtree, **aims)
    if tuning := describe_tuning(model):
        note(tuning)
    note(f"Saved {describe_size(model)} to {output}.")
