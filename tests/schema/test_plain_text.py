"""The compiled parser gives Python's own values, or leaves the cell alone."""

import re

import numpy as np
import pytest

from fasttree._core.data.plain_text import Found, parse_numbers, split_lines
from fasttree.schema.arrow import from_buffers, from_texts, text_buffers

pytestmark = pytest.mark.fuzz

NUMBER = re.compile(r" *[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)? *")


def parsed(cells):
    out = np.empty(len(cells))
    return out, parse_numbers(*text_buffers(from_texts(cells)), out)


def test_numbers_are_rounded_as_python_rounds_them():
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=20_000) * 10.0 ** rng.integers(-25, 25, 20_000)).tolist()
    cells = [form.format(n) for n in numbers for form in ("{}", "{:.5f}", "{:.17e}", "{:.21f}")]
    cells += [f"{n:.{at % 15}f}" for at, n in enumerate(rng.normal(size=20_000) ** 7)]
    ties = [2**53 + 2 * n + 1 for n in range(50)]  # each halfway between two floats
    cells += [f"{tie}{tail}" for tie in ties for tail in ("", ".0", ".01", "0e-1")]
    cells += ["1e400", "1e-400", "-0", "0." + "0" * 30 + "1", "1e" + "9" * 30, "0" * 40]
    expected = np.array(list(map(float, cells)))
    np.testing.assert_array_equal(parsed(cells)[0].view("u8"), expected.view("u8"))


def test_only_plain_numbers_are_read():
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("0019.,eE+- _x"), n)) for n in rng.integers(0, 6, 5000)]
    expected = [float(c.replace(",", ".")) if NUMBER.fullmatch(c) else np.nan for c in cells]
    np.testing.assert_array_equal(parsed(cells)[0], expected)


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("1.234", Found.POINT),
        ("0.234", Found.POINT | Found.NOT_THOUSANDS),
        ("1234,567", Found.COMMA | Found.NOT_THOUSANDS),
        ("-12.5", Found.POINT | Found.NOT_THOUSANDS),
        ("1.2345678x9", Found.OTHER_TEXT),
        ("1.x23456789", Found.OTHER_TEXT),
        ("07", Found.LEADING_ZERO),
        ("1_0", Found.OTHER_TEXT),
        (" ", 0),
    ],
)
def test_what_is_found(cell, found):
    assert parsed([cell])[1] == found
    assert parsed(["1" * 20, cell])[1] == found  # away from the start, where words can be read


@pytest.mark.parametrize(("n_rows", "width"), [(1, 1), (1, 70), (256, 2), (257, 3), (700, 9)])
def test_lines_are_split_as_python_splits_them(n_rows, width):
    rng = np.random.default_rng(0)
    lengths = rng.choice([0, 0, 1, 7, 16, 17, 130], (n_rows, width))
    rows = [["".join(rng.choice(list("a1 ,é"), n)) for n in row] for row in lengths]
    lines = "".join(";".join(row) + "\n" for row in rows).encode()
    columns = rng.permutation(width)[: width // 2 + 1].tolist()
    data, offsets = split_lines(lines, ord(";"), n_rows, width, columns)
    found = [from_buffers(data, one).to_pylist() for one in offsets]
    assert found == [[row[column] for row in rows] for column in columns]


@pytest.mark.parametrize(
    "lines", [b"", b"a,b", b"a,b\nc", b"a,b\n\n", b"a\nb,c,d\n", b"a,b,c\nd\n", b"," * 999 + b"\n"]
)
def test_lines_of_another_width_are_not_split(lines):
    assert split_lines(lines, ord(","), lines.count(b"\n"), 2, [0]) is None
