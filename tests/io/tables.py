"""One ordinary table, and ways of saving it."""

import csv
import io
import random
from datetime import date, timedelta

import numpy as np

NAMES = ["day", "town", "income", "count", "remark", "label"]
_random = random.Random(1)
ROWS = [
    [
        date(2024, 1, 1) + timedelta(_random.randrange(360)),
        _random.choice(["Zürich", "New York", "Köln", "#1"]),
        round(_random.uniform(-2000, 9000), 2),
        _random.randrange(3000),
        _random.choice(["a b", "F", 'd, "e"']),
        _random.choice(["yes", "no"]),
    ]
    for _ in range(60)
]


def saved(*, header=True, day=str, number=str, text=str, delimiter=",", **dialect):
    spell = [day, text, number, number, text, text]
    rows = [[how(cell) for how, cell in zip(spell, row, strict=True)] for row in ROWS]
    stream = io.StringIO()
    dialect.setdefault("lineterminator", "\n")
    csv.writer(stream, delimiter=delimiter, **dialect).writerows([NAMES] * header + rows)
    return stream.getvalue()


def with_line(text, index, line):
    lines = text.splitlines()
    lines.insert(index, line)
    return "\n".join(lines) + "\n"


def values(X):
    """Each column as levels (None for a missing value) or numbers."""
    return [
        [column.levels[int(code)] if code >= 0 else None for code in X.column(j)]
        if column.kind == "categorical"
        else X.column(j).tolist()
        for j, column in enumerate(X.columns)
    ]


def assert_is_the_table(table):
    *expected, labels = map(list, zip(*ROWS, strict=True))
    expected[0] = np.array(expected[0], "datetime64[us]").astype(float).tolist()
    kinds = [column.kind for column in table.X.columns]
    assert kinds == ["date", "categorical", "numeric", "numeric", "categorical"]
    assert values(table.X) == expected
    assert table.y.tolist() == labels
