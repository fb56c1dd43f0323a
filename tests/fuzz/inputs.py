"""Whatever an estimator is given, it refuses clearly or gives a sound model."""

import pickle

import numpy as np

import fasttree as ft
from tests.fuzz import tables
from tests.fuzz.verdicts import Refused, refusing


def draw_case(rng):
    model, n = tables.draw_model(rng), tables.draw_size(rng)
    columns = tables.draw_columns(rng, n)
    y = tables.draw_target(rng, n, hasattr(model, "predict_proba"))
    return model, columns, tables.as_table(rng, columns), y, tables.draw_weights(rng, n)


def try_case(seed):
    rng = np.random.default_rng(seed)
    model, columns, X, y, weights = draw_case(rng)
    before = [column.tobytes() for column in columns]
    try:
        with refusing(ValueError, TypeError):
            model.fit(X, y, weights)
    except Refused:
        assert not hasattr(model, "tree_")
        return "refused"
    with refusing():
        check_model(model, X, is_weighted=weights is not None)
    assert before == [column.tobytes() for column in columns]

    others = tables.draw_columns(rng, tables.draw_size(rng))
    try:
        with refusing(ValueError, TypeError):
            model.predict(tables.as_table(rng, tables.pick(rng, [columns, others])))
    except Refused:
        return "fitted, and refused another table"
    return "fitted, and predicted another table"


def check_model(model, X, is_weighted):
    tree, predicted = model.tree_, model.predict(X)
    again = pickle.loads(pickle.dumps(model))  # which checks each of the tree's arrays
    np.testing.assert_array_equal(again.predict(X), predicted)
    if isinstance(model, ft.ZeroRuleClassifier | ft.ZeroRuleRegressor):
        return
    assert np.isfinite(model.feature_importances_).all()
    assert is_weighted or not ft.drift(again, X).drifted
    if not (is_weighted or getattr(model, "class_weight", None)):
        counts = np.bincount(model.apply(X), minlength=tree.node_count)
        np.testing.assert_array_equal(counts, tree.n_node_samples * (tree.children_left == -1))
