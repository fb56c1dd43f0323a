"""What pyarrow parses is checked, and lines are counted, wherever a file is cut into blocks."""

import csv
import datetime as dt
import io

import numpy as np
import pytest

from fasttree.io import delimited, estimate_memory, read_batches, read_table
from fasttree.io.like import Schema
from fasttree.schema.columns import Column
from fasttree.schema.levels import microseconds


@pytest.fixture(params=[1, 50, 2**22])
def cells_of(request, write, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", request.param)

    def cells_of(content, **options):
        batches = read_batches(write(content), Schema([Column("n")]), keep="x", **options)
        return [cell for batch in batches for cell in batch.kept["x"].to_pylist()]

    return cells_of


@pytest.mark.fuzz
@pytest.mark.parametrize("sep", [",", "\t", "¦"])
@pytest.mark.parametrize("escape", [None, "\\"])
def test_any_text_comes_back(cells_of, sep, escape):
    rng, stream = np.random.default_rng(0), io.StringIO()
    cells = ["".join(rng.choice(list('a,"\n\t¦\\ #'), n)) for n in rng.integers(0, 6, 300)]
    dialect = {"escapechar": escape, "doublequote": not escape, "quoting": csv.QUOTE_NONNUMERIC}
    csv.writer(stream, delimiter=sep, **dialect).writerows([("n", "x"), *enumerate(cells)])
    assert cells_of(stream.getvalue(), sep=sep, escape=escape or '"') == cells


@pytest.mark.parametrize(
    ("written", "cell"),
    [(' "a,b"', "a,b"), ('"a\nb"  ', "a\nb"), ('5 ft 10"', '5 ft 10"'), ('a "b" c', 'a "b" c')],
)
def test_spaces_around_quotes_and_quotes_inside_a_cell(cells_of, written, cell):
    assert cells_of("n,x,z\n" + f"1,{written},2\n" * 9) == [cell] * 9


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('2,"b', "has a quote that does not enclose a cell"),
        ('2,"b"c', "has a quote that does not enclose a cell"),
        ('2,"b\n3,"c"', "has a quote that does not enclose a cell"),
        ("2,b,c", "has more cells"),
        ("2", "has fewer cells"),
    ],
)
@pytest.mark.parametrize("sep", [",", " ", "¦"])
def test_a_refusal_counts_the_lines_in_cells(cells_of, line, complaint, sep):
    content = "n,x\n" + '1,"a\nb"\n\n# a remark\n' * 100 + line + "\n4,d" * 5
    with pytest.raises(ValueError, match=f"line 402, '2.*', {complaint}"):
        cells_of(content.replace(",", sep), sep=sep.strip() or "whitespace")


def test_a_quote_left_open_does_not_fill_the_memory(cells_of, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 100)
    with pytest.raises(ValueError, match=r"line 402, .* has a quote"):
        cells_of("n,x\n" + "1,a\n" * 400 + '2,"b\n' + "3,c\n" * 400)


def test_a_cell_of_several_megabytes(cells_of):
    cells = ["a"] * 400 + ["b" * 5_000_000, "c"]
    assert cells_of("n,x\n" + "".join(f"1,{cell}\n" for cell in cells)) == cells


@pytest.mark.parametrize("zone", ["", "Z", "+02:00"])
def test_iso_dates_are_read_as_python_reads_them(write, zone):
    offsets = np.random.default_rng(0).integers(864 * 10**8, 9998 * 365 * 864 * 10**8, 300)
    moments = [dt.datetime.min + dt.timedelta(microseconds=n) for n in offsets.tolist()]
    lengths = [16, 19, 22, 26] + [10] * (not zone)
    cells = [m.isoformat(sep)[:n] + zone for m in moments for sep in " T" for n in lengths]
    content = "x,y\n" + "".join(f"{cell},1\n" for cell in ["NA", "", *cells])
    expected = [microseconds(dt.datetime.fromisoformat(cell)) for cell in cells]
    np.testing.assert_array_equal(read_table(write(content)).X.column(0), [np.nan] * 2 + expected)


@pytest.mark.parametrize("cell", ["1900-02-29", "2024-13-01", "2024-01-01 24:00", "0000-01-01"])
def test_an_impossible_date_is_named(write, cell):
    days = [f"2024-01-{day:02}" for day in range(1, 30)]
    with pytest.raises(ValueError, match=f"line 31: '{cell}' does not read as a date"):
        read_table(write("x,y\n" + "".join(f"{day},1\n" for day in [*days, cell])))


@pytest.mark.parametrize("hour", ["2024-01-31T09", "2024-01-31 09+02:00"])
def test_a_day_with_a_bare_hour_is_text(read, hour):
    assert read(f"x,n,y\n{hour},1,a\n{hour},2,b\n").X.columns[0].levels == (hour,)


@pytest.mark.parametrize("block_bytes", [1, 2**22])
@pytest.mark.parametrize(
    ("last", "n_bytes"),
    [
        *(("-128", 1), ("128", 2), ("-32768", 2), ("32768", 8)),
        *(("0.5", 8), ("1e-3", 8), ("", 8), ("inf", 8)),
    ],
)
def test_small_whole_numbers_take_few_bytes(read, monkeypatch, block_bytes, last, n_bytes):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    cells = ["127", "0", "-3"] * 5 + [last]
    lines = [f"{cell},{row % 3},{row % 4},{row % 7}\n" for row, cell in enumerate(cells)]
    table = read("x,w,e,y\n" + "".join(lines), set_aside="w", extra="e", task="regression")
    np.testing.assert_equal(table.X.column(0), [float(cell or "nan") for cell in cells])
    assert table.X.blocks[0].itemsize == n_bytes
    assert {each.itemsize for each in (table.y, table.set_aside["w"], table.extra["e"])} == {8}


def test_the_estimate_of_memory_allows_for_that(write):
    path = write("a,b,c,y\n" + "1,0,2.5,1\n0,17,3.5,0\n" * 500)
    assert estimate_memory(path) == pytest.approx(1000 * (1 + 1 + 8 + 1), rel=0.01)
