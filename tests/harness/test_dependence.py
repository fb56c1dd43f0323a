"""Our shuffled splits keep entities and copies together."""

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from fasttree.harness import fit_all_rows
from tests.harness.dependent_tables import copies, visits

TREE = ft.DecisionTreeClassifier()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def method_for(X, y, **keywords):
    model = ft.ZeroRuleRegressor() if np.asarray(y).dtype == float else ft.ZeroRuleClassifier()
    return ft.evaluate(model, X, y, **keywords).method


def is_whole(result, groups):
    tested = pd.DataFrame(result.predictions)
    return (tested.groupby(np.asarray(groups)[tested["row"]])["split"].nunique() == 1).all()


@pytest.mark.parametrize("size", [(40, 8), (150, 2), (15, 30), (5000, 3)])
@pytest.mark.parametrize(("name", "label"), [("patient_id", int), ("who", int), ("who", str)])
def test_an_entity_stays_on_one_side(name, label, size, rng):
    X, y = visits(rng, *size, name, label)
    result = ft.evaluate(ft.ZeroRuleClassifier(), X, y)
    assert f"the rows of each '{name}' kept together ({size[0]:,} groups)" in result.method
    assert is_whole(result, X[name])
    assert (result.notes, result.stricter) == ([], None)


def test_recognising_patients_is_no_win_unless_the_rows_are_said_to_be_independent(rng):
    X, y = visits(rng, 40, 8)
    assert not ft.evaluate(TREE, X, y).beats_baseline
    shuffled = ft.evaluate(TREE, X, y, independent=True)
    assert (shuffled.beats_baseline, shuffled.notes) == (True, [])
    assert "together" not in shuffled.method
    with pytest.raises(ValueError, match="independent rows have no groups"):
        ft.evaluate(TREE, X, y, independent=True, groups=X["patient_id"])


@pytest.mark.parametrize("resampling", [ft.HoldOut(), ft.LeaveOneOut(), ft.Bootstrap(3)])
def test_every_shuffled_resampling_keeps_entities_whole(resampling, rng):
    X, y = visits(rng, 40, 8)
    given = ft.evaluate(TREE, X, y, resampling=resampling, groups=X["patient_id"])
    found = ft.evaluate(TREE, X, y, resampling=resampling)
    assert "'patient_id' kept together" in found.method
    assert found.score() < 0.8 > given.score()


def test_there_are_no_more_folds_than_entities(rng):
    X, _ = visits(rng, 6, 30, "subject")
    result = ft.evaluate(TREE, X, X["subject"] % 2)
    assert result.n_splits == 6
    assert is_whole(result, X["subject"])


def test_an_entity_is_found_for_a_noisy_target_and_by_a_measurement(rng):
    X, _ = visits(rng, 60, 6, "subjectId")
    y = rng.normal(size=60)[X["subjectId"]] + rng.normal(size=360)
    assert "'subjectId'" in method_for(X, y)
    height = rng.normal(170, 9, 60)[X.pop("subjectId")]
    assert "'height'" in method_for(X.assign(height=height), y)


def test_rows_without_an_id_are_entities_of_their_own(rng):
    X, y = visits(rng, 40, 8)
    X["patient_id"] = X["patient_id"].where(X["patient_id"] > 0)
    assert "(47 groups)" in method_for(X, y)


def test_of_nested_entities_the_larger_stay_whole(rng):
    X, y = visits(rng, 40, 8)
    X["visit_id"] = X["patient_id"] * 2 + rng.integers(2, size=320)
    assert method_for(X, y).endswith("the rows of each 'patient_id' kept together (40 groups)")


def test_crossed_entities_get_a_stricter_test(rng):
    user, item = rng.integers(40, size=2000), rng.integers(60, size=2000)
    y = rng.normal(size=40)[user] + rng.normal(size=60)[item]
    result = ft.evaluate(ft.DecisionTreeRegressor(), {"user_id": user, "item_id": item}, y)
    assert is_whole(result, user)
    assert is_whole(result.stricter, item)
    assert result.stricter.tested_on == "on rows of a new 'item_id'"
    assert not result.beats_baseline


