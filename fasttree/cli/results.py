"""What the commands that score print and write."""

import json
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import click

from fasttree._progress import spinner
from fasttree.cli.screen import note, say, show
from fasttree.cli.shared_flags import READABLE_LEAVES
from fasttree.harness import Comparison, Evaluation, EvaluationWarning
from fasttree.workflow import breakdowns
from fasttree.workflow.dataset import Dataset
from fasttree.workflow.files import check_outputs
from fasttree.workflow.held_out import write_predictions

_MAX_INDENTED_CLASSES = 1_000  # indenting is slow, and gives each confusion count a line


class Output:
    """Where the output flags send a command's results."""

    def __init__(self, flags: dict[str, Any], *inputs: str, verb: str = "evaluated") -> None:
        if "proba" in flags and "predictions" not in flags:
            raise click.UsageError("--proba needs --predictions")
        if "report_rows" in flags and "report" not in flags:
            raise click.UsageError("--report-rows needs --report")
        if "-" in (flags.get("predictions"), flags.get("report")):
            raise click.UsageError("standard output is for the scores: name a file to write")
        check_outputs([flags.get("report")], *inputs, table=flags.get("predictions"))
        warnings.simplefilter("ignore", EvaluationWarning)  # they are printed after the result
        self._flags, self._verb = flags, verb
        self.has_report = "report" in flags
        self.shows_model = self.has_report or "json" not in flags
        self.extra_columns = [flags["by"]] if "by" in flags else []
        self.tell = note if "json" in flags else say

    def harness_keywords(self, dataset: Dataset, has_others: bool = False) -> dict[str, Any]:
        """What the harness must keep for this output. A table that does not suit it is refused.

        A report measures importances unasked, unless that cannot be done, or `has_others`: other
        libraries' algorithms may take very long over it.
        """
        flags, tested = self._flags, dataset.table
        if "proba" in flags and tested.task != "classification":
            raise ValueError("--proba needs classes, but the task is regression")
        for column in self.extra_columns:
            breakdowns.check_groups(column, tested.extra[column])
        for name in (name for name in ("report", "interval") if name in flags):
            dataset.check_rows_fit(f"--{name}")
        probabilities = True if "proba" in flags else None if "report" in flags else False
        is_for_report = "report" in flags and not (dataset.is_partitioned or has_others)
        measures = {
            "importance": "importance" in flags or is_for_report,
            "interval": flags.get("interval"),
        }
        subtree = flags.get("subtree", READABLE_LEAVES)
        return measures | {"probabilities": probabilities, "subtree": subtree}

    def deliver(
        self,
        result: Evaluation | Comparison,
        datasets: Sequence[Dataset],
        seed: Any,
        last: Callable[[], None] = lambda: None,
        **parts: Any,
    ) -> None:
        """The last dataset is the tested one. `parts` are keywords of `report.write_report`."""
        flags, tested = self._flags, datasets[-1].table
        seconds = {
            "reading": sum(each.reading_seconds for each in datasets),
            "evaluating": time.perf_counter() - datasets[-1].read_at,
        }
        whole = parts.get("comparison") or result
        shown = list(whole.values())[:-1] if isinstance(whole, Comparison) else [whole]
        by = {
            each.name: breakdowns.groups_by(each, tested, column)
            for column in self.extra_columns
            for each in shown
        }
        # Files come first, so that they are written even if the reader of a pipe has left.
        if "predictions" in flags:
            listed = list(result.values()) if isinstance(result, Comparison) else shown
            write_predictions(flags["predictions"], listed, tested, "proba" in flags)
        notes = [line for each in datasets for line in each.table.notes]
        if "report" in flags:
            description = [line for each in datasets for line in each.table.describe()]
            self._write_report(result, datasets[-1], by, notes=description + notes, **parts)
        if "json" in flags:
            content = whole.to_dict() | {
                "target": tested.target_name,
                "features": [{"name": each.name, "kind": each.kind} for each in tested.X.columns],
                "notes": [*notes, *whole.notes],
                "seed": seed,
                "seconds": seconds,
            }
            if curve := parts.get("size_curve"):
                content["size_curve"] = curve.to_dict()
            if by:
                content["by"] = breakdowns.groups_to_dict(flags["by"], by)
            is_large = len(content["classes"] or ()) > _MAX_INDENTED_CLASSES
            layout: dict[str, Any] = {"separators": (",", ":")} if is_large else {"indent": 2}
            click.echo(json.dumps(content, allow_nan=False, **layout))
        else:
            self._print_scores(result, shown, by)
            last()
            reading, evaluating = seconds.values()
            say(f"Read in {reading:.2f} s, {self._verb} in {evaluating:.2f} s.", "dim")
        for line in (whole if "json" in flags else result).notes:
            note(f"Warning: {line}", "yellow")

    def _write_report(
        self,
        result: Evaluation | Comparison,
        tested: Dataset,
        by: dict[str, breakdowns.Groups],
        **parts: Any,
    ) -> None:
        parts["title"], table = tested.title, tested.table
        parts["by"] = [
            (self._flags["by"] + (f" ({name})" if len(by) > 1 else ""), groups)
            for name, groups in by.items()
        ]
        if "report_rows" in self._flags:
            parts |= {"X": None if tested.is_partitioned else table.X, "rows": table.rows}
        with spinner("Drawing the report"):
            from fasttree.report import write_report

            write_report(self._flags["report"], result, **parts)

    def _print_scores(
        self,
        result: Evaluation | Comparison,
        shown: list[Evaluation],
        by: dict[str, breakdowns.Groups],
    ) -> None:
        show(f"\n{result.report(notes=False)}\n")
        for name, groups in by.items():
            say(f"{result.metric} by {self._flags['by']!r}:", "bold")
            show(breakdowns.groups_table(name, groups) + "\n")
        for each in shown:
            if "importance" in self._flags:
                say(f"Loss in {each.name}'s {result.metric} when a column is shuffled:", "bold")
                show(breakdowns.importances_table(each) + "\n")
