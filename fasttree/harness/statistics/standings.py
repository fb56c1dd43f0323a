"""Who is ahead of whom by one metric. Each figure is worked out when it is first asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from fasttree._types import Floats
from fasttree._wording import listed
from fasttree.harness.statistics import best_constant, evidence
from fasttree.harness.statistics.evidence import Evidence
from fasttree.harness.statistics.significance import Difference, holm
from fasttree.harness.statistics.tested_rows import ScoredAnswers, TestedRows
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import Answers
from fasttree.metrics.scorer import Scorer

Pair = tuple[str, str | None]  # of names; None stands for the best constant

_ONLY_LEVELS = (
    "one constant for each stretch of rows does as well, so the model may only follow a drift"
)


class Standings:
    """`scores` has each algorithm's on each split, and `answers` joins those of one."""

    def __init__(
        self,
        tested: TestedRows,
        scorer: Scorer,
        scores: Mapping[str, Floats],
        answers: Callable[[str], Answers],
    ) -> None:
        self.tested, self.scorer, self.scores, self._answers = tested, scorer, scores, answers
        self.evidence = {
            name: Evidence(tested, scorer, partial(self._entry, name), name in (None, BASELINE))
            for name in (*scores, None)
        }
        self._differences: dict[tuple[str | None, str | None], Difference] = {}

    def score(self, name: str) -> float:
        """The headline: the score of the held-out rows taken together."""
        return self.evidence[name].score

    def ranking(self) -> list[str]:
        """Best first, and those without a score last."""
        names = list(self.scores)
        losses = [-self.scorer.sign * self.score(name) for name in names]
        return [names[index] for index in np.argsort(losses, kind="stable")]

    @cached_property
    def constant(self) -> best_constant.BestConstant:
        return best_constant.find_best_constant(self.scorer, self.tested)

    def pairs(self, with_baseline: bool) -> list[tuple[str, str]]:
        pairs = combinations(self.scores, 2)
        return [pair for pair in pairs if (BASELINE in pair) == with_baseline]

    def difference(self, a: str, b: str) -> Difference:
        """`a` minus `b`. The pairs with Zero Rule are adjusted together, and so are the others."""
        for name in (each for each in (a, b) if each not in self.scores):
            raise ValueError(f"no algorithm is called {name!r}; there are {listed(self.scores)}")
        return self._adjusted((a, b), [(a, b)] if a == b else self.pairs(BASELINE in (a, b)))

    def versus_constant(self, name: str) -> Difference:
        names = [name] if name == BASELINE else [each for each, _ in self.pairs(True)]
        return self._adjusted((name, None), [(each, None) for each in names])

    def is_win(self, difference: Difference) -> bool:
        return difference.is_clear and (difference.mean > 0) == self.scorer.greater_is_better

    def beats_baseline(self, name: str) -> bool:
        if not (self.is_win(self.difference(name, BASELINE)) or np.isnan(self.score(BASELINE))):
            return False
        return self.is_win(self.versus_constant(name))

    def leader(self, a: str, b: str) -> str | None:
        """The one that is clearly ahead. Against Zero Rule, that takes beating the baseline."""
        if b == BASELINE:
            return a if self.beats_baseline(a) else None
        difference = self.difference(a, b)
        return None if not difference.is_clear else a if self.is_win(difference) else b

    def splits_won(self, name: str, rival_scores: Floats) -> list[bool]:
        return (self.scorer.sign * self.scores[name] > self.scorer.sign * rival_scores).tolist()

    def _adjusted(self, pair: Pair, family: Sequence[Pair]) -> Difference:
        if pair not in self._differences:
            adjusted = holm([self._unadjusted(a, b) for a, b in family])
            for (a, b), found in zip(family, adjusted, strict=True):
                reverse = replace(found, mean=-found.mean, low=-found.high, high=-found.low)
                self._differences |= {(b, a): reverse, (a, b): found}
        return self._differences[pair]

    def _unadjusted(self, a: str, b: str | None) -> Difference:
        found = evidence.difference(self.evidence[a], self.evidence[b])
        # Any slow column tells roughly when a row is from, and so the level of a slow target.
        may_drift = b is None and len(self.tested.stretches) > 1 and self.is_win(found)
        if may_drift and self.scorer.sign * (self.score(a) - self._score_by_stretch) <= 0:
            return Difference(found.mean, np.nan, np.nan, np.nan, np.nan, _ONLY_LEVELS)
        return found

    @cached_property
    def _score_by_stretch(self) -> float:
        return best_constant.score_by_stretch(self.scorer, self.tested)

    def _entry(self, name: str | None) -> ScoredAnswers:
        truth = self.tested.truth
        if name is None:
            return self.constant.entry
        if name == BASELINE and self.tested.ranks_across_splits(self.scorer):
            # Its shares differ between splits only by the rows held out, which is no ranking.
            return ScoredAnswers(
                self.scorer, best_constant.majority_or_mean(truth).instead_of(truth)
            )
        return ScoredAnswers(self.scorer, self._answers(name), self.scores[name])
