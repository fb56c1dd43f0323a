import pickle
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, BaggingRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree as ft
from fasttree.harness.execution.algorithms import is_native

with pytest.warns(UserWarning, match="does not inherit from"):
    each_check = parametrize_with_checks(
        [
            ft.DecisionTreeClassifier(),
            ft.DecisionTreeRegressor(),
            ft.ZeroRuleClassifier(),
            ft.ZeroRuleRegressor(),
        ]
    )


@each_check
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline(penguins):
    X, y = penguins
    pipeline = make_pipeline(StandardScaler(), ft.DecisionTreeClassifier())
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__max_depth": [1, 4]}, cv=3)
    search.fit(X.select_dtypes("float"), y)
    assert search.best_estimator_[-1].max_depth == 4
    assert search.best_score_ > 0.9
    assert "DecisionTreeClassifier" in search._repr_html_()


def test_a_frame_and_a_table_that_was_read_go_through_scikit_learn_alike(penguins):
    table = ft.read_table(Path(__file__).parents[2] / "examples/penguins.csv", target="species")
    results = []
    for X, y in penguins, (table.X, table.y):
        model = ft.DecisionTreeClassifier(max_depth=3)
        scores = cross_val_score(model, X, y, cv=3, scoring="neg_log_loss")
        train, test, y_train, y_test = train_test_split(X, y, random_state=0)
        shuffled = permutation_importance(model.fit(train, y_train), test, y_test, random_state=0)
        assert set(shuffled.importances_mean[model.feature_importances_ == 0]) == {0}
        assert shuffled.importances_mean.max() > 0.2
        results.append(scores)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_ensembles_of_classifiers(penguins, ensemble):
    X, y = penguins[0].select_dtypes("float"), penguins[1]
    X = X.fillna(0) if ensemble is AdaBoostClassifier else X
    model = ensemble(ft.DecisionTreeClassifier(max_depth=2), n_estimators=5, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.93


def test_bagged_regressors(penguins):
    X = penguins[0].select_dtypes("float").dropna()
    y = X.pop("body_mass_g")
    model = BaggingRegressor(ft.DecisionTreeRegressor(max_depth=4), n_estimators=3, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.8


def test_routed_weights_reach_fit_and_score():
    X, y, params = np.zeros((4, 1)), [0, 1, 0, 1], {"sample_weight": np.array([1, 9, 1, 9])}
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(ft.ZeroRuleClassifier(), X, y, cv=2, params=params)
    assert scores.tolist() == [0.9, 0.9]


def test_requests_survive_cloning_and_route_groups(monkeypatch):
    seen, fit = [], ft.DecisionTreeClassifier.fit
    monkeypatch.setattr(
        ft.DecisionTreeClassifier, "fit", lambda *a, **k: seen.append(sorted(k)) or fit(*a, **k)
    )
    X, y, groups = np.arange(16.0)[:, None], np.arange(16) % 2, np.arange(16) // 4
    params = {"groups": groups, "sample_weight": np.ones(16)}
    model = ft.DecisionTreeClassifier(prune="cv")
    with sklearn.config_context(enable_metadata_routing=True):
        cross_val_score(model, X, y, cv=GroupKFold(2), params=params)
        model.set_fit_request(groups=True, sample_weight=False)
        cross_val_score(pickle.loads(pickle.dumps(model)), X, y, cv=GroupKFold(2), params=params)
    assert seen == [["sample_weight"]] * 2 + [["groups"]] * 2
    with pytest.raises(TypeError, match="takes no 'colour'"):
        model.set_fit_request(colour=True)


@pytest.mark.parametrize(
    "kind", [ft.DecisionTreeClassifier, ft.DecisionTreeRegressor, ft.ZeroRuleClassifier]
)
def test_the_protocol_is_not_used_where_it_would_skip_an_override(kind):
    class Renamed(kind):
        pass

    class Overriding(kind):
        def predict(self, X):
            return super().predict(X)

    class Consistent(Overriding):
        def predict_rows(self, *arguments):
            return super().predict_rows(*arguments)

    assert [is_native(each()) for each in (kind, Renamed, Overriding, Consistent, dict)] == [
        *(True, True, False, True, False)
    ]
