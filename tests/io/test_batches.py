"""Reading rows for a model that has been fitted."""

import math

import numpy as np
import pytest

from fasttree.io import read_batches, source
from fasttree.io.like import Schema
from fasttree.schema.columns import Column
from tests.io.tables import values

CODE = Column("code", "categorical", ("007", "1.1", "1.10", "7", "NA"))
SIZE = Column("size")
DAY = Column("day", "date")


@pytest.fixture
def read_for(write):
    def read_for(columns, content, trained_target=None, used=None, **options):
        notes, schema = [], Schema(columns, trained_target, used=used)
        batches = list(read_batches(write(content), schema, notes, **options))
        rows = [row for batch in batches for row in zip(*values(batch.X), strict=True)]
        return rows, " ".join(notes)

    return read_for


@pytest.mark.parametrize(
    "content", ["code,size\n007,2", "y, SIZE ,Code\nno,2,007", "007,2", "size;code\n2,0;007"]
)
def test_one_row_takes_its_kinds_from_the_model(read_for, content):
    assert read_for([CODE, SIZE], content)[0] == [("007", 2)]


def test_unseen_levels_are_reported(read_for):
    rows, notes = read_for([CODE], "code,x\n1.10,1\nNA,1\n07,1\n07,1\n?,1\n")
    assert rows == [("1.10",), ("NA",), (None,), (None,), (None,)]
    assert "never saw in 2 rows, such as '07'" in notes


def test_a_model_fitted_in_python(read_for):
    columns = [Column(0, "categorical", (1, 2)), Column(1), Column(2, "categorical", (" a", "b"))]
    assert read_for(columns, "2,0,1\na,2.0,True\n")[0] == [(2, 1, " a")]


def test_truth_values_match_in_any_spelling(read_for):
    flag = Column("flag", "categorical", ("False", "True"))
    assert read_for([flag], "flag,x\nTRUE,1\nfalse,1\n")[0] == [("True",), ("False",)]


def test_only_empty_rows_at_the_end_are_left_out(read_for):
    rows, notes = read_for([SIZE], "size,x\n1,a\n,\nNA,NA\n,\n,\n")
    np.testing.assert_array_equal(rows, [[1], [math.nan], [math.nan]])
    assert "2 empty rows" in notes


@pytest.mark.parametrize("content", ["a,9,1,2\n", "9,1,2\n", "1,2\n"])
def test_unnamed_columns_with_or_without_the_target(read_for, content):
    columns = [Column("column3"), Column("column4")]
    assert read_for(columns, content, trained_target="column1")[0] == [(1, 2)]


def test_a_wide_tables_unused_numbers_are_not_read(read_for):
    columns = [Column(f"c{index}") for index in range(300)]
    content = ",".join(column.name for column in columns) + "\n" + "1," * 299 + "2\n"
    [row], _ = read_for(columns, content, used={299})
    np.testing.assert_array_equal(row, [math.nan] * 299 + [2])


def test_a_spelling_holds_from_batch_to_batch(read_for, monkeypatch):
    monkeypatch.setattr(source, "_BATCH_CELLS", 1)
    rows, _ = read_for([DAY, SIZE], "day;size\n13/01/1970;1,5\n02/01/1970;1,234\n")
    assert rows == [(12 * 864e8, 1.5), (864e8, 1.234)]


@pytest.mark.parametrize(
    ("columns", "content", "complaint"),
    [
        ([CODE, SIZE], "code,sise\n7,1\n", "lacks 'size'.*did you mean 'sise'"),
        ([CODE, SIZE], "code,other\n7,1\n", "the columns are 'code', 'other'"),
        ([CODE, SIZE], "7,1,2\n", "--names"),
        ([CODE, SIZE], "a b\nc d\n", "found only 'a b'; see --sep .*whitespace"),
        ([CODE, SIZE], "code,size\n", "no rows"),
        ([CODE, SIZE], "code,size\n7,1\n7,big\n", "line 3: 'big' does not read as a number"),
        ([CODE, SIZE], "code,size\n7,1\n7,1,1\n7,1\n", "line 3.*more cells"),
        ([DAY], "day,x\n45000,1\n", "holds numbers, but the model needs dates"),
    ],
)
def test_refusals(read_for, columns, content, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_for(columns, content)
