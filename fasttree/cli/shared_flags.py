"""The flags for the rows' roles, the output and the cluster; and all of `evaluate`'s together."""

import click

from fasttree.cli.flags import SHARE, Command, count, flag, gathered
from fasttree.cli.forest_flags import forest_options
from fasttree.cli.methods import method_options
from fasttree.cli.model_flags import tree_options
from fasttree.cli.objective import objective_options
from fasttree.cli.reading import reading_options

READABLE_LEAVES, MAX_SUBTREE_LEAVES = 12, 100

task_option = flag(
    "--task TASK",
    "classification or regression.  [default: judged from the target]",
    type=click.Choice(["classification", "regression"]),
)
_weight = flag("--weight COL", "The column of row weights.")
role_options = gathered(
    "roles",
    "The task",
    task_option,
    _weight,
    flag("--group COL", "Keep rows with one value on one side of a split."),
    flag("--time COL", "Order rows by this, and test only on later ones."),
)
test_role_options = gathered(
    "roles",
    "The rows",
    _weight,
    flag("--group COL", "Rows with one value count as one in intervals."),
)
output_options = gathered(
    "output",
    "Output",
    flag("--by COL", "Also score the rows of each value of this column."),
    flag("--importance", "Shuffle each column, and show the loss on the test rows."),
    flag(
        "--interval P", "Also test prediction intervals of this coverage, such as 0.9.", type=SHARE
    ),
    count(
        "--subtree N",
        1,
        "Of a tree with more leaves, show and score the best subtree of at most N.  "
        f"[default: {READABLE_LEAVES}]",
        MAX_SUBTREE_LEAVES,
    ),
    flag("--predictions OUT.csv", "Write each tested row's result."),
    flag("--proba", "Add each class's probability to --predictions."),
    flag("--report OUT.html", "Write a report with pictures."),
    flag("--report-rows", "List the misclassified rows, with their cells, in the report."),
    flag("--json", "Print JSON in place of the screen."),
)
cluster_options = gathered(
    "cluster",
    "Large tables",
    flag(
        "--memory-limit SIZE",
        "Work in partitions on a local Dask cluster that stays within SIZE, such as 3GB.",
    ),
    flag(
        "--scheduler ADDRESS",
        "Work on this Dask cluster. Its workers read the parts of a folder or glob.",
    ),
)


def evaluation_options(command: Command) -> Command:
    """Give a command the keywords of `EvaluationCommand`."""
    for add_options in (
        cluster_options,
        output_options,
        forest_options,
        tree_options,
        objective_options,
        method_options,
        role_options,
        reading_options,
    ):
        command = add_options(command)
    return command
