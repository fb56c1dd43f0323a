"""Answers that ignore the columns: the candidates for a metric's best constant."""

from dataclasses import dataclass

import numpy as np

from fasttree.data.wording import quoted
from fasttree.harness.metrics.formulas import Answers, mape_divisors
from fasttree.harness.metrics.named import Scorer
from fasttree.harness.target import Floats, Rows, Target

# A named metric's best class is among the largest, or is the cheapest. Any other metric's may be
# any class, or any quantile of a number.
_N_CLASSES_FOR_NAMED = 5
_N_CLASSES_FOR_OTHERS = 100
_QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True, eq=False)
class Constant:
    description: str
    value: float  # a class's index, or a number
    shares: Floats | None = None

    def answers(self, target: Target, rows: Rows) -> Answers:
        predicted = np.broadcast_to(np.array(self.value, target.values.dtype), len(rows))
        if self.shares is None:
            return Answers.about(target, rows, predicted, None)
        shares = np.broadcast_to(self.shares, (len(rows), len(self.shares)))
        return Answers.about(target, rows, predicted, shares)


def majority_or_mean(tested: Answers) -> Constant:
    """What Zero Rule would answer, had it seen the tested rows."""
    if tested.target.classes is None:
        mean = tested.mean(tested.actual)
        return Constant(f"the mean, {mean:.6g}", mean)
    shares = _class_shares(tested)
    return Constant("the classes' shares", int(shares.argmax()), shares)


def candidates(scorer: Scorer, tested: Answers) -> list[Constant]:
    if scorer.needs_proba:
        return [majority_or_mean(tested)]
    if tested.target.classes is None:
        return _numbers(scorer, tested)
    target, shares = tested.target, _class_shares(tested)
    n_tried = _N_CLASSES_FOR_NAMED if scorer.same_as else _N_CLASSES_FOR_OTHERS
    codes = np.argsort(-shares, kind="stable")[:n_tried].tolist()
    if target.costs is not None:
        codes.append(int(target.costs.cheapest(shares)))
    labels = target.labels
    return [Constant(f"always {quoted(labels[code])}", code) for code in dict.fromkeys(codes)]


def _class_shares(tested: Answers) -> Floats:
    totals = np.bincount(tested.actual, tested.weights, len(tested.target.labels))
    return totals / totals.sum()


def _numbers(scorer: Scorer, tested: Answers) -> list[Constant]:
    if scorer.same_as in ("mse", "rmse", "r2", "poisson_deviance"):
        return [majority_or_mean(tested)]
    values = tested.actual
    weights = np.ones(len(values)) if tested.weights is None else tested.weights
    if scorer.same_as == "mape":
        weights = weights / weights.max() / mape_divisors(values)
    order = np.argsort(values)
    below = np.cumsum(weights[order])

    def quantile(share: float) -> float:
        return float(values[order[below.searchsorted(share * below[-1])]])

    if scorer.same_as == "mae":
        return [Constant(f"the median, {quantile(0.5):.6g}", quantile(0.5))]
    shares = [0.5] if scorer.same_as == "mape" else _QUANTILES
    numbers = dict.fromkeys(map(quantile, shares))
    return [majority_or_mean(tested), *(Constant(f"always {each:.6g}", each) for each in numbers)]
