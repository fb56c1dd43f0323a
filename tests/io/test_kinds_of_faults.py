"""Rows that are not data, and columns of two kinds: each is read rightly, or refused."""

import datetime

import numpy as np
import pytest

from fasttree.io import read_batches, read_table
from fasttree.io.like import Schema
from tests.io.tables import assert_is_the_table, saved, values

GROUPS = {"North": 12, "South": 1, "East": 9, "West": 14}
_random = np.random.default_rng(0)
SALES = {name: _random.integers(1, 500, (count, 2)) for name, count in GROUPS.items()}
ALL_SALES = np.concatenate(list(SALES.values()))
AMOUNTS = _random.uniform(1, 80, 100).round(1).tolist()


def with_column(cells):
    return "x;y\n" + "".join(f"{cell};{'ab'[at % 2]}\n" for at, cell in enumerate(cells))


def with_target(cells):
    return "x,y\n" + "".join(f"{at % 3},{cell}\n" for at, cell in enumerate(cells))


def report(label, grand, number="{}", above=False):
    def line(name, cells):
        return ";".join([name, *map(number.format, cells)])

    lines = []
    for name, rows in SALES.items():
        lines += [line(name, row) for row in rows]
        lines += [] if label is None else [line(label.format(name), rows.sum(axis=0))]
    lines += [line(grand, ALL_SALES.sum(axis=0))]
    return "\n".join(["region;units;sales", *(lines[::-1] if above else lines)])


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("number", ["{}", "${:,}.00", "{},00 €"])
@pytest.mark.parametrize(
    ("label", "grand"),
    [("{} Total", "Grand Total"), ("Subtotal", "TOTAL:"), (None, "Sum"), (None, "Alle")],
)
def test_totals_are_left_out(read, label, grand, number, above):
    table = read(report(label, grand, number, above))
    assert table.y.tolist() == ALL_SALES[:: -1 if above else 1, 1].tolist()


@pytest.mark.parametrize("label", ["", "Razem {}"])
def test_subtotals_need_no_known_word(read, label):
    lines = [line for line in report(label, "").splitlines() if not line.startswith("South")]
    del lines[14], lines[-1]  # the totals of the South, and of all
    assert len(read("\n".join(lines)).y) == 35


def test_a_total_under_dates(read, tmp_path):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(len(ALL_SALES))]
    lines = [f"{day},${sold}" for day, sold in zip(days, ALL_SALES[:, 0], strict=True)]
    table = read("\n".join(["day,sold", *lines, f"Total,${ALL_SALES[:, 0].sum()}"]))
    assert (table.X.columns[0].kind, len(table.y)) == ("date", len(days))
    [batch] = read_batches(tmp_path / "table.csv", Schema(table.X.columns))
    assert batch.X.n_rows == len(days)


@pytest.mark.parametrize("labels", [["Average"], ["Total", "Mean"], ["Avg", "Total"]])
def test_averages_are_left_out(read, labels):
    lines = [f"{name},{a},{b}" for name, rows in SALES.items() for a, b in rows]
    for label in labels:
        a, b = (ALL_SALES.sum if label == "Total" else ALL_SALES.mean)(axis=0)
        lines.append(f"{label},{a:.2f},{b:.2f}")
    assert read("\n".join(["region,units,sales", *lines])).y.tolist() == ALL_SALES[:, 1].tolist()


def test_subtotals_under_their_groups_own_name(read):
    groups = {name: [*rows, rows.sum(axis=0)] for name, rows in SALES.items() if len(rows) > 1}
    lines = [f"{name},{a},{b}" for name, rows in groups.items() for a, b in rows]
    assert len(read("\n".join(["region,units,sales", *lines])).y) == 35


@pytest.mark.parametrize("rows", ["Total,3,1,0", "Average,1.5,0.5,1", "Total,50,1,0\nTotal,53,1,0"])
def test_a_level_that_is_called_a_total_stays(read, rows):
    content = f"firm,a,b,y\nShell,1,2,1\nBP,2,0,0\nEni,0,3,1\n{rows}"
    assert len(read(content).y) == content.count("\n")


