"""A table with text and missing values, against the same table filled and coded as numbers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import fasttree as ft
from fasttree.schema.containers import read_vector

READERS = {"pandas": pd.read_parquet, "polars": pl.read_parquet, "Arrow": pq.read_table}


def as_numbers(column):
    if pd.api.types.is_numeric_dtype(column):
        return column.fillna(column.median())
    return pd.Series(pd.factorize(column, sort=True)[0])


@pytest.mark.parametrize("library", READERS)
@pytest.mark.parametrize("name", ["nycflights", "well_logs"])
def test_fit(race, data_dir, quick, name, library):
    path, rows = data_dir / "large" / f"{name}.parquet", slice(50_000 if quick else None)
    coded = pd.read_parquet(path)[rows].apply(as_numbers)
    *features, target = coded.columns
    matrix, codes = np.ascontiguousarray(coded[features], np.float32), coded[target].to_numpy()
    frame = READERS[library](path)[rows]
    X = frame.select(features) if library == "Arrow" else frame[features]
    model = ft.DecisionTreeClassifier(max_depth=10, n_jobs=1)
    race(
        "fit a frame as it is, depth 10",
        f"{name}, {library}",
        lambda: model.fit(X, frame[target]),
        lambda: model.fit(matrix, codes),
        peer_name="filled and coded as float32",
        target="0.67",
    )


FACTORIZERS = {
    "pandas": lambda texts: texts.factorize(),
    "polars": lambda texts: texts.cast(pl.Categorical).to_physical(),
    "Arrow": lambda texts: texts.dictionary_encode(),
}


@pytest.mark.parametrize("library", READERS)
def test_coding_text(race, data_dir, library):
    """Our own hash table is kept only for as long as it beats the library's."""
    texts = READERS[library](data_dir / "large" / "nycflights.parquet")["dest"]
    race(
        "Code a column of text",
        f"nycflights' dest, {library}",
        lambda: read_vector(texts, "dest"),
        lambda: FACTORIZERS[library](texts),
        peer_name=library,
        target="1",
    )
