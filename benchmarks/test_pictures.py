"""A scatter of many rows, against matplotlib drawing one mark for each."""

from functools import partial

import numpy as np

import fasttree as ft
from fasttree.plot.canvas import render


def test_scatter(race, quick):
    rng, n_rows = np.random.default_rng(0), 50_000 if quick else 1_000_000
    y = rng.integers(0, 3, n_rows)
    X = rng.normal(size=(n_rows, 2)) + y[:, None]

    def each_mark(ax):
        for label in range(3):
            ax.scatter(*X[y == label].T, s=6, linewidths=0)

    race(
        "scatter to PNG",
        f"{n_rows:,} rows",
        partial(render, partial(ft.plot.scatter, X, y)),
        partial(render, each_mark),
        peer_name="matplotlib",
        target="1",
    )
