"""How many tested rows it takes to give the evidence of one independent row."""

from collections.abc import Sequence

import numpy as np

from fasttree._types import Codes, Floats
from fasttree.harness.statistics.tested_rows import ScoredAnswers, TestedRows
from fasttree.metrics.formulas import Answers
from fasttree.splits.plan import Scheme

_MAX_POINTS = 4096  # a longer series is averaged in bins first
_MAX_ROWS = 1_000_000  # beyond which rows are skipped
_CHANCE = 1.5  # independent rows seldom seem to have a longer memory


def likeness(actual: Codes, groups: Codes) -> float:
    """How much likelier than chance two rows of a group are to share their class, from 0 to 1."""
    sizes = np.bincount(groups)
    cells = np.unique(groups.astype(np.int64) << 32 | actual, return_counts=True)[1]
    chance = float(np.square(np.bincount(actual) / len(actual)).sum())
    if not (n_pairs := sizes @ (sizes - 1.0)) or chance == 1:
        return 1.0
    return max(0.0, float(cells @ (cells - 1.0) / n_pairs - chance) / (1 - chance))


def memory(tested: TestedRows, entry: ScoredAnswers) -> float:
    """Bartlett's factor on the variance of the correlation between the truth and the answers.

    Each is taken less what the other explains. So the factor is 1 for a real effect with
    independent errors, and for a file that is merely sorted by its target or by a column.
    """
    if not (tested.is_serial or _is_one_run_of_rows(tested)):
        return 1.0
    stride = -(-tested.n_rows // _MAX_ROWS)
    answers = entry.answers.take(slice(None, None, stride)).in_memory("")
    starts = [-(-stretch.start // stride) for stretch in tested.stretches[1:]]
    factor = _bartlett(*(_standard(each, starts) for each in _series(answers)))
    return factor * stride if factor > _CHANCE else 1.0


def _is_one_run_of_rows(tested: TestedRows) -> bool:
    if tested.n_splits > 1 or tested.groups is not None:
        return False
    return tested.plan.scheme is Scheme.TEST_SET or (
        np.ptp(tested.plan.splits[0].test) + 1 == tested.n_rows
    )


def _series(answers: Answers) -> tuple[Floats, Floats]:
    if answers.target.classes is None:
        return answers.actual, answers.predicted
    code = np.bincount(answers.actual).argmax()
    said = answers.probabilities
    return answers.actual == code, answers.predicted == code if said is None else said[:, code]


def _bartlett(first: Floats, second: Floats) -> float:
    if not first.any() or not second.any():  # one is constant, and the other decides
        first = second = first + second
    else:
        slope = first @ second
        first, second = _standard(first - slope * second), _standard(second - slope * first)
    width = -(-len(first) // _MAX_POINTS)
    a, b = (_autocovariances(each, width) for each in (first, second))
    n_lags = int(np.argmax(np.append((a <= 0) | (b <= 0), True)))
    return float(2 * a[:n_lags] @ b[:n_lags] - a[0] * b[0]) / width


def _standard(values: Floats, starts: Sequence[int] = ()) -> Floats:
    """With length 1 and mean 0 in each stretch, or all zeros if they hardly differ."""
    values = values / (float(np.abs(values).max()) or 1.0)
    for stretch in np.split(values, starts):
        stretch -= stretch.sum() / max(1, len(stretch))
    length = float(np.sqrt(values @ values))
    return values / length if length > 1e-9 else np.zeros(len(values))


def _autocovariances(values: Floats, width: int) -> Floats:
    sums = np.add.reduceat(values, np.arange(0, len(values), width))
    spectrum = np.fft.rfft(sums, 2 << len(sums).bit_length())
    return np.fft.irfft(np.square(np.abs(spectrum)))[: len(sums)]
