"""Drift: the profile that a model keeps, and what a new table is told."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from fasttree.cli import main
from fasttree.models.drift import RowSample


def people(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n).astype(float),
            "gain": rng.lognormal(6, 1, n) * (rng.random(n) < 0.08),
            "town": rng.choice(["ayr", "bath", "cork"], n, p=[0.6, 0.3, 0.1]),
            "street": [f"s{code}" for code in rng.integers(0, 3000, n)],
            "state": pd.Categorical.from_codes(
                rng.integers(0, 3, n), ["bad", "fair", "good"], True
            ),
            "owns": rng.random(n) < 0.3,
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "score": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
        }
    )
    return X, (X.age > 50) ^ (X.town == "bath")


@pytest.fixture(scope="module")
def model():
    return ft.DecisionTreeClassifier(max_depth=2, min_level_rows=10).fit(*people())


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


CHANGES = [
    ("age", lambda X: X.age * 12, "about 12 times what they were, as if in another unit"),
    ("age", lambda X: X.age + 15, "its median is 6"),
    ("age", lambda X: np.nan, "is missing in 100% of rows, against 0% in training"),
    ("gain", lambda X: X.gain * 100, "is above"),
    ("town", lambda X: X.town.str.upper(), "never saw (such as '"),
    ("town", lambda X: X.town.map({"ayr": 1, "bath": 2, "cork": 3}), "never saw (such as "),
    (
        "town",
        lambda X: X.town.replace({"ayr": "cork", "cork": "ayr"}),
        "is 'ayr' in 9.1% of rows, against 63%",
    ),
    ("town", lambda X: None, "'town' is missing in 100% of rows"),
    ("age", lambda X: X.age.mask(X.index % 20 == 0, 999), "against 0% in training. The model"),
    ("state", lambda X: "good", "its median is 'good', and was 'fair'"),
    ("owns", lambda X: ~X.owns, "is True in 7"),
    ("joined", lambda X: X.joined + pd.Timedelta(days=900), "is after 2022-06-"),
    ("score", lambda X: X.score.fillna(0), "is missing in 0% of rows, against "),
]


@pytest.mark.parametrize(("name", "changed", "words"), CHANGES)
def test_a_changed_column_is_named_alone_and_described(model, name, changed, words):
    found = ft.drift(model, people(1500, 1)[0].assign(**{name: changed}))
    assert found.drifted == [name]
    assert words in str(found)
    assert ("The model uses it" in str(found)) == (name in ("age", "town"))


def test_a_renamed_level_is_told_with_its_new_name():
    towns = np.resize(["ayr", "bath", None, None], 400)
    model = ft.DecisionTreeRegressor().fit({"town": towns}, np.arange(400.0))
    found = str(ft.drift(model, {"town": np.where(towns == "ayr", "AYR", towns)}))
    assert "is 'ayr' in 0% of rows, against 25% in training; it has levels" in found
    assert "such as 'AYR'" in found


@pytest.mark.parametrize(("old", "new"), [("f4", "f8"), ("f8", "f4")])
@pytest.mark.parametrize("values", [[0.1, 0.7], [-0.48, 0.48], [0.3, 0.1 + 0.2, 0.9]])
def test_another_precision_is_no_drift_and_hides_none(old, new, values):
    X = np.resize(values, (600, 1))
    model = ft.DecisionTreeRegressor().fit(X.astype(old), np.arange(600.0))
    assert not ft.drift(model, X.astype(new)).drifted
    for value in values[0], values[-1]:
        assert ft.drift(model, np.full((600, 1), value, new)).drifted == ["x0"]


@pytest.mark.parametrize(
    "model", [ft.DecisionTreeClassifier(prune="cv"), ft.RandomForestClassifier(1)], ids=str
)
def test_a_fit_of_many_trees_keeps_enough_to_see_a_small_change(model):
    X, y = people(4000)
    new = people(4000, 1)[0].assign(age=lambda X: X.age.mask(X.index % 50 == 0))
    found = ft.drift(model.fit(X[["age", "town"]], y), new)
    assert "'age' is missing in 2.0% of rows, against 0% in training" in str(found)


def test_the_worst_comes_first(model):
    X = people(1500, 1)[0].assign(age=lambda X: X.age + 15, score=lambda X: X.score + 9)
    assert ft.drift(model, X).drifted == ["score", "age"]


@pytest.mark.parametrize(("n_before", "n_now"), [(20, 5000), (300, 300), (9000, 1), (9000, 9000)])
def test_rows_of_the_same_kind_seldom_drift(n_before, n_now):
    stump = ft.DecisionTreeClassifier(max_depth=1)
    alarms = [
        ft.drift(stump.fit(*people(n_before, seed)), people(n_now, seed + 100)[0]).drifted
        for seed in range(20)
    ]
    assert sum(map(bool, alarms)) <= 1


def test_the_profile_is_of_the_rows_that_have_a_weight_and_does_not_grow_with_them():
    X = np.arange(100_000.0)[:, None]
    model = ft.DecisionTreeRegressor(max_depth=1).fit(X, X[:, 0], X[:, 0] < 50_000)
    assert not ft.drift(model, X[:50_000]).drifted
    assert ft.drift(model, X).drifted == ["x0"]
    assert len(json.dumps(model._profile.quantiles.tolist())) < 500


@pytest.mark.parametrize("kind", [ft.DecisionTreeClassifier, ft.RandomForestClassifier])
def test_saved_and_pickled_models_keep_it(kind, tmp_path):
    model, X = kind(max_depth=2).fit(*people(300)), people(300, 1)[0].assign(age=5.0)
    ft.save_model(model, tmp_path / "model.json")
    for copy in ft.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert ft.drift(copy, X) == ft.drift(model, X)
    state = model.__getstate__()
    state["profile"]["n_sampled"] = 1
    with pytest.raises(ValueError, match="profile of the training columns is impossible"):
        kind().__setstate__(state)


def test_an_older_model_says_that_it_has_none():
    path = Path(__file__).parents[1] / "models" / "saved" / "version-2-forest.json"
    with pytest.raises(ValueError, match=r"no profile .* fit it again"):
        ft.drift(ft.load_model(path), [[1]])


def test_extreme_values_and_empty_columns_are_compared():
    X = np.c_[np.resize([-np.inf, 1e308, np.inf, -1e308], 200), np.full(200, np.nan), np.zeros(200)]
    model = ft.DecisionTreeRegressor().fit(X, np.arange(200.0))
    assert not ft.drift(model, X).drifted
    assert sorted(ft.drift(model, X[:, [2, 0, 1]]).drifted) == ["x0", "x1", "x2"]
    with pytest.raises(ValueError, match="no rows"):
        ft.drift(model, X[:0])


def test_batches_of_any_size_are_sampled_evenly():
    X = np.arange(100_000.0)[:, None]
    sample = RowSample(ft.DecisionTreeRegressor(max_depth=1).fit(X, X[:, 0]), [0])
    for batch in np.split(X, [3, 40_000, *range(60_000, 61_000, 3)]):
        sample.add_table(batch)
    [kept] = sample.sorted_cells()
    assert 8000 <= len(kept) <= 16_000
    assert np.histogram(kept, 100)[0] == pytest.approx(len(kept) / 100, rel=0.05)


def test_the_command_exits_with_3_and_reads_what_predict_would_refuse(tmp_path, capsys):
    X, y = people()
    old, new, saved = (tmp_path / name for name in ("old.csv", "new.csv", "model.json"))
    X.assign(buys=y).to_csv(old, index=False)
    assert not run("fit", old, "--drop", "street", "-o", saved)
    assert not run("drift", saved, old)
    assert "No drift in 2,000 rows" in capsys.readouterr().out
    X.assign(age=None, town=X.town.str.upper(), score=X.score * 1000).to_csv(new, index=False)
    assert run("drift", saved, new, "--json") == 3
    printed = capsys.readouterr()
    assert json.loads(printed.out)["drifted"] == ["age", "town", "score"]
    assert "(such as 'AYR', 'BATH', 'CORK')" in printed.out
    X.assign(town=None).to_csv(new, index=False)
    assert run("drift", saved, new) == 3
    assert "'town' is missing in 100% of rows" in capsys.readouterr().out


def test_score_and_predict_mention_a_column_that_the_model_uses(model, tmp_path):
    X, y = people(500, 1)
    for name, is_told in ("age", True), ("score", False):
        moved = X.assign(**{name: X[name] * 12})
        moved.to_csv(tmp_path / "new.csv", index=False)
        notes = ft.predict_file(model, tmp_path / "new.csv", tmp_path / "out.csv")
        assert any("which the model uses, has drifted" in note for note in notes) == is_told
    with pytest.warns(ft.EvaluationWarning, match="'age', which the model uses, has drifted"):
        ft.score(model, X.assign(age=X.age + 15), y)


def test_score_samples_all_of_a_large_table_and_names_each_column(model):
    X, y = people(40_000, 1)
    is_late = X.index >= 30_000
    moved = X.assign(age=X.age.mask(is_late), town=X.town.mask(X.index >= 36_000))
    with pytest.warns(ft.EvaluationWarning, match=r"missing in 25% .* 'town' has drifted too"):
        ft.score(model, moved, y)


def test_a_model_that_uses_no_column_has_nothing_to_mention(tmp_path):
    model = ft.DecisionTreeRegressor().fit({"x": range(99)}, np.ones(99))
    (tmp_path / "new.csv").write_text("x,z\n" + "500,1\n" * 99)
    assert len(ft.predict_file(model, tmp_path / "new.csv", tmp_path / "out.csv")) == 1
    assert ft.drift(model, tmp_path / "new.csv").drifted == ["x"]


def test_the_model_of_an_evaluation_has_a_profile():
    X, y = people(300)
    tree = ft.DecisionTreeClassifier(max_depth=2, min_level_rows=10)
    result = ft.evaluate(tree, X.drop(columns="street"), y, resampling=ft.KFold(2), refit=True)
    assert ft.drift(result.model, X.assign(age=0)).drifted == ["age"]
