"""Other libraries' algorithms get a fair trial: the costs, and input that suits them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fasttree as ft
from fasttree.schema.features import to_features

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")

COSTS = {("yes", "no"): 5}
ONE_SPLIT = [(np.arange(200), np.arange(200, 300))]


@pytest.fixture
def mixed():
    """Every other level is "yes", so that no line through the levels' numbers finds them."""
    rng = np.random.default_rng(0)
    level = rng.integers(6, size=300)
    X = pd.DataFrame(
        {
            "size [cm]": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300)),
            "kind": [f"k{each}" for each in level],
            "day": np.datetime64("2020-01-01") + rng.integers(900, size=300).astype("m8[D]"),
        }
    )
    X.loc[[5, 250], "kind"] = None, "rare"
    return X, np.where(level % 2, "yes", "no")


def as_read(X, path):
    X.assign(y=0).to_csv(path / "t.csv", index=False)
    return ft.read_table(path / "t.csv", target="y").X


@pytest.mark.parametrize("kind", [as_read, lambda X, _: X, lambda X, _: pl.from_pandas(X)])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        LGBMClassifier(n_estimators=10, min_data_per_group=5, verbose=-1, n_jobs=1),
        GridSearchCV(HistGradientBoostingClassifier(max_iter=5), {}, cv=2),
        GridSearchCV(ft.DecisionTreeClassifier(max_depth=1), {}, cv=2),
    ],
)
def test_text_dates_and_missing_values_suit_any_estimator(estimator, kind, mixed, tmp_path):
    X, y = kind(mixed[0], tmp_path), mixed[1]
    result = ft.evaluate(estimator, X, y, resampling=ONE_SPLIT, refit=True, importance=True)
    assert result.score() >= 0.99
    assert next(iter(result.importances)) == "kind"
    model = pickle.loads(pickle.dumps(result.model))
    assert (model.predict(X) == y).mean() >= 0.99
    assert ft.score(model, X, y, metrics="roc_auc").score() >= 0.99


def test_boosters_get_categories_within_their_limit(mixed):
    X, y = mixed
    X = X.assign(id=[f"n{row // 2}" for row in range(300)])
    booster = HistGradientBoostingClassifier(max_iter=2, max_bins=20)
    model = ft.evaluate(booster, X, y, resampling=ONE_SPLIT, refit=True).model
    assert model.is_categorical_.tolist() == [False, True, False, True]


def inputs_of(X, y, splits):
    seen = []

    def function(X_train, y_train, X_test):
        seen.extend([X_train, X_test])
        return np.zeros(len(X_test))

    ft.evaluate(function, X, y, resampling=splits, task="regression")
    return seen


def test_columns_and_fillings_come_from_the_training_rows():
    X = to_features({"kind": ["a", "b", "a", "c", "b"], "x": [1, 3, np.nan, np.nan, 100]})
    train, test = inputs_of(X, np.arange(5.0), [([0, 1, 2], [3, 4])])
    #                         b  x  a  x is missing
    assert train.tolist() == [[0, 1, 1, 0], [1, 3, 0, 0], [0, 2, 1, 1]]
    assert test.tolist() == [[0, 2, 0, 1], [1, 100, 0, 0]]


def test_thousands_of_levels_make_a_bounded_table():
    X = to_features({"shop": [f"s{row % 2000}" for row in range(6000)]})
    train, _ = inputs_of(X, np.arange(6000.0), [(np.arange(5000), np.arange(5000, 6000))])
    assert train.shape == (5000, 255)


def test_a_value_that_is_missing_only_in_the_test_rows_is_filled():
    X = np.arange(300.0)[:, None]
    y, X[250] = X[:, 0].copy(), np.nan
    result = ft.evaluate(LinearRegression(), X, y, resampling=ONE_SPLIT)
    assert result.predictions["predicted"][50] == pytest.approx(99.5)


def test_what_reads_a_frame_itself_gets_the_frame(mixed, tmp_path):
    X, y = mixed
    assert inputs_of(X, np.arange(300.0), ONE_SPLIT)[1].equals(X[200:])

    class ByName(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X[["kind"]] == "k1", y)

        def predict(self, X):
            return super().predict(X[["kind"]] == "k1")

    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    pipeline = make_pipeline(encoder, LogisticRegression())
    for estimator in (ByName(), pipeline):
        model = ft.evaluate(estimator, X, y, resampling=ONE_SPLIT, refit=True).model
        assert type(model) is type(estimator)
    read = as_read(X, tmp_path)
    assert ft.evaluate(pipeline, read, y, resampling=ONE_SPLIT).score() >= 0.99
    assert ft.score(model, read, y).score() >= 0.99


