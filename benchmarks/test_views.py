"""Views whose time must follow what they show, and not the size of the model."""

from functools import partial

import numpy as np

import fasttree as ft


def test_explain_one_row(race, quick):
    def explanation(n_leaves):
        rng = np.random.default_rng(0)
        X = rng.random((n_leaves, 5))
        model = ft.DecisionTreeRegressor().fit(X, X.sum(axis=1))
        return partial(ft.explain, model, X[:1])

    n_leaves = 20_000 if quick else 200_000
    race(
        "explain one row",
        f"{n_leaves:,} leaves",
        explanation(n_leaves),
        explanation(n_leaves // 10),
        peer_name="a tenth of the leaves",
        target="0.5",
    )


def test_report_of_many_classes(race, quick, tmp_path):
    def report(n_classes):
        y = np.arange(10 * n_classes) // 10
        X = np.column_stack([y + np.random.default_rng(0).normal(size=len(y)), y % 7])
        result = ft.evaluate(ft.DecisionTreeClassifier(), X, y, resampling=ft.KFold(2), refit=True)
        return partial(ft.report.write_report, tmp_path / "report.html", result, X=X)

    race(
        "write the report",
        f"{(n_classes := 2_100 if quick else 3_000):,} classes",
        report(n_classes),
        report(n_classes // 10),
        peer_name="a tenth of the classes",
        target="0.5",
    )
