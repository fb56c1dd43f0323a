"""What `evaluate` and `compare` return. Tables and statistics are worked out when first read."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._display import html_of
from fasttree.data.wording import listed
from fasttree.harness.execution.trial import Outcome
from fasttree.harness.metrics.formulas import Answers, mean_of_defined
from fasttree.harness.metrics.scorers import ACCURACY, Scorer
from fasttree.harness.resampling.splits import Plan
from fasttree.harness.results import significance, summary
from fasttree.harness.results.significance import Difference, Hits
from fasttree.harness.target import Floats, Rows, Target
from fasttree.harness.wording import BASELINE, title


class Evaluation:
    """One algorithm's scores on each split, beside Zero Rule's.

    Wherever `metric` may be left out, it is the main one.
    """

    def __init__(self, name: str, outcomes: Sequence[Outcome], run: "Comparison") -> None:
        self._outcomes, self._run = outcomes, run
        target = run._target
        self.name = name
        self.task = target.task
        self.n_rows = len(target.values)
        self.n_splits = len(outcomes)
        self.classes = target.classes
        self.positive = None if target.positive is None else target.labels[target.positive]
        self.method = run.method
        self.metric = run.metric
        self.scores: dict[str, Floats] = {
            metric: np.array([outcome.scores[i] for outcome in outcomes])
            for i, metric in enumerate(run._scorers)
        }
        self.fit_seconds = np.array([outcome.fit_seconds for outcome in outcomes])
        self.predict_seconds = np.array([outcome.predict_seconds for outcome in outcomes])
        self.notes: list[str] = []

    def mean(self, metric: str | None = None) -> float:
        """The mean over the splits that define the metric."""
        return mean_of_defined(self._scores(metric))

    def std(self, metric: str | None = None) -> float:
        """The sample standard deviation over those splits; 0 for a single one."""
        scores = self._scores(metric)
        return significance.deviation(scores[~np.isnan(scores)])

    def pooled(self, metric: str | None = None) -> float:
        """The score of all splits' predictions taken together."""
        return self._run._scorer(metric)(self._answers)

    def interval(self, metric: str | None = None) -> tuple[float, float] | None:
        """A 95% interval for the mean, or None where none is sound."""
        run = self._run
        ends = significance.interval(self._scores(metric), run._plan, run._n_counted(metric))
        least, most = run._scorer(metric).bounds
        return ends and (max(ends[0], float(least)), min(ends[1], float(most)))

    def format(self, score: float, metric: str | None = None) -> str:
        """A score as reports print it, such as "74.22%"."""
        return self._run._scorer(metric).format(score)

    @property
    def baseline(self) -> "Evaluation":
        """Zero Rule on the same splits."""
        return self._run[BASELINE]

    @property
    def versus_baseline(self) -> Difference:
        return self._run.difference(self.name, BASELINE)

    @property
    def verdict(self) -> str:
        """One sentence that says whether the algorithm beats Zero Rule."""
        if self.name == BASELINE:
            return "Zero Rule is the baseline: a useful algorithm has to beat it."
        return self._run.verdict(self.name, BASELINE)

    @cached_property
    def predictions(self) -> dict[str, NDArray[Any]]:
        """Columns with a line for each tested row, split by split. Both count from 0."""
        sizes = [len(outcome.predicted) for outcome in self._outcomes]
        return {
            "row": self._run._tested.copy(),
            "split": np.repeat(np.arange(self.n_splits), sizes),
            "actual": self._run._target.decode(self._answers.actual).copy(),
            "predicted": self._run._target.decode(self._answers.predicted).copy(),
        }

    @cached_property
    def confusion(self) -> NDArray[Any] | None:
        """Tested rows, or their weight, by actual class (down) and predicted class (across)."""
        if self.classes is None:
            return None
        answers, n_classes = self._answers, len(self.classes)
        cells = answers.actual.astype(np.intp) * n_classes + answers.predicted
        return np.bincount(cells, answers.weights, n_classes**2).reshape(n_classes, n_classes)

    @cached_property
    def class_recall(self) -> dict[Any, float]:
        """The share of each class's tested rows that was found; empty for regression."""
        if self.classes is None:
            return {}
        right, there, _ = self._answers.class_totals()
        with np.errstate(invalid="ignore"):
            return dict(zip(self.classes.tolist(), (right / there).tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Everything but the predictions, fit for strict JSON: None stands for NaN."""
        return self._run._to_dict([self.name, BASELINE], self.notes)

    def report(self, notes: bool = True) -> str:
        """The scores, the verdict and the confusion matrix as text."""
        return summary.of_evaluation(self, self.notes if notes else [])

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str | None:
        return html_of(self)

    def _scores(self, metric: str | None) -> Floats:
        return self.scores[self._run._scorer(metric).name]

    @cached_property
    def _answers(self) -> Answers:
        target, rows = self._run._target, self._run._tested
        parts = [each.probabilities for each in self._outcomes if each.probabilities is not None]
        return Answers(
            target,
            target.values[rows],
            np.concatenate([outcome.predicted for outcome in self._outcomes]),
            np.concatenate(parts) if parts else None,
            target.weights_of(rows),
        )

    def _hits(self, n_rows: int) -> Hits:
        return self._answers.actual[:n_rows] == self._answers.predicted[:n_rows]

    def _details(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "versus_baseline": asdict(self.versus_baseline),
            "confusion": self.confusion,
            "class_recall": list(self.class_recall.values()),
            "fit_seconds": self.fit_seconds,
            "predict_seconds": self.predict_seconds,
        }

    def _results(self) -> dict[str, Any]:
        return {
            metric: {
                "mean": self.mean(metric),
                "std": self.std(metric),
                "interval": self.interval(metric),
                "scores": scores,
            }
            for metric, scores in self.scores.items()
        }


class Comparison(Mapping[str, Evaluation]):
    """Each algorithm's `Evaluation` by name, all on the same splits. "zero_rule" comes last."""

    def __init__(
        self,
        outcomes: Mapping[str, Sequence[Outcome]],
        target: Target,
        plan: Plan,
        scorers: Mapping[str, Scorer],
    ) -> None:
        self._target, self._plan, self._scorers = target, plan, scorers
        self._families: dict[Hashable, dict[tuple[str, str], Difference]] = {}
        self.method = plan.description
        self.metric = next(iter(scorers))
        self.notes: list[str] = []
        self._evaluations = {name: Evaluation(name, each, self) for name, each in outcomes.items()}

    def __getitem__(self, name: str) -> Evaluation:
        return self._evaluations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._evaluations)

    def __len__(self) -> int:
        return len(self._evaluations)

    def difference(self, a: str, b: str, metric: str | None = None) -> Difference:
        """`a` minus `b`.

        Holm's adjustment treats the comparisons with Zero Rule as one family, and those among the
        other algorithms as another.
        """
        for name in (a, b):
            if name not in self:
                raise ValueError(f"no algorithm is called {name!r}; there are {listed(list(self))}")
        metric = self._scorer(metric).name
        if a == b:
            return self._unadjusted(a, b, metric)
        family = self._family(metric, BASELINE in (a, b))
        if (a, b) in family:
            return family[a, b]
        reverse = family[b, a]
        return replace(reverse, mean=-reverse.mean, low=-reverse.high, high=-reverse.low)

    def verdict(self, a: str, b: str = BASELINE, metric: str | None = None) -> str:
        """One sentence that says whether `a` is better than `b`."""
        difference = self.difference(a, b, metric)
        return summary.verdict(title(a), title(b), difference, self._scorer(metric))

    def to_dict(self) -> dict[str, Any]:
        """Like `Evaluation.to_dict`, with the differences among the algorithms."""
        differences = [
            {"first": a, "second": b, "verdict": self.verdict(a, b), **asdict(difference)}
            for (a, b), difference in self._family(self.metric, False).items()
        ]
        return self._to_dict(list(self), self.notes) | {"differences": _plain(differences)}

    def report(self, notes: bool = True) -> str:
        """The scores, the verdicts and the times as text."""
        return summary.of_comparison(
            list(self.values()), self._verdicts(), self.notes if notes else []
        )

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str | None:
        return html_of(self)

    @cached_property
    def _tested(self) -> Rows:
        return np.concatenate([split.test for split in self._plan.splits])

    def _scorer(self, metric: str | None) -> Scorer:
        if metric is not None and metric not in self._scorers:
            raise ValueError(
                f"{metric!r} was not measured; there are {listed(list(self._scorers))}"
            )
        return self._scorers[metric or self.metric]

    def _n_counted(self, metric: str | None) -> int | None:
        """The rows that one repeat tests, if the score is a plain count of them."""
        if self._scorer(metric) != ACCURACY or self._target.weights is not None:
            return None
        return sum(len(split.test) for split in self._plan.splits[: self._plan.splits_per_repeat])

    def _unadjusted(self, a: str, b: str, metric: str) -> Difference:
        first, second, n_rows = self[a], self[b], self._n_counted(metric)
        hits = (lambda: (first._hits(n_rows), second._hits(n_rows))) if n_rows else None
        least, most = self._scorer(metric).bounds
        return significance.difference(
            first.scores[metric], second.scores[metric], self._plan, most - least, hits
        )

    def _verdicts(self) -> list[str]:
        return [self.verdict(*pair) for pair in self._pairs(True) + self._pairs(False)]

    def _pairs(self, with_baseline: bool) -> list[tuple[str, str]]:
        return [pair for pair in combinations(self, 2) if (BASELINE in pair) == with_baseline]

    def _family(self, metric: str, with_baseline: bool) -> dict[tuple[str, str], Difference]:
        if (metric, with_baseline) not in self._families:
            pairs = self._pairs(with_baseline)
            family = significance.holm([self._unadjusted(a, b, metric) for a, b in pairs])
            self._families[metric, with_baseline] = dict(zip(pairs, family, strict=True))
        return self._families[metric, with_baseline]

    def _to_dict(self, names: Sequence[str], notes: Sequence[str]) -> dict[str, Any]:
        return _plain(
            {
                "rows": len(self._target.values),
                "task": self._target.task,
                "classes": self._target.labels,
                "positive": self[BASELINE].positive,
                "method": self.method,
                "metric": self.metric,
                "notes": notes,
                "results": {name: self[name]._results() for name in names},
                "details": {name: self[name]._details() for name in names},
            }
        )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
