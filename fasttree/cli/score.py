"""fasttree score: how good a saved model is on a labelled table."""

from typing import Any

import click

import fasttree as ft
from fasttree.cli.flags import Sectioned
from fasttree.cli.model_flags import jobs_option
from fasttree.cli.objective import check_objective, objective_options
from fasttree.cli.reading import reading_options
from fasttree.cli.shared_flags import cluster_options, output_options, test_role_options


@click.command(cls=Sectioned, short_help="Test a saved model on a labelled table.")
@click.argument("model_path", metavar="MODEL.json")
@jobs_option
@reading_options
@test_role_options
@objective_options
@output_options
@cluster_options
def command(
    model_path: str,
    data: str,
    n_jobs: int | None,
    reading: dict[str, Any],
    roles: dict[str, str],
    objective: dict[str, Any],
    output: dict[str, Any],
    cluster: dict[str, str],
) -> None:
    """Test a saved model, as it is, against Zero Rule on a labelled table.

    Columns are matched by name, and the target is the one that the model was fitted on. The model
    is not refitted: --cost says what its mistakes cost, and changes no prediction.
    """
    from fasttree.cli.loading import start_cluster, tell_read
    from fasttree.cli.results import Output
    from fasttree.export.settings import costs_sentence
    from fasttree.workflow.dataset import Dataset
    from fasttree.workflow.objective import read_objective

    check_objective(objective)
    results = Output(output, model_path, data, verb="scored")
    model = ft.load_model(model_path)
    if n_jobs is not None:
        model.n_jobs = n_jobs
    reading["is_partitioned"] = start_cluster(cluster, n_jobs, [data], {})
    dataset = Dataset.for_model(data, model, extra=results.extra_columns, **roles, **reading)
    tell_read(dataset.table, results.tell)
    keywords = read_objective(dataset, model, **objective) | results.harness_keywords(dataset)
    own_costs = getattr(model, "costs", None)
    if "threshold" in objective and keywords["costs"] != own_costs:
        raise click.UsageError("a saved model keeps its own threshold: give --threshold to fit")
    if costs := keywords["costs"] or own_costs:
        results.tell(costs_sentence(costs))
    evaluation = dataset.score(model, **keywords)
    results.deliver(evaluation, [dataset], getattr(model, "random_state", None), model=model)
