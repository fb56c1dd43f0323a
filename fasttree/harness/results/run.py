"""What one call measured. `Evaluation` and `Comparison` are two views of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import repeated
from fasttree._types import Floats
from fasttree._wording import listed, option
from fasttree.harness.execution.trial import Outcome
from fasttree.harness.statistics.standings import Standings
from fasttree.harness.statistics.tested_rows import TestedRows
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import Answers
from fasttree.metrics.scorer import Scorer
from fasttree.schema.target import Target
from fasttree.splits.plan import Plan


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
    coverage: float | None = None  # that was asked of the prediction intervals
    stricter: "Run | None" = None
    subtree: int | None = None  # the most leaves of the outcomes' subtrees
    whole: "Run | None" = None  # if this one is of a subtree, the run of its tree
    _class_totals: dict[str, Floats] = field(default_factory=dict, init=False)

    def scorer(self, metric: str | None = None) -> Scorer:
        if metric is not None and metric not in self.scorers:
            raise ValueError(f"{metric!r} was not measured; there are {listed(self.scorers)}")
        return self.scorers[metric or next(iter(self.scorers))]

    def scores(self, name: str, metric: str | None = None) -> Floats:
        index = list(self.scorers).index(self.scorer(metric).name)
        return np.array([outcome.scores[index] for outcome in self.outcomes[name]])

    def standings(self, metric: str | None = None) -> Standings:
        return self._standings[self.scorer(metric).name]

    def on_each_test(self, metric: str | None = None) -> list[Standings]:
        """The standings here, and then on the stricter test. A win needs both."""
        return [run.standings(metric) for run in (self, self.stricter) if run]

    def answers_by_split(self, name: str) -> Iterator[Answers]:
        for split, outcome in zip(self.plan.splits, self.outcomes[name], strict=True):
            yield Answers.about(self.target, split.test, outcome.predicted, outcome.probabilities)

    def answers(self, name: str, with_probabilities: bool = False) -> Answers:
        """All splits' answers together."""
        given: list[Any] = [each.probabilities for each in self.outcomes[name]]
        are_kept = with_probabilities and not any(each is None for each in given)
        return replace(
            self._tested.truth,
            predicted=np.concatenate([each.predicted for each in self.outcomes[name]]),
            probabilities=np.concatenate(given) if are_kept else None,
        )

    def predictions(self, name: str) -> dict[str, NDArray[Any]]:
        """As `Evaluation.predictions`, but any that are on a cluster's workers stay there."""
        answers, ends = self.answers(name), self.interval_ends(name)
        tests = [split.test for split in self.plan.splits]
        numbers = [repeated(np.array(i, np.intp), test) for i, test in enumerate(tests)]
        return {
            "row": np.concatenate(tests),
            "split": np.concatenate(numbers),
            "actual": self.target.decode(answers.actual),
            "predicted": self.target.decode(answers.predicted),
        } | ({} if ends is None else {"low": ends[:, 0], "high": ends[:, 1]})

    def interval_ends(self, name: str) -> Floats | None:
        """A line for each of `answers`, if the algorithm's prediction intervals were tested."""
        given: list[Any] = [each.ends for each in self.outcomes[name]]
        return None if given[0] is None else np.concatenate(given)

    def class_totals(self, name: str) -> Floats:
        """`Answers.class_totals` over all splits."""
        if name not in self._class_totals:
            parts = (np.array(each.class_totals()) for each in self.answers_by_split(name))
            self._class_totals[name] = sum(parts, np.zeros((3, 1)))
        return self._class_totals[name]

    def require_predictions(self, name: str, scorer: Scorer) -> None:
        if scorer.needs_proba and self.outcomes[name][0].probabilities is None:
            raise ValueError(
                f"scoring {scorer.name} again needs the probabilities, which were too many to "
                f"keep; evaluate with {option('probabilities', True, flag='proba')}"
            )

    def forest_beside(self, name: str) -> str | None:
        """The best forest, if there is one and `name` is a single tree."""
        forests = (each for each in self.standings().ranking() if each in self.forests)
        return next(forests, None) if name in self.trees else None

    def of_subtree(self, name: str, new_name: str) -> "Run | None":
        """A tree's subtrees beside Zero Rule. They stand apart, so they change no verdict."""
        own: list[Any] = [each.subtree for each in self.outcomes[name]]
        if own[0] is None:
            return None
        outcomes = {new_name: own, BASELINE: self.outcomes[BASELINE]}
        stricter = self.stricter and self.stricter.of_subtree(name, new_name)
        same = self.target, self.plan, self.scorers
        return Run(*same, outcomes, self.n_rows, stricter=stricter, whole=self)

    @cached_property
    def _tested(self) -> TestedRows:
        return self.whole._tested if self.whole else TestedRows(self.target, self.plan)

    @cached_property
    def _standings(self) -> dict[str, Standings]:
        return {
            metric: Standings(
                self._tested,
                scorer,
                {name: self.scores(name, metric) for name in self.outcomes},
                partial(self.answers, with_probabilities=scorer.needs_proba),
            )
            for metric, scorer in self.scorers.items()
        }
