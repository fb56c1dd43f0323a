"""From arrays of held-out errors to quantiles, without any model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fasttree.models.calibration import Estimates, calibrate, interval_levels
from fasttree.models.store.calibrations import read_calibration, spell_calibration

NINETY = interval_levels(0.9)


def blank(n_rows):
    return Estimates(np.zeros(n_rows), np.zeros(n_rows))


def test_a_level_is_at_the_rank_that_holds_for_a_new_row():
    calibration = calibrate(np.arange(1.0, 20), blank(19))
    found = calibration.quantiles(blank(1), np.array([0.05, 0.25, 0.5, 0.95]))
    assert_allclose(found, [[1, 5, 10, 19]])
    with pytest.raises(ValueError, match=r"19 rows.* 0\.05 to 0\.95, or a coverage of up to 0\.9;"):
        calibration.quantiles(blank(1), np.array([0.5, 0.96]))


@pytest.mark.parametrize("n_rows", [1, 2, 7, 30, 450, 12_345])
def test_the_limit_that_a_refusal_names_is_accepted(n_rows):
    calibration = calibrate(np.arange(float(n_rows)), blank(n_rows))
    with pytest.raises(ValueError, match="supports only quantiles from") as refusal:
        calibration.check_supports(np.array([1e-9]))
    calibration.check_supports(np.array([float(str(refusal.value).split("from ")[1].split()[0])]))


def test_twenty_rows_cover_as_promised_on_average():
    samples = np.random.default_rng(0).random((500, 20))
    ends = np.vstack([calibrate(each, blank(20)).quantiles(blank(1), NINETY) for each in samples])
    assert np.ptp(ends, axis=1).mean() == pytest.approx(0.9, abs=0.01)


def test_a_spread_counts_only_if_it_tells_of_the_error():
    rng = np.random.default_rng(0)
    estimates = Estimates(np.zeros(3000), rng.lognormal(size=3000))
    noise = rng.normal(size=3000)
    assert calibrate(noise * estimates.spreads, estimates).spread_share > 0.7
    assert calibrate(noise, estimates).spread_share == 0


def test_each_band_has_its_own_skew_and_takes_nearby_predictions():
    predicted, is_high = np.repeat([0.0, 10], 2000), np.repeat([False, True], 2000)
    errors = np.random.default_rng(0).exponential(size=4000) * np.where(is_high, 3, -1)
    calibration = calibrate(predicted + errors, Estimates(predicted, np.zeros(4000)))
    found = calibration.quantiles(Estimates(np.array([0.1, 9.9]), np.zeros(2)), NINETY)
    assert_allclose(found, [[0.1 - 3.0, 0.1 - 0.05], [9.9 + 0.15, 9.9 + 9.0]], rtol=0.05, atol=0.02)


def test_levels_beyond_a_band_s_own_rows_still_cover():
    rng = np.random.default_rng(0)
    estimates, levels = Estimates(rng.random(4800), np.zeros(4800)), interval_levels(0.999)
    coverages = []
    for _ in range(30):
        calibration = calibrate(estimates.predicted + rng.random(4800), estimates)
        coverages.append(np.ptp(calibration.quantiles(estimates, levels), axis=1).mean())
    assert np.mean(coverages) > 0.9988  # the bands' own extremes would give 0.9967


def test_unequal_weights_and_alike_groups_are_worth_fewer_rows():
    rng = np.random.default_rng(0)
    noise, groups = rng.normal(size=1000), np.arange(1000) % 10
    assert calibrate(noise, blank(1000), groups=groups).levels[0] < 0.005
    for calibration in (
        calibrate(noise, blank(1000), np.where(np.arange(1000) < 10, 1e6, 1)),
        calibrate(noise + 100 * groups, blank(1000), groups=groups),
    ):
        assert calibration.levels[0] == pytest.approx(0.1, abs=0.01)


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
AMOUNTS = st.floats(0, allow_infinity=False)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(NUMBERS, NUMBERS, AMOUNTS, st.floats(1e-300, 1e300)), min_size=1, max_size=6
    ),
    st.sampled_from([1, 1300]),
    st.tuples(NUMBERS, AMOUNTS),
)
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_finite_quantiles_in_order(rows, n_copies, new):
    actual, predicted, spreads, weights = np.tile(rows, (n_copies, 1)).T
    calibration = calibrate(actual, Estimates(predicted, spreads), weights)
    calibration = read_calibration(spell_calibration(calibration))
    levels = np.linspace(calibration.levels[0], calibration.levels[-1], 50)
    found = calibration.quantiles(Estimates(*np.array([new]).T), levels)[0]
    assert np.isfinite(found).all()
    assert (found[1:] >= found[:-1]).all()