def test_a_remark_beside_the_header_is_not_the_target(read):
    table = read("x,y,,see note\n" + "1.5,a,,\n2.5,b,,\n" * 9 + "3.5,a,,ask Bo\n")
    assert (table.target_name, len(table.y)) == ("y", 19)


@pytest.mark.parametrize("seed", range(2))
def test_rows_that_add_up_by_chance_stay(read, seed):
    random = np.random.default_rng(seed)
    kinds = random.choice(["Total loss", "partial", "minor", ""], 200)
    lines = [",".join([kind, *map(str, random.integers(0, 3, 4))]) for kind in kinds]
    assert len(read("\n".join(["claim,a,b,c,y", *lines])).y) == 200
    for cells in random.choice([-1, 1], (30, 99)), random.poisson(0.1, (30, 999)):
        assert len(read("\n".join(",".join(map(str, row)) for row in cells)).y) == 30


@pytest.mark.parametrize(
    "remarks",
    ["End,,,,,\n,of it,,,,\n,,signed,,,today\n", ",,,,,thanks\n", ",,by,me,,Bo\n,x,,,,\n"],
)
def test_remarks_below_are_left_out(read, remarks):
    assert_is_the_table(read(saved() + remarks))


def test_a_last_row_with_few_cells_stays(read):
    assert len(read(saved() + ",Köln,,,,no\n").y) == 61


@pytest.mark.parametrize(
    "log", ["_delta_log/00000000000000000010.json", "metadata/v1.metadata.json", ".hoodie/x"]
)
def test_a_log_that_cannot_be_followed_is_refused(write, tmp_path, log):
    write("x,y\n1.5,a\n", "data/a.csv")
    write("{}", log)
    with pytest.raises(ValueError, match="deleted rows"):
        read_table(tmp_path)


def test_two_digit_years_are_not_put_far_in_the_future(read):
    for flags in {}, {"date_format": "%d/%m/%y"}:
        with pytest.raises(ValueError, match=r"'13/01/68' has a two-digit year.*2068"):
            read(with_column(f"13/01/{year}" for year in range(45, 100)), **flags)
    late = with_column(f"13-Jan-{year}" for year in range(60, 69))
    with pytest.raises(ValueError, match="--date-format %d-%b-%y"):
        read(late)
    assert np.asarray(read(late, date_format="%d-%b-%y").X)[0, 0].year == 2060
    days = np.asarray(read(with_column(["13/01/99", "13/01/27"])).X)[:, 0]
    assert [day.year for day in days] == [1999, 2027]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1970-01-02", "0000-00-00"], [864e8, np.nan]),
        (["1970-01-02 00:00:00", "0000-00-00 00:00:00"], [864e8, np.nan]),
        (["1970-01-02T00:00:00Z", "0000-00-00T00:00:00Z"], [864e8, np.nan]),
        (["13/01/1970", "00/00/0000"], [12 * 864e8, np.nan]),
        (['="31"', '="2.5"', '=""'], [31, 2.5, np.nan]),
        (["33:40", "9:05.5", "1:02:03", "100:00:00"], [2020, 545.5, 3723, 360_000]),
        (["2.4", "2.40", *AMOUNTS], [2.4, 2.4, *AMOUNTS]),
        (["1", "1.0", "1.00", "2.5"] * 9, [1, 1, 1, 2.5] * 9),
    ],
)
def test_columns_of_values(read, cells, expected):
    np.testing.assert_array_equal(values(read(with_column(cells)).X)[0], expected)


