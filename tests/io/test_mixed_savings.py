"""Random tables, saved with several habits at once, give the right cells or name a flag."""

import csv
import io
import random

import numpy as np
import pytest

from fasttree.io import read_batches, read_table
from tests.io.tables import values

CELLS = {
    "float": lambda rng: round(rng.uniform(-9, 99), 2),
    "count": lambda rng: rng.randrange(2, 9),
    "word": lambda rng: rng.choice(["red", "dark blue", "Köln"]),
    "marks": lambda rng: rng.choice(["a, b", "it's", "x;y", "k"]),
    "sparse": lambda rng: round(rng.random(), 2) if rng.random() < 0.7 else None,
}


def random_saving(rng):
    """The rows, the file's bytes, and the flags that describe the file."""
    kinds = [*rng.choices(list(CELLS), k=rng.choice([1, 2, 4])), rng.choice(list(CELLS)[:3])]
    rows = [[CELLS[kind](rng) for kind in kinds] for _ in range(rng.choice([12, 40]))]
    flags = {
        "sep": rng.choice(",;\t|"),
        "header": rng.random() < 0.6,
        "decimal": rng.choice("..,"),
        "skip": int(rng.random() < 0.25),
        "encoding": rng.choice(["utf-8", "utf-8", "utf-8-sig", "cp1252"]),
    }
    marker, padding = rng.choice(["", "NA", "?"]), rng.choice(["", "", " "])
    last = [""] * (rng.random() < 0.2)

    def spell(cell):
        return marker if cell is None else padding + str(cell).replace(".", flags["decimal"])

    names = [f"col {letter}" for letter in "abcde"[: len(kinds)]]
    lines = [[*map(spell, row), *last] for row in [names] * flags["header"] + rows]
    lines[5:5] = [[]] * rng.randrange(2)
    lines[:0] = [["My report"] + [""] * rng.choice([0, len(lines[0]) - 1])] * flags["skip"]
    text = io.StringIO()
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=flags["sep"], quoting=quoting, lineterminator=end).writerows(lines)
    return rows, text.getvalue().encode(flags["encoding"]), flags


def read_as_advised(path, flags):
    given = {}
    while True:
        try:
            return read_table(path, **given), given
        except ValueError as error:
            named = {flag: value for flag, value in flags.items() if f"--{flag}" in str(error)}
            if named.keys() <= given.keys():
                raise
            given |= named


@pytest.mark.parametrize("seed", range(80))
def test_training_and_prediction_see_the_cells_that_were_saved(write, seed):
    rows, content, flags = random_saving(random.Random(seed))
    path = write(content)
    table, given = read_as_advised(path, flags)
    columns = [*values(table.X), table.y.tolist()]
    assert [[c if c == c else None for c in row] for row in zip(*columns, strict=True)] == rows
    [batch] = read_batches(path, table, **given)
    np.testing.assert_array_equal(np.asarray(batch.X, float), np.asarray(table.X, float))
