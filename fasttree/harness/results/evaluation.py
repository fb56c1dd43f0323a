"""What `evaluate` and `score` return."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._display import html_of
from fasttree._types import Floats
from fasttree.harness.results import as_json, summary, verdicts
from fasttree.harness.results.notes import undefined_scores
from fasttree.harness.results.run import BestConstant, Run
from fasttree.harness.results.subsets import runs_by_value
from fasttree.harness.statistics import significance
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.wording import BASELINE


class Evaluation:
    """One algorithm's scores on each split, beside Zero Rule's.

    Wherever `metric` may be left out, it is the main one.
    """

    def __init__(
        self,
        run: Run,
        name: str,
        notes: Sequence[str] = (),
        baseline: "Evaluation | None" = None,
        model: Any = None,
        stricter: Run | None = None,
    ) -> None:
        self._run = run
        target, outcomes = run.target, run.outcomes[name]
        self.name = name
        self.task = target.task
        self.n_rows = run.n_rows
        self.n_splits = len(outcomes)
        self.classes = target.classes
        self.positive = None if target.positive is None else target.labels[target.positive]
        self.costs = target.costs_by_label
        self.method = run.plan.description
        self.tested_on = run.plan.tested_on
        self.metric = run.scorer().name
        self.scores: dict[str, Floats] = {each: run.scores(name, each) for each in run.scorers}
        self.fit_seconds = np.array([outcome.fit_seconds for outcome in outcomes])
        self.predict_seconds = np.array([outcome.predict_seconds for outcome in outcomes])
        self.chosen = [outcome.chosen for outcome in outcomes if outcome.chosen]
        self.notes = list(notes)
        self.baseline: Evaluation = baseline or self
        self.model = model
        self.stricter: Evaluation | None = None
        if stricter is not None:
            self.stricter = Evaluation(stricter, name, (), baseline and baseline.stricter)

    def score(self, metric: str | None = None) -> float:
        """The headline, which the screen, the report and the verdict use."""
        return self._run.score(self.name, metric)

    def mean(self, metric: str | None = None) -> float:
        """The mean over the splits that define the metric."""
        return self._run.mean(self.name, metric)

    def std(self, metric: str | None = None) -> float:
        """The sample standard deviation over those splits; 0 for a single one."""
        scores = self._run.scores(self.name, metric)
        return significance.deviation(scores[~np.isnan(scores)])

    def pooled(self, metric: str | None = None) -> float:
        """The score of all splits' predictions taken together."""
        return self._run.pooled(self.name, metric)

    def interval(self, metric: str | None = None) -> tuple[float, float] | None:
        """A 95% interval for the score, or None where none is sound."""
        return self._run.interval(self.name, metric)

    def why_no_interval(self, metric: str | None = None) -> str:
        """Why `interval` gives None; empty if it does not."""
        return self._run.why_no_interval(self.name, metric)

    def format(self, score: float, metric: str | None = None) -> str:
        """A score as reports print it, such as "74.22%"."""
        return self._run.scorer(metric).format(score)

    def greater_is_better(self, metric: str | None = None) -> bool:
        return self._run.scorer(metric).greater_is_better

    @property
    def versus_baseline(self) -> Difference:
        """The difference from Zero Rule."""
        return self._run.difference(self.name, BASELINE)

    @property
    def best_constant(self) -> BestConstant:
        """The one answer, the same in all splits, that scores best on the main metric."""
        return self._run.best_constant()

    @property
    def versus_constant(self) -> Difference:
        """The difference from the best constant."""
        return self._run.versus_constant(self.name)

    @property
    def beats_baseline(self) -> bool:
        """Whether the main metric is clearly better than both Zero Rule and the best constant.

        Where there is a stricter test, that must hold there too.
        """
        is_win = self._run.beats_baseline(self.name)
        return is_win and (self.stricter is None or self.stricter.beats_baseline)

    @property
    def verdict(self) -> str:
        """`beats_baseline` in words, with the size of the difference."""
        return verdicts.of_algorithm(self._run, self.name, self._stricter_run)

    @cached_property
    def predictions(self) -> dict[str, NDArray[Any]]:
        """Columns with a line for each tested row, split by split. Both count from 0."""
        run = self._run
        answers, sizes = run.answers(self.name), [split.n_test for split in run.plan.splits]
        return {
            "row": run.tested_rows(),
            "split": np.repeat(np.arange(self.n_splits), sizes),
            "actual": run.target.decode(answers.actual),
            "predicted": run.target.decode(answers.predicted),
        }

    @cached_property
    def probabilities(self) -> Floats | None:
        """A line for each of `predictions` and a column for each of `classes`, if kept."""
        return self._run.answers(self.name, with_probabilities=True).probabilities

    @property
    def weights(self) -> Floats | None:
        """The weight of each line of `predictions`, if the rows have weights."""
        return self._run.answers(self.name).weights

    @cached_property
    def importances(self) -> dict[Any, float] | None:
        """The mean loss in the main metric when a column is shuffled, largest first."""
        names = self._run.column_names
        if names is None:
            return None
        losses = np.ma.masked_array([each.importances for each in self._run.outcomes[self.name]])
        means = np.ma.masked_where(np.isnan(losses), losses).mean(axis=0).filled(np.nan)
        return {names[index]: float(means[index]) for index in np.argsort(-means, kind="stable")}

    def by(self, values: Any) -> dict[Any, "Evaluation"]:
        """Given a value for each row of `X`, the evaluation of each value's tested rows."""
        parts, name, whole = {}, self.name, self._stricter_run
        stricter = {} if whole is None else dict(runs_by_value(whole, name, values))
        for value, run in runs_by_value(self._run, name, values):
            part = partial(Evaluation, run, stricter=stricter.get(value))
            baseline = part(BASELINE, undefined_scores(run, BASELINE))
            own = part(name, undefined_scores(run, name), baseline)
            parts[value] = baseline if name == BASELINE else own
        return parts

    @property
    def periods(self) -> list[dict[str, Any]]:
        """Each time split's first and last moment, and whether it was won against Zero Rule."""
        scores = self.scores[self.metric], self.baseline.scores[self.metric]
        won = verdicts.wins(*scores, self._run.scorer())
        ends = self._run.plan.periods
        return [{"first": a, "last": b, "won": won[i]} for i, (a, b) in enumerate(ends)]

    @cached_property
    def confusion(self) -> NDArray[Any] | None:
        """Tested rows, or their weight, by actual class (down) and predicted class (across)."""
        if self.classes is None:
            return None
        n_classes = len(self.classes)
        cells = np.zeros(n_classes**2, np.intp if self._run.target.weights is None else np.float64)
        for answers in self._run.answers_by_split(self.name):
            keys = answers.actual.astype(np.intp) * n_classes + answers.predicted
            np.add.at(cells, keys, 1 if answers.weights is None else answers.weights)
        return cells.reshape(n_classes, n_classes)

    @cached_property
    def class_recall(self) -> dict[Any, float]:
        """The share of each class's tested rows that was found; empty for regression."""
        if self.classes is None:
            return {}
        right, there, _ = self._run.class_totals(self.name)
        with np.errstate(invalid="ignore"):
            return dict(zip(self.classes.tolist(), (right / there).tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Everything but the predictions, fit for strict JSON: None stands for NaN."""
        return as_json.of_evaluations([self, self.baseline], self.notes)

    def report(self, notes: bool = True) -> str:
        """The scores, the verdict and the confusion matrix as text."""
        forest = self._run.forest_beside(self.name)
        beside = [
            Evaluation(self._run, name, (), self.baseline, None, self._stricter_run)
            for name in filter(None, [forest])
        ]
        return summary.of_evaluation(self, beside, self.notes if notes else [])

    @property
    def _stricter_run(self) -> Run | None:
        return None if self.stricter is None else self.stricter._run

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str | None:
        return html_of(self)
