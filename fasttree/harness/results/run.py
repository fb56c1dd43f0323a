"""What one call measured, and the statistics that follow. Each is worked out when first asked for.

`Evaluation` and `Comparison` are two views of a `Run`.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from fasttree._types import Floats, Rows
from fasttree._wording import listed
from fasttree.harness.execution.trial import Outcome
from fasttree.harness.statistics import evidence, significance
from fasttree.harness.statistics.best_constant import (
    BestConstant,
    find_best_constant,
    majority_or_mean,
    score_by_stretch,
)
from fasttree.harness.statistics.evidence import Evidence
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.statistics.tested_rows import Entry, TestedRows
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import Answers, mean_of_defined
from fasttree.metrics.scorer import Scorer
from fasttree.schema.target import Target
from fasttree.splits.plan import Plan

Found = TypeVar("Found")

_ONLY_LEVELS = (
    "one constant for each stretch of rows does as well, so the model may only follow a drift"
)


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
        """The headline: the score of the held-out rows taken together."""
        return self._evidence(name, self.scorer(metric)).score

    def interval(self, name: str, metric: str | None = None) -> tuple[float, float] | None:
        ends = self._evidence(name, self.scorer(metric)).interval
        return None if isinstance(ends, str) else ends

    def why_no_interval(self, name: str, metric: str | None = None) -> str:
        """A clause to follow "because", or nothing if there is an interval."""
        ends = self._evidence(name, self.scorer(metric)).interval
        return ends if isinstance(ends, str) else ""

    def tested_rows(self) -> Rows:
        return np.concatenate([split.test for split in self.plan.splits])

    def answers_by_split(self, name: str) -> Iterator[Answers]:
        for split, outcome in zip(self.plan.splits, self.outcomes[name], strict=True):
            yield Answers.about(self.target, split.test, outcome.predicted, outcome.probabilities)

    def answers(self, name: str, with_probabilities: bool = False) -> Answers:
        """All splits' answers together."""
        outcomes = self.outcomes[name]

        def joined(arrays: Sequence[Any]) -> Any:
            return None if any(each is None for each in arrays) else np.concatenate(arrays)

        return replace(
            self._tested.truth,
            predicted=joined([each.predicted for each in outcomes]),
            probabilities=joined([each.probabilities for each in outcomes])
            if with_probabilities
            else None,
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
            ("constant", scorer.name), lambda: find_best_constant(scorer, self._tested)
        )

    def versus_constant(self, name: str, metric: str | None = None) -> Difference:
        names = [name] if name == BASELINE else [each for each, _ in self.pairs(True)]
        return self._family([(each, None) for each in names], self.scorer(metric))[name, None]

    def beats_baseline(self, name: str, metric: str | None = None) -> bool:
        scorer = self.scorer(metric)
        beats_zero_rule = is_win(self.difference(name, BASELINE, metric), scorer)
        if not (beats_zero_rule or np.isnan(self.score(BASELINE, metric))):
            return False
        return is_win(self.versus_constant(name, metric), scorer)

    def ranking(self, metric: str | None = None) -> list[str]:
        sign = 1 if self.scorer(metric).greater_is_better else -1
        merits = {name: sign * self.score(name, metric) for name in self.outcomes}
        return sorted(
            merits, key=lambda name: (np.isnan(merits[name]), -np.nan_to_num(merits[name]))
        )

    def forest_beside(self, name: str) -> str | None:
        """The best forest, if there is one and `name` is a single tree."""
        forests = (each for each in self.ranking() if each in self.forests)
        return next(forests, None) if name in self.trees else None

    @property
    def _tested(self) -> TestedRows:
        return self._once("tested", lambda: TestedRows(self.target, self.plan))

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
        found = evidence.difference(self._evidence(a, scorer), self._evidence(b, scorer))
        if b is None and len(self._tested.stretches) > 1 and is_win(found, scorer):
            # Any slow column tells roughly when a row is from, and so the level of a slow target.
            levels = self._once(
                ("levels", scorer.name), lambda: score_by_stretch(scorer, self._tested)
            )
            lead = self.score(a, scorer.name) - levels
            if (lead if scorer.greater_is_better else -lead) <= 0:
                return Difference(found.mean, np.nan, np.nan, np.nan, np.nan, _ONLY_LEVELS)
        return found

    def _evidence(self, name: str | None, scorer: Scorer) -> Evidence:
        entry = partial(self._entry, name, scorer)
        return self._once(
            ("evidence", name, scorer.name),
            lambda: Evidence(self._tested, scorer, entry, name in (None, BASELINE)),
        )

    def _entry(self, name: str | None, scorer: Scorer) -> Entry:
        truth = self._tested.truth
        if name is None:
            return self.best_constant(scorer.name).entry
        if name == BASELINE and self._tested.ranks_across_splits(scorer):
            # Its shares differ between splits only by the rows held out, which is no ranking.
            return Entry(scorer, majority_or_mean(truth).instead_of(truth))
        return Entry(scorer, self.answers(name, scorer.needs_proba), self.scores(name, scorer.name))


def is_win(difference: Difference, scorer: Scorer) -> bool:
    return difference.is_clear and (difference.mean > 0) == scorer.greater_is_better