def test_an_unknown_estimator_that_refuses_a_frame_gets_numbers(mixed):
    class Own(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X, y)

    assert ft.evaluate(Own(), *mixed, resampling=ONE_SPLIT).score() >= 0.99


def test_numbers_stay_as_they_are_for_what_takes_them(mixed):
    X, y = mixed[0][["size [cm]"]], mixed[1]
    imputing = make_pipeline(SimpleImputer(), LogisticRegression())
    for estimator, table in ((imputing, X), (LogisticRegression(), X.fillna(0))):
        model = ft.evaluate(estimator, table, y, resampling=ONE_SPLIT, refit=True).model
        assert type(model) is type(estimator)


def test_every_algorithm_with_probabilities_decides_by_cost(table):
    algorithms = {
        "linear": LogisticRegression(),
        "told": ft.DecisionTreeClassifier(max_depth=2, costs=COSTS),
        "untold": ft.DecisionTreeClassifier(max_depth=2),
        "forest": ft.RandomForestClassifier(n_estimators=5, min_samples_leaf=9, random_state=0),
    }
    run = ft.compare(algorithms, *table, costs=COSTS, resampling=ft.KFold(3), refit=True)
    for name in algorithms:
        is_flagged = run[name].predictions["predicted"] == "yes"
        assert is_flagged.tolist() == (run[name].probabilities[:, 1] > 1 / 6 + 1e-12).tolist()
    np.testing.assert_equal(run["told"].predictions, run["untold"].predictions)
    assert algorithms["untold"].costs is None
    assert set(run["zero_rule"].predictions["predicted"]) == {"no"}
    model = run["linear"].model
    assert (
        (model.predict(table[0]) == "yes") == (model.predict_proba(table[0])[:, 1] > 1 / 6)
    ).all()


@pytest.mark.parametrize(
    "estimator", [RidgeClassifier(), FixedThresholdClassifier(LogisticRegression(), threshold=0.9)]
)
def test_without_probabilities_or_with_its_own_threshold_it_decides_as_ever(estimator, table):
    plain = ft.evaluate(estimator, *table, resampling=ft.KFold(2))
    costed = ft.evaluate(estimator, *table, resampling=ft.KFold(2), costs=COSTS)
    np.testing.assert_equal(costed.predictions, plain.predictions)


@pytest.mark.parametrize(("positive", "other"), [("a", "b"), ("b", "a")])
def test_a_probability_at_the_threshold_is_not_positive(positive, other):
    class Quarter:
        def fit(self, X, y):
            pass

        predict = fit

        def predict_proba(self, X):
            return np.tile([0.25, 0.75] if positive == "a" else [0.75, 0.25], (len(X), 1))

    X, y, costs = np.zeros((20, 1)), ["a", "b"] * 10, {(positive, other): 3}
    result = ft.evaluate(Quarter(), X, y, costs=costs, positive=positive)
    assert set(result.predictions["predicted"]) == {other}


def test_an_estimator_that_takes_only_class_indexes_gets_them(table):
    class XGBClassifier(LogisticRegression):
        def fit(self, X, y):
            assert set(y) == {0, 1}
            return super().fit(X, y)

    run = ft.compare({"a": XGBClassifier(), "b": LogisticRegression()}, *table)
    np.testing.assert_equal(run["a"].predictions, run["b"].predictions)
    np.testing.assert_equal(run["a"].probabilities, run["b"].probabilities)


@pytest.mark.parametrize("metric", ["f1", "recall"])
def test_beside_a_tuned_threshold_others_get_one_too(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + 1.5 * rng.normal(size=3000) > 2.5
    algorithms = {"tree": ft.DecisionTreeClassifier(prune="auto"), "logistic": LogisticRegression()}
    keywords = {"metrics": list({metric: 0, "f1": 0}), "resampling": ft.KFold(5), "refit": True}
    run = ft.compare(algorithms, X, y, **keywords)
    alone = ft.evaluate(LogisticRegression(), X, y, **keywords)
    assert run["logistic"].score("f1") > alone.score("f1") + 0.1
    assert "better" not in run.verdict("tree", "logistic", "f1")
    assert run["logistic"].model.predict(X).mean() > 3 * alone.model.predict(X).mean()
