"""What `evaluate` and `score` return."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._display import html_of
from fasttree._types import Floats
from fasttree.harness.results import as_json, summary, verdicts
from fasttree.harness.results.notes import undefined_scores
from fasttree.harness.results.run import Run
from fasttree.harness.results.subsets import runs_by_value
from fasttree.harness.statistics import significance
from fasttree.harness.statistics.best_constant import BestConstant
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import mean_of_defined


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
        if run.stricter:
            self.stricter = Evaluation(run.stricter, name, (), baseline and baseline.stricter)

    def score(self, metric: str | None = None) -> float:
        """The headline, which the screen, the report and the verdict use."""
        return self._run.standings(metric).score(self.name)

    def mean(self, metric: str | None = None) -> float:
        """The mean over the splits that define the metric."""
        return mean_of_defined(self._run.scores(self.name, metric))

    def std(self, metric: str | None = None) -> float:
        """The sample standard deviation over those splits; 0 for a single one."""
        scores = self._run.scores(self.name, metric)
        return significance.deviation(scores[~np.isnan(scores)])

    def pooled(self, metric: str | None = None) -> float:
        """The score of all splits' predictions taken together."""
        scorer = self._run.scorer(metric)
        self._run.require_predictions(self.name, scorer)
        return scorer(self._run.answers(self.name, scorer.needs_proba))

    def interval(self, metric: str | None = None) -> tuple[float, float] | None:
        """A 95% interval for the score, or None where none is sound."""
        ends = self._run.standings(metric).evidence[self.name].interval
        return None if isinstance(ends, str) else ends

    def why_no_interval(self, metric: str | None = None) -> str:
        """Why `interval` gives None; empty if it does not."""
        ends = self._run.standings(metric).evidence[self.name].interval
        return ends if isinstance(ends, str) else ""

    def format(self, score: float, metric: str | None = None) -> str:
        """A score as reports print it, such as "74.22%"."""
        return self._run.scorer(metric).format(score)

    def greater_is_better(self, metric: str | None = None) -> bool:
        return self._run.scorer(metric).greater_is_better

    @property
    def versus_baseline(self) -> Difference:
        """The difference from Zero Rule."""
        return self._run.standings().difference(self.name, BASELINE)

    @property
    def best_constant(self) -> BestConstant:
        """The one answer, the same in all splits, that scores best on the main metric."""
        return self._run.standings().constant

    @property
    def versus_constant(self) -> Difference:
        """The difference from the best constant."""
        return self._run.standings().versus_constant(self.name)

    @property
    def beats_baseline(self) -> bool:
        """Whether the main metric is clearly better than both Zero Rule and the best constant.

        Where there is a stricter test, that must hold there too.
        """
        return all(test.beats_baseline(self.name) for test in self._run.on_each_test())

    @property
    def verdict(self) -> str:
        """`beats_baseline` in words, with the size of the difference."""
        return verdicts.of_algorithm(self._run, self.name)

    @cached_property
    def predictions(self) -> dict[str, NDArray[Any]]:
        """Columns with a line for each tested row, split by split. Both count from 0."""
        run = self._run
        answers, sizes = run.answers(self.name), [split.n_test for split in run.plan.splits]
        return {
            "row": np.concatenate([split.test for split in run.plan.splits]),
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
        parts, name = {}, self.name
        for value, run in runs_by_value(self._run, name, values):
            baseline = Evaluation(run, BASELINE, undefined_scores(run, BASELINE))
            own = Evaluation(run, name, undefined_scores(run, name), baseline)
            parts[value] = baseline if name == BASELINE else own
        return parts

    @property
    def periods(self) -> list[dict[str, Any]]:
        """Each time split's first and last moment, and whether it was won against Zero Rule."""
        won = self._run.standings().splits_won(self.name, self._run.scores(BASELINE))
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
        return as_json.of_evaluations(self._run, [self, self.baseline], self.notes)

    def report(self, notes: bool = True) -> str:
        """The scores, the verdict and the confusion matrix as text."""
        forest = self._run.forest_beside(self.name)
        beside = [] if forest is None else [Evaluation(self._run, forest, (), self.baseline)]
        return summary.of_evaluation(self, beside, self.notes if notes else [])

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str | None:
        return html_of(self)
