"""The output flags of the commands that score, and what they print and write."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli import breakdowns
from fasttree.cli.files import check_outputs, table_output
from fasttree.cli.flags import gathered
from fasttree.cli.screen import busy, note, say, show

if TYPE_CHECKING:
    from fasttree.harness import Comparison, Evaluation
    from fasttree.io import Table

_CELLS_PER_BATCH = 1_000_000
_MAX_INDENTED_CLASSES = 1_000  # indenting is slow, and gives each confusion count a line


def _switch(flag: str, text: str) -> Any:
    return click.option(flag, is_flag=True, default=None, help=text)


output_options = gathered(
    "output",
    "Output",
    click.option("--by", metavar="COL", help="Also score the rows of each value of this column."),
    _switch("--importance", "Shuffle each column, and show the loss on the test rows."),
    click.option("--predictions", metavar="OUT.csv", help="Write each tested row's result."),
    _switch("--proba", "Add each class's probability to --predictions."),
    click.option("--report", metavar="OUT.html", help="Write a report with pictures."),
    _switch("--report-rows", "List the misclassified rows, with their cells, in the report."),
    _switch("--json", "Print JSON in place of the screen."),
)


class Output:
    """Where a command's results go."""

    def __init__(self, flags: dict[str, Any], *inputs: str) -> None:
        if "proba" in flags and "predictions" not in flags:
            raise click.UsageError("--proba needs --predictions")
        if "report_rows" in flags and "report" not in flags:
            raise click.UsageError("--report-rows needs --report")
        paths = [flags.get("predictions"), flags.get("report")]
        if "-" in paths:
            raise click.UsageError("standard output is for the scores: name a file to write")
        check_outputs(paths, *inputs)
        if "predictions" in flags:
            from fasttree.io.table_writer import check_format

            check_format(flags["predictions"])
        self._flags = flags
        self.is_json, self.has_report = "json" in flags, "report" in flags
        self.has_importance = "importance" in flags
        self.extra_columns = [flags["by"]] if "by" in flags else []
        self.tell = note if self.is_json else say

    def harness_keywords(self, tested: Table) -> dict[str, Any]:
        """What the harness must keep for this output. A table that does not suit it is refused."""
        if "proba" in self._flags and tested.task != "classification":
            raise ValueError("--proba needs classes, but the task is regression")
        for column in self.extra_columns:
            breakdowns.check_groups(column, tested.extra[column])
        probabilities = True if "proba" in self._flags else None if self.has_report else False
        return {"importance": self.has_importance, "probabilities": probabilities}


class Results:
    """The scores of some algorithms on a table, as the output flags ask for them."""

    def __init__(self, output: Output, comparison: Comparison, tested: Table, path: str) -> None:
        self._flags, self._comparison, self._table = output._flags, comparison, tested
        self._title = "standard input" if path == "-" else os.path.basename(os.path.normpath(path))
        self._names = list(comparison)[:-1] or list(comparison)  # Zero Rule comes last
        self._by = {
            name: comparison[name].by(tested.extra[column])
            for column in output.extra_columns
            for name in self._names
        }

    def write_predictions(self, evaluations: Mapping[str, Evaluation]) -> None:
        """Write the --predictions file. Only several algorithms need a column that names them."""
        if "predictions" not in self._flags:
            return
        import numpy as np

        with busy("Writing the predictions"), table_output(self._flags["predictions"]) as append:
            for name, evaluation in evaluations.items():
                columns = self._prediction_columns(evaluation)
                if len(evaluations) > 1:
                    columns["algorithm"] = np.broadcast_to(
                        np.array(name, object), len(columns["row"])
                    )
                if "proba" in self._flags:
                    columns |= _probability_columns(evaluation)
                order = np.argsort(columns["row"], kind="stable")
                step = max(1, _CELLS_PER_BATCH // len(columns))
                for start in range(0, len(order), step):
                    rows = order[start : start + step]
                    append({title: values[rows] for title, values in columns.items()})

    def write_report(self, result: Any, notes: list[str], **parts: Any) -> None:
        """Write the --report file. `parts` are keywords of `report.write_report`."""
        if "report" not in self._flags:
            return
        with busy("Drawing the report"):
            from fasttree.report import write_report
            from fasttree.schema.features import Features

            by = [
                (self._flags["by"] + (f" ({name})" if len(self._by) > 1 else ""), groups)
                for name, groups in self._by.items()
            ]
            if "report_rows" in self._flags:
                X = self._table.X if isinstance(self._table.X, Features) else None  # partitioned
                parts |= {"X": X, "rows": self._table.rows}
            write_report(
                self._flags["report"],
                result,
                title=self._title,
                notes=notes,
                by=by,
                **parts,
            )

    def print_json(self, result: Any, notes: list[str], **more: Any) -> None:
        table = self._table
        content = result.to_dict() | {
            "target": table.target_name,
            "features": [{"name": column.name, "kind": column.kind} for column in table.X.columns],
            "notes": [*notes, *result.notes],
            **more,
        }
        if self._by:
            content["by"] = breakdowns.groups_to_dict(self._flags["by"], self._by)
        classes = self._comparison[self._names[0]].classes
        is_large = classes is not None and len(classes) > _MAX_INDENTED_CLASSES
        layout: dict[str, Any] = {"separators": (",", ":")} if is_large else {"indent": 2}
        click.echo(json.dumps(content, allow_nan=False, **layout))
        _warn(result)

    def print_screen(self, result: Any, last: Callable[[], None]) -> None:
        """The scores, their breakdowns, and what `last` prints. The warnings follow it all."""
        show(f"\n{result.report(notes=False)}\n")
        for name, groups in self._by.items():
            say(f"{result.metric} by {self._flags['by']!r}:", "bold")
            show(breakdowns.groups_table(name, groups) + "\n")
        for name in self._names:
            if self._comparison[name].importances is not None:
                say(f"Loss in {name}'s {result.metric} when a column is shuffled:", "bold")
                show(breakdowns.importances_table(self._comparison[name]) + "\n")
        last()
        _warn(result)

    def _prediction_columns(self, evaluation: Evaluation) -> dict[str, Any]:
        """Rows and splits count from 1."""
        tested = evaluation.predictions
        actual, predicted = tested["actual"], tested["predicted"]
        rows = self._table.rows[tested["row"]]
        columns = {"row": rows + 1, "actual": actual, "predicted": predicted}
        if evaluation.task == "classification":
            columns["correct"] = actual == predicted
        else:
            columns["error"] = predicted - actual
        return columns | {"split": tested["split"] + 1}


def _probability_columns(evaluation: Evaluation) -> dict[str, Any]:
    """They are empty for an algorithm that gives no probabilities."""
    import numpy as np

    assert evaluation.classes is not None
    probabilities = evaluation.probabilities
    if probabilities is None:
        shape = len(evaluation.predictions["row"]), len(evaluation.classes)
        probabilities = np.broadcast_to(np.nan, shape)
    names = (f"probability_{label}" for label in evaluation.classes)
    return dict(zip(names, probabilities.T, strict=True))


def _warn(result: Any) -> None:
    for line in result.notes:
        note(f"Warning: {line}", "yellow")