@pytest.mark.parametrize(
    ("cells", "flags", "levels"),
    [
        (["2.4", "2.9"] * 900 + ["2.40"], {}, ("2.4", "2.40", "2.9")),
        (["New York", "New\u00a0York", "New  York", "A\u00a0B"], {}, ("A\u00a0B", "New York")),
        ([10**18, 10**18 + 1] * 3, {}, (str(10**18), str(10**18 + 1))),
        ([*range(1, 23), *"XYM"] * 5, {}, tuple(sorted(map(str, [*range(1, 23), *"XYM"])))),
        (["1", "1.0", "01", "2.0"], {"categorical": "x"}, ("01", "1", "2.0")),
    ],
)
def test_columns_of_levels(read, cells, flags, levels):
    assert read(with_column(cells), **flags).X.columns[0].levels == levels


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["79%", "35%", "96"], "line 4: 96 has no %"),
        (AMOUNTS + ["unknown", "-"] * 40, "'unknown' does not read as a number.*--missing"),
        ([f"2023-01-{n:02}" for n in range(1, 29)] + [f"{n}-02-23" for n in range(13, 29)], "date"),
        ([*AMOUNTS[:15], "signed"], "'signed' does not read as a number"),
        ([f"{amount} kg" for amount in AMOUNTS], "numbers with a unit"),
        (
            [f"2023-01-{n:02}" for n in range(1, 29)] + [45000] * 20,
            "'45000' does not read as a date",
        ),
    ],
)
def test_columns_of_two_kinds_are_refused(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(with_column(cells))


def test_parts_on_two_scales_are_refused(write, tmp_path):
    write(with_column(["79", "35"]), "a.csv")
    write(with_column(["96%", "12%"]), "b.csv")
    with pytest.raises(ValueError, match=r"a\.csv: 79 has no %"):
        read_table(tmp_path)


def test_a_shuffled_id_is_left_out(read):
    lines = [f"{number},{number % 3},a" for number in _random.permutation(30)]
    assert read("\n".join(["row_id,x,y", *lines])).feature_names == ["x"]


@pytest.mark.parametrize(
    ("marker", "count"), [(-200, 9), (-30, 2), (999.9, 3), (-9999, 1), (-999.25, 4)]
)
def test_a_marker_in_the_target_is_named(read, marker, count):
    content = with_target(AMOUNTS + [marker] * count)
    with pytest.raises(ValueError, match=f"add --missing {marker}, or --force"):
        read(content)
    assert read(content, missing=marker).y.tolist() == AMOUNTS
    assert read(content, force=True).y[-1] == marker


@pytest.mark.parametrize(
    "cells",
    [
        [0] * 50 + [1000 + amount for amount in AMOUNTS],
        AMOUNTS + [99] * 9,
        AMOUNTS + [500] * 9,
        [*range(10, 400, 3)] + [999] * 9,
        [*AMOUNTS, -5000],
        [*range(-1, 40)] * 3,
        [amount - 40 for amount in AMOUNTS] + [-100] * 9,
    ],
)
def test_floors_caps_and_outliers_are_values(read, cells):
    assert read(with_target(cells)).y.tolist() == cells


@pytest.mark.parametrize("cells", [range(-25, 55), range(0, 90_000, 700), [1, 2, 3] * 9])
def test_negative_nines_need_no_wide_gap(read, cells):
    content = with_target([*cells, -99, -99])
    with pytest.raises(ValueError, match="add --missing -99,"):
        read(content)
    assert read(content, missing=-99).y.tolist() == list(cells)


def test_labels_in_the_last_row_suggest_transpose(read):
    lines = [",".join(map(str, row)) for row in _random.uniform(0, 9, (12, 30)).round(2)]
    with pytest.raises(ValueError, match="add --transpose"):
        read("\n".join([*lines, ",".join("ab" * 15)]))


def test_a_marker_that_features_share_is_named(read):
    lines = [f"{x},{x},{x},a" for x in AMOUNTS + [-999] * 5]
    content = "\n".join(["p,q,r,y", *lines])
    with pytest.raises(ValueError, match="add --missing -999"):
        read(content)
    assert read(content, drop="q,r").X.shape == (105, 1)
