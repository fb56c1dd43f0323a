"""Tables of noise whose rows are not independent, for the tests and the benchmarks."""

import numpy as np
import pandas as pd


def visits(rng, n_patients, n_visits, name="patient_id", label=int):
    """Random labels, and measurements that hardly change between one patient's visits."""
    patient = rng.permutation(np.repeat(np.arange(n_patients), n_visits))
    cells = rng.normal(size=(n_patients, 3))[patient] + rng.normal(0, 0.05, (len(patient), 3))
    X = pd.DataFrame(cells, columns=list("abc")).assign(**{name: list(map(label, patient))})
    return X, (rng.random(n_patients) < 0.45)[patient]


def copies(rng, n_distinct, n_rows):
    rows = rng.permutation(np.r_[:n_distinct, rng.integers(n_distinct, size=n_rows - n_distinct)])
    return rng.normal(size=(n_distinct, 4))[rows], (rng.random(n_distinct) < 0.5)[rows]


def series(rng, n_rows, memory=1.0, n_columns=1):
    """Each value is `memory` times the one before it, plus noise. With 1 it is a random walk."""
    from scipy.signal import lfilter

    return lfilter([1], [1, -memory], rng.normal(size=(n_rows, n_columns)), axis=0)


def slow_noise(rng, n_rows, memory=1.0, as_classes=False):
    """Three slow columns, and a slow target that has nothing to do with them."""
    y = series(rng, n_rows, memory)[:, 0]
    return series(rng, n_rows, memory, 3), y > np.median(y) if as_classes else y


def dated(X, rows_a_day=1):
    days = np.datetime64("2020-01-01") + np.arange(len(X)) // rows_a_day
    return pd.DataFrame(X).add_prefix("x").assign(day=days)
