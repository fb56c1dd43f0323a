"""With very many classes, time, memory and the model file grow with the rows and no faster."""

import time
import tracemalloc

import numpy as np
import pytest

import fasttree as ft


@pytest.mark.parametrize(("n_rows", "n_classes"), [(20_000, 400), (200_000, 4_000)])
def test_many_classes(figure, quick, n_rows, n_classes, tmp_path):
    n_rows, n_classes = (n_rows // 10, n_classes // 10) if quick else (n_rows, n_classes)
    rng, path = np.random.default_rng(0), tmp_path / "model.json"
    X = rng.normal(size=(n_rows, 5))
    codes = (X[:, 0] + rng.normal(size=n_rows) / 100).argsort().argsort() * n_classes // n_rows
    y = np.char.add("code ", codes.astype(str))
    tracemalloc.start()
    start = time.perf_counter()
    model = ft.DecisionTreeClassifier(n_jobs=1).fit(X, y)
    ft.save_model(model, path)
    assert ft.load_model(path).score(X, y) == 1
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figure(
        "Fit, save, load and predict with text codes",
        f"{n_rows:,} rows, {n_classes:,} classes",
        f"{seconds:.2f} s, {peak / 1e6:.0f} MB of arrays, file {path.stat().st_size / 1e6:.1f} MB",
    )
