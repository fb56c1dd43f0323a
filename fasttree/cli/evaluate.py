"""fasttree evaluate: how good a tree is on a table, beside Zero Rule."""

from typing import Any

import click

import fasttree as ft
from fasttree.cli.flags import Sectioned, flag
from fasttree.cli.screen import say, show
from fasttree.cli.shared_flags import evaluation_options

_LEVELS_SHOWN = 5


@click.command(cls=Sectioned)
@flag(
    "--size-curve",
    "Also score trees of 2 to 32 leaves beside a forest: greedy, with lookahead, and with the "
    "sums of --split-columns or --leaf-columns.",
)
@evaluation_options
def command(size_curve: bool, **flags: Any) -> None:
    """Test a tree against Zero Rule on rows it has not seen.

    Zero Rule always predicts the most frequent class, or the mean. The tree tunes itself inside
    each split's training rows, so the scores hold for new rows like these.
    """
    has_test_table, has_forest = "test" in flags["method"], bool(flags["forest"])
    if size_curve and has_test_table:
        raise click.UsageError("--size-curve chooses among sizes, so it may not look at --test")

    from fasttree.cli.evaluating import EvaluationCommand

    run = EvaluationCommand(flags, {"--size-curve": size_curve})
    curve = None
    if size_curve:  # first, since its forest may be refused
        rows: dict[str, Any] = run.dataset.rows | {"times": run.dataset.times}
        curve = ft.size_curve(**run.models, **rows, **run.keywords, **run.running)
    comparison = run.compare(run.models, needs_tree=run.output.shows_model)
    result = comparison["tree"]

    def print_tree() -> None:
        if curve is not None:
            show(f"{curve}\n")
        _print_rules(result, "all training rows" if has_test_table else "all rows")

    parts = {"size_curve": curve, "comparison": comparison if has_forest else None}
    seed = flags["settings"]["random_state"]
    run.output.deliver(result, run.datasets, seed, print_tree, **parts)


def _print_rules(result: Any, rows: str) -> None:
    """The whole tree or, if that is too large, the whole of its best subtree."""
    from fasttree.export.descriptions import describe_subtree, describe_tuning
    from fasttree.workflow.breakdowns import subtree_sentence

    whole, shown = result.model, result.subtree.model
    size = describe_subtree(whole, shown)
    say(f"The tree fitted on {rows}{f' has {size}' if size else ''}:", "bold")
    show(ft.export.text(shown, None, max_levels=_LEVELS_SHOWN))
    if size:
        say(subtree_sentence(result))
    if tuning := describe_tuning(whole):
        say(tuning)
    show()
