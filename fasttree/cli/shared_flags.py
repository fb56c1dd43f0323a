"""The flags for the rows' roles, the output and the cluster; and all of `evaluate`'s together."""

import click

from fasttree.cli.flags import Command, gathered, switch
from fasttree.cli.forest_flags import forest_options
from fasttree.cli.methods import method_options
from fasttree.cli.model_flags import tree_options
from fasttree.cli.objective import objective_options
from fasttree.cli.reading import reading_options

task_option = click.option(
    "--task",
    metavar="TASK",
    type=click.Choice(["classification", "regression"]),
    help="classification or regression.  [default: judged from the target]",
)
_weight = click.option("--weight", metavar="COL", help="The column of row weights.")
role_options = gathered(
    "roles",
    "The task",
    task_option,
    _weight,
    click.option("--group", metavar="COL", help="Keep rows with one value on one side of a split."),
    click.option("--time", metavar="COL", help="Order rows by this, and test only on later ones."),
)
test_role_options = gathered(
    "roles",
    "The rows",
    _weight,
    click.option("--group", metavar="COL", help="Rows with one value count as one in intervals."),
)
output_options = gathered(
    "output",
    "Output",
    click.option("--by", metavar="COL", help="Also score the rows of each value of this column."),
    switch("--importance", "Shuffle each column, and show the loss on the test rows."),
    click.option("--predictions", metavar="OUT.csv", help="Write each tested row's result."),
    switch("--proba", "Add each class's probability to --predictions."),
    click.option("--report", metavar="OUT.html", help="Write a report with pictures."),
    switch("--report-rows", "List the misclassified rows, with their cells, in the report."),
    switch("--json", "Print JSON in place of the screen."),
)
cluster_options = gathered(
    "cluster",
    "Large tables",
    click.option(
        "--memory-limit",
        metavar="SIZE",
        help="Work in partitions on a local Dask cluster that stays within SIZE, such as 3GB.",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on this Dask cluster. Its workers read the parts of a folder or glob.",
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
