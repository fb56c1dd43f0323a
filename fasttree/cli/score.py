"""fasttree score: how good a saved model is on a labelled table."""

import time
import warnings
from typing import Any

import click

from fasttree.cli.flags import Sectioned
from fasttree.cli.labels import Classes
from fasttree.cli.loading import Loader, cluster_options
from fasttree.cli.model_flags import jobs_option
from fasttree.cli.objective import (
    check_objective,
    describe_costs,
    objective_keywords,
    objective_options,
)
from fasttree.cli.reading import reading_options
from fasttree.cli.results import Output, Results, output_options
from fasttree.cli.sample import test_role_options
from fasttree.cli.screen import say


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
    check_objective(objective)
    destination = Output(output, model_path, data)
    loader = Loader(reading, roles, cluster, n_jobs, tell=destination.tell)
    loader.refuse_on_partitions({"--importance": destination.has_importance})

    from fasttree import load_model
    from fasttree.harness import EvaluationWarning, score_all
    from fasttree.harness.execution.algorithms import default_name

    start = time.perf_counter()
    model = load_model(model_path)
    name = default_name(model)
    loader.refuse_on_partitions({"a forest": name == "forest"})
    if n_jobs is not None:
        model.n_jobs = n_jobs
    loader.start_cluster()
    sample = loader.test_sample(data, model, destination.extra_columns)
    table, read = sample.table, time.perf_counter()

    classes = Classes(table.task, getattr(model, "classes_", ()), table.y)
    if (own := getattr(model, "positive_", None)) is not None:
        objective = {"positive": str(own)} | objective
    keywords = objective_keywords(objective, classes) | destination.harness_keywords(table)
    own_costs, notes = getattr(model, "costs", None), list(table.notes)
    if "threshold" in objective and keywords["costs"] != own_costs:
        raise click.UsageError("a saved model keeps its own threshold: give --threshold to fit")
    for line in describe_costs(keywords["costs"] or own_costs):
        destination.tell(line)
    with (
        loader.busy("Scoring"),
        warnings.catch_warnings(action="ignore", category=EvaluationWarning),  # printed later
    ):
        comparison = score_all({name: model}, **sample.keywords, **keywords)
    evaluation, results = comparison[name], Results(destination, comparison, table, data)
    seconds = {"reading": read - start, "evaluating": time.perf_counter() - read}

    results.write_predictions({name: evaluation})
    results.write_report(evaluation, table.describe() + notes, model=model)
    if destination.is_json:
        seed = getattr(model, "random_state", None)
        results.print_json(evaluation, notes, seed=seed, seconds=seconds)
    else:
        times = "Read in {reading:.2f} s, scored in {evaluating:.2f} s.".format_map(seconds)
        results.print_screen(evaluation, lambda: say(times, "dim"))
