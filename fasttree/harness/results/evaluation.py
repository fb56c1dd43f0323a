"""What `evaluate` and `score` return."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import distinct_sums, in_memory, is_on_workers, repeated
from fasttree._display import html_of
from fasttree._types import Floats
from fasttree.harness.results import as_json, summary, verdicts
from fasttree.harness.results.intervals import IntervalScores, interval_scores
from fasttree.harness.results.notes import undefined_scores
from fasttree.harness.results.run import Run
from fasttree.harness.results.subsets import runs_by_value
from fasttree.harness.statistics import significance
from fasttree.harness.statistics.best_constant import BestConstant
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import mean_of_defined


class Evaluation:
    """One algorithm's scores and held-out predictions, as `evaluate` and `score` return them.

    Printed, it shows the scores, the verdict and the confusion matrix.

    Attributes
    ----------
    name : str
        The algorithm's.
    task : {"classification", "regression"}
        What was predicted.
    method : str
        The splits in words, with what was kept together.
    tested_on : str
        Which rows the scores are about, such as "on later rows".
    metric : str
        The name of the main metric.
    n_rows, n_splits : int
        The rows of the table, or of the test table, and the number of splits.
    classes : ndarray or None
        The classes in sorted order; None for regression.
    positive : label or None
        The positive class of two.
    costs : dict or None
        Those of the metric "cost".
    scores : dict of str to ndarray of shape (n_splits,)
        Each metric's score on each split, with NaN where a split does not define it.
    fit_seconds, predict_seconds : ndarray of shape (n_splits,)
        The times. A function's one call counts as fitting.
    chosen : list of dict
        What `prune="auto"` chose in each split.
    notes : list of str
        The warnings.
    baseline : Evaluation
        Zero Rule's, on the same splits.
    stricter : Evaluation or None
        The same algorithm's on the stricter splits, where the rows called for them.
    model : estimator or None
        The one fitted on all rows, with `refit=True` or `test=`, or the one that `score` tested.
        A function and Zero Rule have none. Another library's estimator that was given a converted
        table or costs takes your kind of `X` here, and holds the plain one as `model.estimator`.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier(max_depth=4)
    >>> result = ft.evaluate(tree, table.X, table.y, importance=True)
    >>> [result.format(end) for end in result.interval()]
    ['94.77%', '100.00%']
    >>> result.confusion.tolist()
    [[147, 3, 2], [2, 66, 0], [2, 0, 122]]
    >>> list(result.importances)[:2]
    ['island', 'flipper_length_mm']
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
        """The headline, which the screen, the report and the verdict use.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        float
            The score of the held-out rows together; NaN if they do not define it. Metrics that
            rank, and your own, are averaged over the splits where those are large enough.
        """
        return self._run.standings(metric).score(self.name)

    def mean(self, metric: str | None = None) -> float:
        """The mean of the splits' scores.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        float
            Splits that do not define the metric are left out.
        """
        return mean_of_defined(self._run.scores(self.name, metric))

    def std(self, metric: str | None = None) -> float:
        """The sample standard deviation of the splits' scores.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        float
            0 for a single split.
        """
        scores = self._run.scores(self.name, metric)
        return significance.deviation(scores[~np.isnan(scores)])

    def pooled(self, metric: str | None = None) -> float:
        """The metric applied once to all splits' predictions.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        float
            Unlike `score`, it ranks different models' probabilities together.
        """
        scorer = self._run.scorer(metric)
        self._run.require_predictions(self.name, scorer)
        return scorer(self._run.answers(self.name, scorer.needs_proba))

    def interval(self, metric: str | None = None) -> tuple[float, float] | None:
        """A 95% interval for `score`.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        tuple of (float, float) or None
            None where none is sound.
        """
        ends = self._run.standings(metric).evidence[self.name].interval
        return None if isinstance(ends, str) else ends

    def why_no_interval(self, metric: str | None = None) -> str:
        """Why `interval` gives None.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        str
            Empty if there is an interval.
        """
        ends = self._run.standings(metric).evidence[self.name].interval
        return ends if isinstance(ends, str) else ""

    def format(self, score: float, metric: str | None = None) -> str:
        """A score as reports print it.

        Parameters
        ----------
        score : float
            A value of the metric.
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        str
            Such as "74.22%".
        """
        return self._run.scorer(metric).format(score)

    def greater_is_better(self, metric: str | None = None) -> bool:
        """The direction of a metric.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        bool
            False for a loss.
        """
        return self._run.scorer(metric).greater_is_better

    @property
    def versus_baseline(self) -> Difference:
        """The difference from Zero Rule."""
        return self._run.standings().difference(self.name, BASELINE)

    @property
    def best_constant(self) -> BestConstant:
        """The one answer, the same in all splits, that scores best on the main metric.

        It has a `description`, a `score`, each split's `scores` and their `mean`.
        """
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
        """A line for each tested row, split by split.

        The columns are "row" and "split", which count from 0, "actual" and "predicted". With
        `interval=`, "low" and "high" follow.
        """
        lines = self._run.predictions(self.name).items()
        return {name: in_memory(values, "predictions") for name, values in lines}

    @cached_property
    def prediction_intervals(self) -> IntervalScores | None:
        """With `interval=`, how the intervals of a tree or a forest did on the tested rows.

        It has what was `asked`, the `coverage`, the `mean_width`, the `one_width` for all rows that
        would cover as many, and the `coverage_by_fifth` of the predictions. That of `baseline` is
        about one constant interval.
        """
        return interval_scores(self._run, self.name)

    @property
    def subtree(self) -> "Evaluation | None":
        """With `subtree=`, the `Evaluation` of a tree's best subtree, on the same splits.

        Its `model` is the subtree of this one's, and its `stricter` is about subtrees too. It keeps
        probabilities only if a metric needs them.
        """
        if (cut := self._subtree) and cut.model is None and self.model is not None:
            cut.model = self.model.subtree(self._run.subtree)
        return cut

    @cached_property
    def _subtree(self) -> "Evaluation | None":
        name = "subtree" if self.name == "tree" else f"subtree of {self.name}"
        if (run := self._run.of_subtree(self.name, name)) is None:
            return None
        return Evaluation(run, name, undefined_scores(run, name), self.baseline)

    @cached_property
    def probabilities(self) -> Floats | None:
        """A line for each of `predictions` and a column for each of `classes`.

        None if they were not kept, or the algorithm has no working `predict_proba`.
        """
        given = self._run.answers(self.name, with_probabilities=True).probabilities
        return in_memory(given, "probabilities")

    @property
    def weights(self) -> Floats | None:
        """The weight of each line of `predictions`, if the rows have weights."""
        return in_memory(self._run.answers(self.name).weights, "weights")

    @cached_property
    def importances(self) -> dict[Any, float] | None:
        """With `importance=True`, each column's loss in the main metric, largest first.

        Each column of the test rows in turn gets values drawn from the whole table, at least five
        times in all. So a column counts even if it is constant within a group or a period. Of two
        columns that say the same, both may look unimportant.
        """
        names = self._run.column_names
        if names is None:
            return None
        losses = np.ma.masked_array([each.importances for each in self._run.outcomes[self.name]])
        means = np.ma.masked_where(np.isnan(losses), losses).mean(axis=0).filled(np.nan)
        return {names[index]: float(means[index]) for index in np.argsort(-means, kind="stable")}

    def by(self, values: Any) -> dict[Any, "Evaluation"]:
        """Score the tested rows of each value apart. Nothing is fitted again.

        Each value is judged alone, so among 20, expect one to stand out by chance.

        Parameters
        ----------
        values : array-like of shape (n_rows,)
            A value for each row of `X`, or of the test table. Up to 10,000 may be distinct.

        Returns
        -------
        dict of value to Evaluation
            The same splits, narrowed to the value's rows. The values are sorted, or as ordered
            categories declare them. Missing ones come last, under None.
        """
        parts, name = {}, self.name
        for value, run in runs_by_value(self._run, name, values):
            baseline = Evaluation(run, BASELINE, undefined_scores(run, BASELINE))
            own = Evaluation(run, name, undefined_scores(run, name), baseline)
            parts[value] = baseline if name == BASELINE else own
        return parts

    @property
    def periods(self) -> list[dict[str, Any]]:
        """Each time split's "first" and "last" moment, and whether it was "won" over Zero Rule."""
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
            weights = 1 if answers.weights is None else answers.weights
            if is_on_workers(keys):
                keys, sums = distinct_sums(keys, weights * repeated(np.ones(()), keys))
                weights = sums.astype(cells.dtype)
            np.add.at(cells, keys, weights)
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
        """Everything but the predictions, fit for strict JSON.

        Returns
        -------
        dict
            None stands for NaN. With more than 5,000 classes "confusion" is None, and
            "confusion_cells" lists the filled cells as `[actual index, predicted index, count]`.
        """
        return as_json.of_evaluations(self._run, [self, self.baseline], self.notes)

    def report(self, notes: bool = True) -> str:
        """The scores, the verdict and the confusion matrix as text.

        Parameters
        ----------
        notes : bool, default=True
            Whether to add the warnings.

        Returns
        -------
        str
            What `print` shows.
        """
        forest = self._run.forest_beside(self.name)
        beside = [] if forest is None else [Evaluation(self._run, forest, (), self.baseline)]
        return summary.of_evaluation(self, beside, self.notes if notes else [])

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str | None:
        return html_of(self)
