import datetime
import zipfile

import numpy as np
import openpyxl
import pytest

from fasttree.io import read_batches, read_table, workbook
from fasttree.io.like import Schema
from tests.io.tables import NAMES, ROWS, assert_is_the_table, values


@pytest.fixture
def book():
    return openpyxl.Workbook()


@pytest.fixture
def saved(book, tmp_path):
    def saved(rows=()):
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return saved


def test_sheets(book, saved):
    codes = book.create_sheet("Codes")
    for row in [["Title"], ["code", "y"], [1, "a"], ["2b", "b"]]:
        codes.append(row)
    path = saved([NAMES, *ROWS])
    table = read_table(path)
    assert_is_the_table(table)
    assert table.notes == ["Read the sheet 'Sheet'; --sheet also takes 'Codes'."]
    assert read_table(path, sheet="codes", skip=1).X.columns[0].levels == ("1", "2b")
    with pytest.raises(ValueError, match="--sheet takes 'Sheet', 'Codes'"):
        read_table(path, sheet="other")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="as a workbook"):
        read_table(path)


def test_hidden_and_empty_sheets_are_passed_over(book, saved):
    saved([NAMES, *ROWS])
    book.create_sheet("empty", 0)
    hidden = book.create_sheet("lookup", 0)
    hidden.append(["code", "name"])
    hidden.sheet_state = "hidden"
    book.active = 2
    assert_is_the_table(read_table(saved()))


def test_a_merged_title_a_margin_and_a_footer(book, saved):
    saved([[None, "Survey of 2024"], [], *([None, *row] for row in [NAMES, *ROWS]), [], ["By me"]])
    book.active.merge_cells("B1:G1")
    assert_is_the_table(read_table(saved()))


def test_a_remark_beside_the_table_is_not_the_target(book, saved):
    saved([NAMES, *ROWS])
    book.active["H3"] = "check this"
    assert read_table(saved()).y.tolist() == [row[-1] for row in ROWS]


def test_a_cover_sheet_is_refused_with_the_other_sheets_names(book, saved):
    book.create_sheet("Data")
    with pytest.raises(ValueError, match=r"one column.*--sheet also takes 'Data'"):
        read_table(saved([["Read me first"]]))


def test_a_merged_cell_fills_its_range(book, saved):
    saved([["x", "wood", "y"], [1.5, "ash", 1], [2.5, None, 2], [3.5, None, 1]])
    book.active.merge_cells("B2:B3")
    assert values(read_table(saved()).X)[1] == ["ash", "ash", None]


@pytest.mark.parametrize("flags", [{}, {"decimal": ","}])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.111, "2,5", 3, "NA"], [1.111, 2.5, 3, np.nan]),
        ([0.5, "50%"], [0.5, 0.5]),
        ([datetime.date(1970, 1, 2), "13/01/1970"], [864e8, 12 * 864e8]),
        ([datetime.date(1970, 1, 2), datetime.datetime(1970, 1, 1, 1)], [864e8, 36e8]),
        ([datetime.timedelta(hours=30), None], [108_000, np.nan]),
        ([datetime.time(6, 30), "7:15"], [6.5, 7.25]),
    ],
)
def test_typed_cells_keep_their_values(saved, cells, expected, flags):
    path = saved([["x", "y"], *([cell, "a"] for cell in cells)])
    X = read_table(path, header=True, **flags).X
    np.testing.assert_array_equal(X.column(0), expected)
    [batch] = read_batches(path, Schema(X.columns))
    np.testing.assert_array_equal(batch.X.column(0), expected)


@pytest.mark.parametrize("cell", ["Z1048576", "XFD70", "XFD1048576"])
def test_a_stray_space_far_away_costs_nothing(book, saved, cell):
    saved([NAMES, *ROWS])
    book.active[cell] = " "
    assert_is_the_table(read_table(path := saved()))
    assert sum(map(len, workbook.read_sheet(path, "book", None)[0])) < 20_000


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in xml for xml in content.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in content.items():
            archive.writestr(name, xml.replace(old, new))
    return path


def with_days(spell):
    return [NAMES, *([spell(at, row[0]), *row[1:]] for at, row in enumerate(ROWS))]


def test_merged_cells_move_with_a_sparse_sheet(book, saved):
    for at, row in enumerate([["wood", "y"], ["ash", 1], [None, 2], ["elm", 1]]):
        book.active[f"BA{5000 + at}"], book.active[f"BB{5000 + at}"] = row
    book.active.merge_cells("BA5001:BA5002")
    book.active["XFD1048576"] = " "
    assert values(read_table(saved()).X) == [["ash", "ash", "elm"]]


def test_dates_that_lost_their_format(saved):
    first = datetime.date(1899, 12, 30)
    path = saved(with_days(lambda at, day: day if at % 3 else (day - first).days))
    assert_is_the_table(read_table(path))


def test_other_numbers_among_dates_are_refused(saved):
    with pytest.raises(ValueError, match=r"row 2: '1.5' does not read as a date"):
        read_table(saved(with_days(lambda at, day: day if at % 3 else 1.5 + at)))


def test_a_date_of_zero_is_missing(saved):
    table = read_table(saved(with_days(lambda at, day: day if at else datetime.time(0))))
    assert table.X.columns[0].kind == "date"
    assert np.isnan(table.X.column(0)).tolist() == [True] + [False] * 59


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y"])
def test_half_converted_dates_are_refused(saved, order):
    def as_excel_did(_, day):
        return day.replace(month=day.day, day=day.month) if day.day <= 12 else day.strftime(order)

    with pytest.raises(ValueError, match="swapped their day and month"):
        read_table(saved(with_days(as_excel_did)))


def test_some_dates_typed_as_text_are_read(saved):
    path = saved(with_days(lambda at, day: day if at % 2 else day.strftime("%d/%m/%Y")))
    assert_is_the_table(read_table(path))


def test_formulas_need_saved_values(book, saved):
    saved([["a", "twice", "y"], *([n % 7, f"=2*A{n}", "ab"[n % 2]] for n in range(2, 9))])
    book.create_sheet("plain", 0).append(["x", "y"])
    book["plain"].append([1, "a"])
    path = saved()
    assert read_table(path).feature_names == ["x"]
    assert read_table(path, sheet="Sheet", force=True).feature_names == ["a"]
    for old, new in (b"<v />", b"<v></v>"), (b"<v></v>", b"<v>0</v>"):  # 0 is XlsxWriter's
        with pytest.raises(ValueError, match=r"formulas in column B .* no saved values"):
            read_table(
                path if old not in sheets_of(path) else rewrite(path, old, new), sheet="Sheet"
            )
    assert (
        values(read_table(rewrite(path, b"<v>0</v>", b"<v>4</v>"), sheet="Sheet").X)[1] == [4] * 7
    )


def sheets_of(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_a_new_kind_of_error_is_missing(saved):
    path = rewrite(saved([["x", "y"], [1.5, "a"], ["#REF!", "b"]]), b"#REF!", b"#SPILL!")
    np.testing.assert_array_equal(read_table(path).X.column(0), [1.5, np.nan])


@pytest.mark.parametrize(("number", "style"), [(-1e18, "yyyy-mm-dd"), (1e18, "[h]:mm")])
def test_a_date_out_of_range_takes_one_line(book, saved, capfd, number, style):
    saved([["x", "y"], [number, "a"]])
    book.active["A2"].number_format = style
    with pytest.raises(ValueError, match="out of range"):
        read_table(saved())
    assert not capfd.readouterr().err
