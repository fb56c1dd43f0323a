"""What one call measured, and the statistics that follow. Each is worked out when first asked for.

`Evaluation` and `Comparison` are two views of a `Run`.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from fasttree.data.wording import listed
from fasttree.harness.execution.trial import Outcome
from fasttree.harness.metrics import constants, formulas
from fasttree.harness.metrics.constants import BestConstant, find_best_constant
from fasttree.harness.metrics.formulas import Answers, mean_of_defined
from fasttree.harness.metrics.named import Scorer, score_or_nan
from fasttree.harness.resampling.splits import Plan, Scheme
from fasttree.harness.results import significance
from fasttree.harness.results.significance import Difference
from fasttree.harness.target import Floats, Rows, Target
from fasttree.harness.wording import BASELINE

Found = TypeVar("Found")

_MIN_BLOCKS, _MAX_BLOCKS = 10, 100  # of the jackknife, which scores all rows once for each
_JACKKNIFE_ROWS = 5_000_000  # between those limits, it scores about this many


@dataclass(eq=False)
class Run:
    """`outcomes` has each algorithm's on each split, and Zero Rule's last."""

    target: Target
    plan: Plan
    scorers: Mapping[str, Scorer]
    outcomes: Mapping[str, Sequence[Outcome]]
    n_rows: int
    column_names: Sequence[Any] | None = None  # where importances were measured
    trees: Sequence[str] = ()
    forests: Sequence[str] = ()
    new_classes: Sequence[Any] = ()  # of a test set, which the fitted models do not know
    _known: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def scorer(self, metric: str | None = None) -> Scorer:
        if metric is not None and metric not in self.scorers:
            raise ValueError(f"{metric!r} was not measured; there are {listed(self.scorers)}")
        return self.scorers[metric or next(iter(self.scorers))]

    def scores(self, name: str, metric: str | None = None) -> Floats:
        index = list(self.scorers).index(self.scorer(metric).name)
        return np.array([outcome.scores[index] for outcome in self.outcomes[name]])

    def mean(self, name: str, metric: str | None = None) -> float:
        return mean_of_defined(self.scores(name, metric))

    def score(self, name: str, metric: str | None = None) -> float:
        """The headline."""
        return self.mean(name, metric)

    def why_no_interval(self, name: str, metric: str | None = None) -> str:
        """A clause to follow "because", or nothing if there is an interval."""
        return "" if self.interval(name, metric) else "these splits allow none"

    def tested_rows(self) -> Rows:
        return np.concatenate([split.test for split in self.plan.splits])

    def answers_by_split(self, name: str) -> Iterator[Answers]:
        for split, outcome in zip(self.plan.splits, self.outcomes[name], strict=True):
            yield Answers.about(self.target, split.test, outcome.predicted, outcome.probabilities)

    def answers(self, name: str, with_probabilities: bool = False) -> Answers:
        """All splits' answers together."""
        parts = list(self.answers_by_split(name))

        def joined(arrays: Sequence[Any]) -> Any:
            return None if any(each is None for each in arrays) else np.concatenate(arrays)

        return Answers(
            self.target,
            joined([part.actual for part in parts]),
            joined([part.predicted for part in parts]),
            joined([part.probabilities for part in parts]) if with_probabilities else None,
            joined([part.weights for part in parts]),
        )

    def class_totals(self, name: str) -> Floats:
        """`Answers.class_totals` over all splits."""
        parts = (np.array(each.class_totals()) for each in self.answers_by_split(name))
        return self._once(("totals", name), lambda: sum(parts, np.zeros((3, 1))))

    def pooled(self, name: str, metric: str | None = None) -> float:
        scorer = self.scorer(metric)
        self.require_predictions(name, scorer)
        return scorer(self.answers(name, scorer.needs_proba))

    def can_rescore(self, name: str, scorer: Scorer) -> bool:
        return not scorer.needs_proba or self.outcomes[name][0].probabilities is not None

    def require_predictions(self, name: str, scorer: Scorer) -> None:
        if not self.can_rescore(name, scorer):
            raise ValueError(
                f"scoring {scorer.name} again needs the probabilities, which were too many to "
                "keep; evaluate with probabilities=True"
            )

    def interval(self, name: str, metric: str | None = None) -> tuple[float, float] | None:
        scorer, scores = self.scorer(metric), self.scores(name, metric)
        ends = significance.interval(scores, self.plan, self._n_counted(scorer))
        if ends is None and self.plan.scheme is Scheme.TEST_SET:
            ends = significance.jackknife_interval(float(scores[0]), self._jackknifed(name, scorer))
        lowest, highest = scorer.bounds
        return ends and (max(ends[0], float(lowest)), min(ends[1], float(highest)))

    def difference(self, a: str, b: str, metric: str | None = None) -> Difference:
        """`a` minus `b`. The pairs with Zero Rule are adjusted together, and so are the others."""
        for name in (a, b):
            if name not in self.outcomes:
                raise ValueError(
                    f"no algorithm is called {name!r}; there are {listed(self.outcomes)}"
                )
        scorer = self.scorer(metric)
        if a == b:
            return self._unadjusted(a, b, scorer)
        family = self._family(self.pairs(BASELINE in (a, b)), scorer)
        if (a, b) in family:
            return family[a, b]
        reverse = family[b, a]
        return replace(reverse, mean=-reverse.mean, low=-reverse.high, high=-reverse.low)

    def pairs(self, with_baseline: bool) -> list[tuple[str, str]]:
        pairs = combinations(self.outcomes, 2)
        return [pair for pair in pairs if (BASELINE in pair) == with_baseline]

    def best_constant(self, metric: str | None = None) -> BestConstant:
        scorer = self.scorer(metric)
        return self._once(
            ("constant", scorer.name),
            lambda: find_best_constant(scorer, self.answers(BASELINE), self._split_ends()),
        )

    def versus_constant(self, name: str, metric: str | None = None) -> Difference:
        names = [name] if name == BASELINE else [each for each, _ in self.pairs(True)]
        return self._family([(each, None) for each in names], self.scorer(metric))[name, None]

    def beats_baseline(self, name: str, metric: str | None = None) -> bool:
        scorer = self.scorer(metric)
        beats_zero_rule = is_win(self.difference(name, BASELINE, metric), scorer)
        if not (beats_zero_rule or np.isnan(self.mean(BASELINE, metric))):
            return False
        return is_win(self.versus_constant(name, metric), scorer)

    def ranking(self, metric: str | None = None) -> list[str]:
        sign = 1 if self.scorer(metric).greater_is_better else -1
        merits = {name: sign * self.mean(name, metric) for name in self.outcomes}
        return sorted(
            merits, key=lambda name: (np.isnan(merits[name]), -np.nan_to_num(merits[name]))
        )

    def forest_beside(self, name: str) -> str | None:
        """The best forest, if there is one and `name` is a single tree."""
        forests = (each for each in self.ranking() if each in self.forests)
        return next(forests, None) if name in self.trees else None

    def _split_ends(self) -> Rows:
        return np.cumsum([0, *(split.n_test for split in self.plan.splits)])

    def _once(self, key: Hashable, find: Callable[[], Found]) -> Found:
        if key not in self._known:
            self._known[key] = find()
        return self._known[key]

    # Below, the name None stands for the best constant.

    def _family(self, pairs: Sequence[Any], scorer: Scorer) -> dict[Any, Difference]:
        def adjusted() -> dict[Any, Difference]:
            family = significance.holm([self._unadjusted(a, b, scorer) for a, b in pairs])
            return dict(zip(pairs, family, strict=True))

        return self._once((scorer.name, *pairs), adjusted)

    def _unadjusted(self, a: str, b: str | None, scorer: Scorer) -> Difference:
        metric, (lowest, highest) = scorer.name, scorer.bounds
        return significance.difference(
            self.scores(a, metric),
            self.best_constant(metric).scores if b is None else self.scores(b, metric),
            self.plan,
            highest - lowest,
            (lambda: (self._hits(a, scorer), self._hits(b, scorer)))
            if self._n_counted(scorer)
            else None,
            (lambda: self._jackknifed(a, scorer) - self._jackknifed(b, scorer))
            if self.plan.scheme is Scheme.TEST_SET
            else None,
        )

    def _answers_of(self, name: str | None, scorer: Scorer) -> Answers:
        if name is None:
            return self.best_constant(scorer.name).answer.instead_of(self.answers(BASELINE))
        return self.answers(name, scorer.needs_proba)

    def _n_counted(self, scorer: Scorer) -> int | None:
        """The rows that one repeat tests, if the score is a plain count of them."""
        if scorer.formula is not formulas.accuracy or self.target.weights is not None:
            return None
        return sum(split.n_test for split in self.plan.splits[: self.plan.splits_per_repeat])

    def _hits(self, name: str | None, scorer: Scorer) -> significance.Hits:
        answers = self._answers_of(name, scorer)
        return (answers.actual == answers.predicted)[: self._n_counted(scorer)]

    def _jackknifed(self, name: str | None, scorer: Scorer) -> Floats:
        """A test set's score with each block of rows left out in turn. Groups stay whole."""

        def find() -> Floats:
            answers, groups = self._answers_of(name, scorer), self.plan.groups
            n_tested = len(answers.actual)
            units = np.arange(n_tested)
            if groups is not None:
                units = np.unique(groups[self.tested_rows()], return_inverse=True)[1]
            n_units = int(units.max(initial=0)) + 1
            n_blocks = min(n_units, _MAX_BLOCKS, max(_MIN_BLOCKS, _JACKKNIFE_ROWS // n_units))
            blocks = (np.random.default_rng(0).permutation(n_units) % n_blocks)[units]
            parts = (answers.take(blocks != block) for block in range(n_blocks))
            is_guessing = name is None and self.best_constant(scorer.name).is_guessing
            score = constants.chance_score if is_guessing else score_or_nan
            return np.array([score(scorer, part) for part in parts])

        return self._once(("jackknife", name, scorer.name), find)


def is_win(difference: Difference, scorer: Scorer) -> bool:
    return difference.is_clear and (difference.mean > 0) == scorer.greater_is_better
