"""What `evaluate` and `compare` share: their flags, the run, and the account of it."""

from __future__ import annotations

import json
import os
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli.files import check_outputs, csv_output
from fasttree.cli.flags import Command, gathered
from fasttree.cli.methods import make_resampling, method_options
from fasttree.cli.reading import reading_options
from fasttree.cli.sample import Sample, role_options
from fasttree.cli.screen import busy, note, say, show
from fasttree.cli.trees import label_named, tree_options

if TYPE_CHECKING:
    from fasttree.harness import Comparison, Evaluation

_run_options = gathered(
    "run",
    "Scores and output",
    click.option(
        "--metric",
        "metrics",
        metavar="NAME",
        multiple=True,
        help="Such as f1, roc_auc or mae; repeatable, and the first gives the verdict.  "
        "[default: accuracy, or rmse, mae and r2]",
    ),
    click.option(
        "--positive", metavar="CLASS", help="The positive class of two.  [default: the last]"
    ),
    click.option("--predictions", metavar="OUT.csv", help="Write each tested row's result."),
    click.option("--report", metavar="OUT.html", help="Write a report with pictures."),
    click.option("--json", is_flag=True, default=None, help="Print JSON in place of the screen."),
    click.option("--scheduler", metavar="ADDRESS", help="Run the splits on this Dask cluster."),
)


def experiment_options(command: Command) -> Command:
    """Give a command the keywords of `Experiment`."""
    return reading_options(role_options(method_options(tree_options(_run_options(command)))))


class Experiment:
    """A table, read as the flags say, and the splits on which algorithms are tested."""

    def __init__(
        self,
        data: str,
        reading: dict[str, Any],
        roles: dict[str, str],
        method: dict[str, Any],
        settings: dict[str, Any],
        run: dict[str, Any],
    ) -> None:
        self.settings, self._flags = settings, run
        self.gap = method.get("gap", 0)
        self._wants_json, self.wants_report = "json" in run, "report" in run
        self._title = "standard input" if data == "-" else os.path.basename(data)
        resampling = make_resampling(method, settings["random_state"], "time" in roles)
        outputs = [run.get("predictions"), run.get("report")]
        if "-" in outputs:
            raise click.UsageError("standard output is for the scores: name a file to write")
        check_outputs(outputs, data)

        start = time.perf_counter()
        self.sample = Sample(data, reading, roles, note if self._wants_json else say)
        self.table = table = self.sample.table
        self._seconds = {"reading": time.perf_counter() - start}

        positive = run.get("positive")
        metrics = [name.strip() for names in run.get("metrics", ()) for name in names.split(",")]
        self._keywords = {
            "resampling": resampling,
            "metrics": metrics or None,
            "task": table.task,
            "positive": None if positive is None else label_named(positive, table.y, "--positive"),
            "sample_weight": self.sample.weights,
            "groups": self.sample.groups,
            "n_jobs": settings.get("n_jobs"),
        }

    def run(self, algorithms: dict[str, Any]) -> Comparison:
        from fasttree.harness import EvaluationWarning, compare
        from fasttree.harness.cluster import on_cluster

        address = self._flags.get("scheduler")
        start = time.perf_counter()
        with nullcontext() if address is None else on_cluster(address), warnings.catch_warnings():
            warnings.simplefilter("ignore", EvaluationWarning)  # they are printed with the scores
            result = compare(algorithms, self.table.X, self.table.y, **self._keywords)
        self._seconds["evaluating"] = time.perf_counter() - start
        return result

    def write_predictions(self, evaluations: Mapping[str, Evaluation]) -> None:
        """Write the --predictions file. Only several algorithms need a column that names them."""
        if "predictions" not in self._flags:
            return
        with csv_output(self._flags["predictions"]) as append:
            for name, evaluation in evaluations.items():
                columns = self._test_report(evaluation)
                if len(evaluations) > 1:
                    columns["algorithm"] = [name] * len(columns["row"])
                append(columns)

    def write_report(self, result: Any, model: Any = None) -> None:
        from fasttree.report import write_report

        table, path = self.table, self._flags["report"]
        notes = [*table.describe(), *table.notes]
        with busy("Drawing the report"):
            write_report(
                path,
                result,
                model=model,
                X=table.X,
                title=self._title,
                notes=notes,
                rows=table.rows,
            )

    def print_scores(self, result: Any, details: Callable[[], None] = lambda: None) -> None:
        """Print the JSON, or the scores, `details` and the times. The warnings come last."""
        if self._wants_json:
            click.echo(json.dumps(self._to_dict(result), indent=2, allow_nan=False))
        else:
            show(f"\n{result.report(notes=False)}\n")
            details()
            reading, evaluating = self._seconds.values()
            say(f"Read in {reading:.2f} s, evaluated in {evaluating:.2f} s.", "dim")
        for line in result.notes:
            note(f"Warning: {line}", "yellow")

    def _test_report(self, evaluation: Evaluation) -> dict[str, list[Any]]:
        """The tested rows in the file's order. Rows and splits count from 1."""
        import numpy as np

        tested = evaluation.predictions
        rows, actual, predicted = (
            self.table.rows[tested["row"]],
            tested["actual"],
            tested["predicted"],
        )
        columns = {"row": rows + 1, "actual": actual, "predicted": predicted}
        if evaluation.task == "classification":
            columns["correct"] = actual == predicted
        else:
            columns["error"] = predicted - actual
        columns["split"] = tested["split"] + 1
        order = np.argsort(rows, kind="stable")
        return {name: values[order].tolist() for name, values in columns.items()}

    def _to_dict(self, result: Any) -> dict[str, Any]:
        table = self.table
        return result.to_dict() | {
            "target": table.target_name,
            "features": [{"name": column.name, "kind": column.kind} for column in table.X.columns],
            "notes": [*table.notes, *result.notes],
            "seed": self.settings["random_state"],
            "seconds": self._seconds,
        }
