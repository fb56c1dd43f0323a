"""The compiled parsers give Python's own values, or leave the cell alone."""

import datetime as dt
import re

import numpy as np
import pytest

from fasttree._core.data.plain_text import Found, parse_dates, parse_numbers
from fasttree.schema.levels import microseconds
from fasttree.schema.texts import Texts

pytestmark = pytest.mark.fuzz

NUMBER = re.compile(r" *[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)? *")


def parsed(kernel, cells):
    texts, out = Texts.of(cells), np.empty(len(cells))
    return out, kernel(texts.data, texts.offsets, out)


def test_numbers_are_rounded_as_python_rounds_them():
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=20_000) * 10.0 ** rng.integers(-25, 25, 20_000)).tolist()
    cells = [form.format(n) for n in numbers for form in ("{}", "{:.5f}", "{:.17e}", "{:.21f}")]
    ties = [2**53 + 2 * n + 1 for n in range(50)]  # each halfway between two floats
    cells += [f"{tie}{tail}" for tie in ties for tail in ("", ".0", ".01", "0e-1")]
    cells += ["1e400", "1e-400", "-0", "0." + "0" * 30 + "1", "1e" + "9" * 30, "0" * 40]
    expected = np.array(list(map(float, cells)))
    np.testing.assert_array_equal(parsed(parse_numbers, cells)[0].view("u8"), expected.view("u8"))


def test_only_plain_numbers_are_read():
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("0019.,eE+- _x"), n)) for n in rng.integers(0, 6, 5000)]
    expected = [float(c.replace(",", ".")) if NUMBER.fullmatch(c) else np.nan for c in cells]
    np.testing.assert_array_equal(parsed(parse_numbers, cells)[0], expected)


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("1.234", Found.POINT),
        ("0.234", Found.POINT | Found.NOT_THOUSANDS),
        ("1234,567", Found.COMMA | Found.NOT_THOUSANDS),
        ("07", Found.LEADING_ZERO),
        ("1_0", Found.OTHER_TEXT),
        (" ", 0),
    ],
)
def test_what_is_found(cell, found):
    assert parsed(parse_numbers, [cell])[1] == found


def test_dates():
    offsets = np.random.default_rng(0).integers(0, 9998 * 365 * 864 * 10**8, 1000).tolist()
    moments = [dt.datetime.min + dt.timedelta(microseconds=n) for n in offsets]
    cells = [m.isoformat(sep)[:n] for m in moments for sep in " T" for n in (10, 16, 19, 22, 26)]
    cells += ["2024-02-29", "2000-02-29T00:00:00Z"]
    expected = [microseconds(dt.datetime.fromisoformat(cell)) for cell in cells]
    np.testing.assert_array_equal(parsed(parse_dates, cells)[0], expected)
    others = ["1900-02-29", "2024-13-01", "2024-01-01 24:00", "2024-01-01 10:00+02", "0000-01-01"]
    assert np.isnan(parsed(parse_dates, [*others, "2024/01/01", ""])[0]).all()
