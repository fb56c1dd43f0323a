"""How far one row can move a score.

The rows that were tested cannot show the variance of rows that were not. Two flagged rows that are
both right agree perfectly, and most samples of a skewed target lack its largest values.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fasttree._arrays import per_piece, repeated
from fasttree._types import Codes, Floats
from fasttree.harness.statistics.dependence import likeness
from fasttree.harness.statistics.tested_rows import ScoredAnswers, TestedRows
from fasttree.metrics.formulas import scaled_squares
from fasttree.metrics.scorer import Family


def step(tested: TestedRows, entry: ScoredAnswers) -> float:
    """For a metric that counts rows, what one of them is worth.

    For any other, the share of the evidence that one row holds.
    """
    answers, scorer = entry.answers, entry.scorer

    def count(codes: Codes | None = None) -> Floats:
        return _effective_rows(tested, codes) / tested.times_tested

    if answers.target.is_regression or scorer.family is Family.HITS:
        return float(1 / count()[0])
    there = count(answers.actual)
    said = there if scorer.needs_proba else count(answers.predicted)
    if scorer.family in Family.CLASS_MEANS:
        counts = scorer.rests_on(there, said)
        positive = None if scorer.family is Family.BALANCED else answers.target.positive
        return _step_of_mean(counts if positive is None else counts[[positive]])
    few, few_said = (each.sum() - each.max() for each in (there, said))
    few_said = few_said or few  # a constant answer flags no row by luck
    return 1 / max(1, float(scorer.rests_on(few, few_said)))


def _step_of_mean(counts: Floats) -> float:
    """Of a mean over classes. One small class among many can explain only its part of a lead."""
    steps = 1 / counts[counts > 0] / max(1, int(np.count_nonzero(counts)))
    return float(min(steps.max(), steps.sum() / max(1, len(steps) - 1))) if len(steps) else 1.0


def _effective_rows(tested: TestedRows, codes: Codes | None) -> Floats:
    """Kish's count for each class, or for all rows. A group is one row as far as it is alike."""
    truth, groups = tested.truth, tested.groups
    n_codes = 1 if codes is None else truth.target.n_classes
    if codes is None:
        if truth.weights is None and groups is None:
            return np.array([float(tested.n_rows)])
        codes = repeated(np.zeros((), np.uint8), truth.actual)
    weights = None if truth.weights is None else truth.weights / truth.weights.max()
    totals = np.bincount(codes, weights, n_codes).astype(float)
    squares = totals if weights is None else np.bincount(codes, np.square(weights), n_codes)
    if groups is not None and truth.target.classes is not None:
        cells, cell_of_row = np.unique(
            groups.astype(np.int64) * n_codes + codes, return_inverse=True
        )
        sums = np.bincount(cell_of_row, weights)
        of_groups = np.bincount(cells % n_codes, np.square(sums), n_codes) / tested.times_tested
        alike = likeness(truth.actual, groups)
        squares = (1 - alike) * squares + alike * of_groups
    return np.square(totals) / np.where(squares > 0, squares, 1)


@dataclass(frozen=True)
class LossSpread:
    """A mean loss's variance from the rows, and what one more extreme row would add or take.

    All are relative to the mean loss.
    """

    variance: float
    down: float
    up: float


def spread_of_losses(tested: TestedRows, entry: ScoredAnswers) -> LossSpread | None:
    """None unless the metric is built on a loss for each row, and some row has one."""
    answers, scorer = entry.answers, entry.scorer
    if scorer.losses is None or not entry.can_rescore:
        return None
    with np.errstate(all="ignore"):
        losses = scorer.losses(answers)
        losses /= (mean := answers.mean(losses))
        if scorer.is_relative:  # a ratio of two mean squares, and a large value raises both
            squares = scaled_squares(answers.actual - answers.mean(answers.actual))
            effects = losses - squares / answers.mean(squares)
        else:
            effects = losses - 1
    weights, times = answers.weights, tested.times_tested
    effects *= 1 / tested.n_rows if weights is None else weights / weights.sum()
    variance = float(np.square(effects).sum()) * times  # `@` would wait for BLAS's threads
    if not np.isfinite(variance):
        return None
    down, up = -float(effects.min()) * times, float(effects.max()) * times
    if tested.groups is not None:
        sums = np.bincount(tested.groups, effects)
        variance = max(variance, float(sums @ sums))
        down, up = max(down, -float(sums.min())), max(up, float(sums.max()))
    if answers.target.classes is not None:
        return LossSpread(variance, down, max(up, mistake(tested, entry) / mean))
    further = _further(losses if weights is None else losses[weights > 0], times)
    return LossSpread(variance, down * min(further, 1), up * further)


def mistake(tested: TestedRows, entry: ScoredAnswers) -> float:
    """What one more row of the wrong class adds to a mean loss."""
    loss = entry.scorer.mistake(entry.answers) if entry.scorer.mistake else 1.0
    return float(loss * tested.times_tested / _effective_rows(tested, None)[0])


def _further(losses: Floats, times_tested: float) -> float:
    """How large a loss to allow for, as a multiple of the largest one. The mean loss is 1.

    It grows with Hill's estimate of the tail's weight, which is 0.2 for normal errors and 1 for
    the squares of lognormal ones. The factor is fitted to cover such targets in simulations.
    Withholding the interval instead would keep just the samples that lack their large values.
    """
    n_largest = int(np.sqrt(len(losses) * times_tested))
    pick = partial(_largest, n_largest + 1)
    largest = pick(np.concatenate([*per_piece(pick, losses[losses > 1]), [1]]))
    tail = np.log(largest / largest[0]).sum() / max(1, len(largest) - 1)
    return float(8 * tail**2)


def _largest(n: int, values: Floats) -> Floats:
    """So many of them, with the smallest first."""
    start = max(0, len(values) - n)
    return np.partition(values, start)[start:].copy() if len(values) else values
