"""fasttree evaluate: how good a tree is on a table, beside Zero Rule."""

from functools import cache
from typing import Any

import click

from fasttree.cli.experiment import Experiment, experiment_options
from fasttree.cli.flags import Sectioned
from fasttree.cli.screen import say, show
from fasttree.cli.trees import make_tree

_DEPTH_SHOWN, _LEVELS_SHOWN = 2, 5


@click.command(cls=Sectioned)
@experiment_options
def command(**flags: Any) -> None:
    """Test a tree against Zero Rule on rows it has not seen.

    Zero Rule always predicts the most frequent class, or the mean. The tree's size is chosen
    inside each split's training rows, so the scores hold for new rows like these.
    """
    import fasttree as ft

    experiment = Experiment(**flags)
    tree = make_tree(experiment.table, experiment.settings)
    evaluation = experiment.run({"tree": tree})["tree"]
    fitted = cache(lambda: experiment.sample.fit(tree, experiment.gap))

    def show_top() -> None:
        say("The tree fitted on all rows:", "bold")
        show(ft.export.text(fitted(), _DEPTH_SHOWN, max_levels=_LEVELS_SHOWN) + "\n")

    # Files come first, so that they are written even if the reader of a pipe has left.
    experiment.write_predictions({evaluation.name: evaluation})
    if experiment.wants_report:
        experiment.write_report(evaluation, fitted())
    experiment.print_scores(evaluation, show_top)
