"""fasttree evaluate: how good a tree is on a table, beside Zero Rule."""

from typing import Any

import click

from fasttree.cli.experiment import Experiment, experiment_options
from fasttree.cli.flags import Sectioned
from fasttree.cli.screen import say, show
from fasttree.cli.trees import describe_tuning

_DEPTH_SHOWN, _LEVELS_SHOWN = 2, 5


@click.command(cls=Sectioned)
@click.option(
    "--size-curve",
    is_flag=True,
    help="Also score trees of 2 to 32 leaves, greedy and with lookahead, beside a forest.",
)
@experiment_options
def command(size_curve: bool, **flags: Any) -> None:
    """Test a tree against Zero Rule on rows it has not seen.

    Zero Rule always predicts the most frequent class, or the mean. The tree tunes itself inside
    each split's training rows, so the scores hold for new rows like these.
    """
    has_test_table = "test" in flags["method"]
    if size_curve and has_test_table:
        raise click.UsageError("--size-curve chooses among sizes, so it may not look at --test")
    experiment = Experiment(**flags, in_memory_flags={"--size-curve": size_curve})
    output = experiment.output
    tree, forests = experiment.make_tree(experiment.settings), experiment.make_forests()
    shows_tree = output.has_report or not output.is_json
    comparison, results = experiment.run({"tree": tree} | forests, shows_tree and not forests)
    evaluation = comparison["tree"]
    model = experiment.fitted("tree", tree) if shows_tree else None
    curve = experiment.size_curve(tree) if size_curve else None

    def print_tree_and_times() -> None:
        from fasttree import export

        if curve is not None:
            show(f"{curve}\n")
        say(f"The tree fitted on all {'training ' if has_test_table else ''}rows:", "bold")
        show(export.text(model, _DEPTH_SHOWN, max_levels=_LEVELS_SHOWN))
        if tuning := describe_tuning(model):
            say(tuning)
        show()
        experiment.print_times()

    # Files come first, so that they are written even if the reader of a pipe has left.
    results.write_predictions({name: comparison[name] for name in ("tree", *forests)})
    results.write_report(
        evaluation,
        experiment.description + experiment.notes,
        model=model,
        size_curve=curve,
        comparison=comparison if forests else None,
    )
    if output.is_json:
        fields = experiment.json_fields() | ({"size_curve": curve.to_dict()} if curve else {})
        results.print_json(comparison if forests else evaluation, experiment.notes, **fields)
    else:
        results.print_screen(evaluation, print_tree_and_times)