@pytest.mark.parametrize(("n_patients", "n_visits", "n_columns"), [(40, 8, 3), (1500, 3, 8)])
def test_visits_without_an_id_are_found_as_near_copies(n_patients, n_visits, n_columns, rng):
    patient = rng.permutation(np.repeat(np.arange(n_patients), n_visits))
    X = rng.normal(size=(n_patients, n_columns))[patient]
    X, y = X + rng.normal(0, 0.03, X.shape), (rng.random(n_patients) < 0.5)[patient]
    result = ft.evaluate(TREE, X, y)
    assert "near copies of a row kept together" in result.method
    assert not result.beats_baseline
    assert "together" not in method_for(X, patient % (n_patients // 2))  # the clusters are classes


def test_a_category_is_no_entity(rng):
    """It has more rows in each level than levels, or leaves much of the target open."""
    for n_levels, n_each, noise in (25, 40, 0), (40, 8, 1.5):
        city = rng.permutation(np.repeat(np.arange(n_levels), n_each))
        X = {"city": [f"c{each}" for each in city], "a": rng.normal(size=len(city))}
        y = rng.normal(size=n_levels)[city] + noise * rng.normal(size=len(city))
        assert "together" not in method_for(X, y)
    X, y = visits(rng, 40, 8, "city")
    assert "city" not in method_for(X, X["city"] > 20)
    assert "user_id" not in method_for(X.rename(columns={"city": "user_id"}), rng.permutation(y))


def test_a_tree_fitted_on_all_rows_is_tuned_on_new_entities(rng):
    X, y = visits(rng, 100, 8)
    tree = ft.DecisionTreeClassifier(prune="1se")
    assert fit_all_rows(tree, X, y).get_n_leaves() < 5
    assert fit_all_rows(tree, X, y, independent=True).get_n_leaves() > 15


def test_doubling_pima_gains_nothing(pima):
    X, y = pima
    X2, y2 = np.tile(X, (2, 1)), np.tile(y, 2)
    doubled = ft.evaluate(TREE, X2, y2)
    assert doubled.method.endswith("copies of a row kept together (768 groups)")
    assert doubled.score() < 0.75 < 0.9 < ft.evaluate(TREE, X2, y2, independent=True).score()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(40_000, 12)).astype(np.float32),
        lambda rng: rng.integers(2, size=(40_000, 50), dtype=np.uint8),
        lambda rng: np.where(
            rng.random((40_000, 20)) < 0.3, np.nan, rng.integers(9, size=(40_000, 20))
        ),
    ],
    ids=["continuous", "bits", "missing"],
)
def test_a_few_copies_are_found_in_a_large_table(draw, rng):
    X, y = draw(rng), rng.integers(2, size=40_000)
    assert "copies" not in method_for(X, y)
    X[:200], y[:200] = X[-200:], y[-200:]
    assert method_for(X, y).endswith("copies of a row kept together (39,800 groups)")


def test_an_oversampled_class_is_no_win(rng):
    X, y = rng.normal(size=(330, 4)), np.arange(330) < 30
    rows = rng.permutation(np.r_[:330, np.tile(np.arange(30), 9)])
    result = ft.evaluate(TREE, X[rows], y[rows])
    assert is_whole(result, rows)
    assert not result.beats_baseline


@pytest.mark.parametrize(
    ("n_values", "shape"), [(3, (500, 3)), (30, (500, 2)), (5000, (50_000, 1)), (2, (9000, 14))]
)
def test_rows_that_repeat_by_chance_are_no_copies(n_values, shape, rng):
    assert "copies" not in method_for(
        rng.integers(n_values, size=shape), rng.random(shape[0]) < 0.1
    )


def test_a_common_kind_of_row_is_not_held_out_whole(rng):
    X, y = copies(rng, 300, 600)
    X[:250] = 0
    result = ft.evaluate(TREE, X, y)
    assert "copies" in result.method
    assert len(set(result.predictions["split"][result.predictions["row"] < 250])) == 10


@pytest.mark.parametrize("name", ["patient_ref", "Patient #", "cust_no", "hospital"])
def test_an_id_alone_shows_its_entities(name, rng):
    patient = rng.permutation(np.repeat(np.arange(40), 8))
    X = {name: [f"p{each}" for each in patient], "pulse": rng.normal(size=320)}
    assert is_whole(ft.evaluate(TREE, X, (rng.random(40) < 0.5)[patient]), patient)


@pytest.mark.parametrize(
    ("name", "n_levels"), [("category_id", 15), ("account", 5), ("shop_id", 8)]
)
def test_a_category_with_the_name_of_an_id_keeps_its_win(name, n_levels, rng):
    level = rng.integers(n_levels, size=600)
    X = {name: level, "other": rng.normal(size=600)}
    y = 2 * rng.normal(size=n_levels)[level] + rng.normal(size=600)
    assert ft.evaluate(ft.DecisionTreeRegressor(min_samples_leaf=20), X, y).beats_baseline


def test_a_shuffled_panel_is_tested_on_new_entities_too(rng):
    walks = rng.normal(size=(4, 30, 25)).cumsum(axis=2).reshape(4, -1)
    X = pd.DataFrame(walks[1:].T).assign(country=np.repeat([f"c{i}" for i in range(30)], 25))
    order = rng.permutation(750)
    result = ft.evaluate(ft.DecisionTreeRegressor(), X.iloc[order], walks[0, order])
    assert result.versus_baseline.mean < 0
    assert result.stricter.tested_on == "on rows of a new 'country'"
    assert not result.beats_baseline


@pytest.mark.parametrize("stamps", [np.arange(900), np.arange(900).astype("datetime64[s]")])
def test_copies_are_found_under_new_ids_or_times(stamps, rng):
    record = rng.permutation(np.repeat(np.arange(300), 3))
    X = pd.DataFrame(rng.normal(size=(300, 4))[record]).assign(entry=stamps)
    assert is_whole(ft.evaluate(TREE, X, (rng.random(300) < 0.5)[record]), record)
