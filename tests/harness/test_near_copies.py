import numpy as np

import fasttree as ft


def test_exact_copies_do_not_cut_a_cluster_of_near_copies_apart():
    rng = np.random.default_rng(0)
    visits = rng.normal(size=(40, 4)).repeat(2, axis=0) + rng.normal(0, 1e-3, (80, 4))
    labels, order = rng.integers(0, 2, 40).repeat(24), rng.permutation(960)
    X = visits.repeat(12, axis=0)
    result = ft.evaluate(ft.DecisionTreeClassifier(), X[order], labels[order])
    assert result.score() < 0.8
    assert not result.beats_baseline
