"""What each column is taken to be."""

import math
import re

import numpy as np
import pytest

from fasttree.io import source
from tests.io.tables import NAMES, saved, values, with_line


def with_column(cells, name="x", sep=","):
    rows = [f"{cell}{sep}{row % 7}{sep}{'ab'[row % 2]}" for row, cell in enumerate(cells)]
    return "\n".join([sep.join([name, "z", "y"]), *rows])


def with_labels(labels):
    return "x,y\n" + "".join(f"{row % 5},{label}\n" for row, label in enumerate(labels))


def test_few_numbers_among_text_are_categories_with_a_note(read):
    table = read(with_column(["2", "3", "5more"] * 20))
    assert table.X.columns[0].levels == ("2", "3", "5more")
    assert "'5more' is not a number" in table.notes[0]


@pytest.mark.parametrize("negative", ["({})", "(${})", "$({})", "( {} )", "{}-"])
def test_an_accountants_negatives(read, negative):
    table = read(with_column([negative.format(1.5), 2.5]))
    assert values(table.X)[0] == [-1.5, 2.5]
    assert "as negative" in table.notes[0]


def test_numbered_answers_are_not_negatives(read):
    assert read(with_column(["(1)", "(2)"] * 3)).X.columns[0].levels == ("(1)", "(2)")


@pytest.mark.parametrize("marker", [".", "None", "#DIV/0!", "\\N"])
def test_other_programs_markers_among_numbers(read, marker):
    assert np.isnan(read(with_column([marker, *np.arange(30) / 4])).X.column(0)).sum() == 1


def test_none_beside_a_few_numbers_is_a_level(read):
    assert read(with_column(["None", 1, 2] * 3)).X.columns[0].levels == ("1", "2", "None")


@pytest.mark.parametrize("row", [150, 40_000])
@pytest.mark.parametrize("stray", ["12_5", "0x1F"])
def test_a_stray_is_refused_wherever_it_is(read, monkeypatch, row, stray):
    monkeypatch.setattr(source, "_BATCH_CELLS", 30_000)
    with pytest.raises(ValueError, match=f"line {row + 2}: '{stray}'"):
        read(with_column([*np.arange(row) % 100 / 4, stray]))


def test_a_decimal_comma_in_a_later_batch_counts_for_all(read, monkeypatch):
    monkeypatch.setattr(source, "_BATCH_CELLS", 3)
    table = read(with_column(["1.234", "7", "1,5"], sep=";"))
    assert values(table.X)[0] == [1234, 7, 1.5]


def test_a_list_of_two_numbers_is_not_taken_for_a_decimal(read):
    with pytest.raises(ValueError, match="a number or a list"):
        read(with_column(['"1,2"', '"3,4"', "5"]))


def test_percentages_are_fractions(read):
    assert values(read(with_column(["50%", "12.3 %", "-0.7%"])).X)[0] == [0.5, 0.123, -0.007]


def test_durations_in_text_are_seconds(read):
    table = read(with_column(["0 days 00:15:00", "2 days 00:00:01.5", "-1 days +23:59:59"]))
    assert values(table.X)[0] == [900, 172801.5, -1]
    assert table.X.columns[0].source_type == "duration"


@pytest.mark.parametrize(
    "ids",
    [[15 * 10**17 + n for n in range(3)], [10**25 + n for n in range(3)], ["1", "01", "001"]],
)
def test_groups_that_a_float_would_merge(read, ids):
    table = read(with_column(ids * 4), set_aside="x", extra="x")
    assert list(map(str, table.set_aside["x"])) == list(map(str, ids * 4))
    assert table.extra["x"].tolist() == table.set_aside["x"].tolist()


def test_extra_columns_are_copied_whether_or_not_they_are_features(read):
    table = read(with_column([3, "", 5]), drop="x", extra=["x", "z"])
    assert table.feature_names == ["z"]
    assert [one.tolist() for one in table.extra.values()] == [[3, None, 5], [0, 1, 2]]


def test_what_comes_after_the_parsers_sample_counts(read):
    n = 30_000
    assert read(with_column(["2", "03"] * n + ["5more"])).X.columns[0].levels == (
        "03",
        "2",
        "5more",
    )
    assert read(with_column([""] * n + ["1.5"])).X.column(0)[-1] == 1.5
    assert read(with_column(["a"] * n + ['"b,""c"""'])).X.columns[0].levels == ("a", 'b,"c"')
    with pytest.raises(ValueError, match=f"line {n + 2}: 'oops'"):
        read(with_column([*np.arange(n) / 4, "oops"]))


def test_codes_with_underscores_are_not_numbers(read):
    assert read(with_column(["1_11", "11_1"])).X.columns[0].levels == ("11_1", "1_11")


def test_missing_values(read):
    table = read(with_column(["1.5", "?", " NA", "#N/A", "", "nan", "-inf"]))
    np.testing.assert_array_equal(table.X.column(0), [1.5, *[math.nan] * 5, -math.inf])
    assert "5 missing values" in table.describe()[0]


def test_missing_replaces_the_usual_marks_in_text(read):
    content = with_column(["NA", "ZA", "DE", "", "ZA"])
    for doubtful in content, with_labels(["NA", "EU", "AS"]):
        with pytest.raises(ValueError, match=r"could be a code.*--missing ''"):
            read(doubtful)
    assert values(read(content, missing="NA").X)[0] == [None, "ZA", "DE", None, "ZA"]
    assert values(read(with_column(["NA", "ZA", "DE"])).X)[0] == [None, "ZA", "DE"]
    assert values(read(content, missing="").X)[0] == ["NA", "ZA", "DE", None, "ZA"]


def test_a_numeric_mark_matches_any_spelling(read):
    table = read(with_column(["-200", "-200,0", "1,5", "NA"], sep=";"), missing=-200)
    np.testing.assert_array_equal(table.X.column(0), [math.nan, math.nan, 1.5, math.nan])


def test_an_ambiguous_comma_needs_decimal(read):
    content = with_column(["1,234", "12", "5,678"], sep=";")
    with pytest.raises(ValueError, match=r"line 2: '1,234'.*--decimal"):
        read(content)
    assert values(read(content, decimal=",").X)[0] == [1.234, 12, 5.678]
    assert values(read(content, decimal=".").X)[0] == [1234, 12, 5678]


def test_an_ambiguous_date_needs_a_format(read):
    content = with_column(["01/02/1970", "02/01/1970"])
    with pytest.raises(ValueError, match="--date-format %d/%m/%Y or %m/%d/%Y"):
        read(content)
    assert values(read(content, date_format="%d/%m/%Y").X)[0] == [31 * 864e8, 864e8]


def test_times_of_day_are_ordered(read):
    assert values(read(with_column(["9:30", "18:00:00"])).X)[0] == [9.5, 18]


def test_categorical_keeps_the_spelling(read):
    table = read(with_column(["007", "1.1", "1.10"]), categorical="X")
    assert table.X.columns[0].levels == ("007", "1.1", "1.10")


@pytest.mark.parametrize(
    ("cells", "name", "why"),
    [
        ([f"k{n}x" for n in range(30)], "x", "all-different text"),
        (range(1, 31), "x", "a row counter"),
        (range(892, 922), "PassengerId", "a row counter"),
        ([3, 9, 4], "", "row names"),
    ],
)
def test_ids_are_left_out_unless_kept(read, cells, name, why):
    table = read(with_column(cells, name))
    assert table.feature_names == ["z"]
    assert why in table.notes[0]
    assert len(read(with_column(cells, name), keep=0).feature_names) == 2


def test_a_counter_shows_past_unlabelled_rows_and_a_row_of_units(read):
    content = with_line(with_column(range(1, 31)).replace("9,1,a", "9,1,"), 1, "no.,cm,")
    assert read(content).feature_names == ["z"]


@pytest.mark.parametrize("cells", [np.arange(30) + 0.5, range(1990, 2020), [*range(29, -1, -1)]])
def test_other_all_different_numbers_stay(read, cells):
    assert read(with_column(cells)).feature_names == ["x", "z"]


@pytest.mark.parametrize(
    "content",
    [
        "red,big,yes\nblue,big,no\nred,small,no\n",
        "name,2019,label\n" + "a,1.5,1\nb,2.5,0\n",
        "0,1,2,3\n" + "5,1.5,3,1\n7,2.5,1,0\n",
        "2019,label\n" + "1.5,a\n2.5,b\n" * 10,
    ],
)
def test_a_doubtful_first_row_needs_a_flag(read, content):
    with pytest.raises(ValueError, match=r"--header.*--no-header"):
        read(content)
    n_lines = content.count("\n")
    assert read(content, header=True).X.n_rows == n_lines - 1
    assert read(content, header=False).X.n_rows == n_lines


@pytest.mark.parametrize(
    ("labels", "options", "task", "first"),
    [
        ([1, 2], {}, "classification", 1),
        (["1.0", "2.0"], {}, "classification", 1),
        (["yes", "no"], {}, "classification", "yes"),
        (range(20), {}, "classification", 0),
        (range(21), {}, "regression", 0.0),
        (range(21), {"task": "classification"}, "classification", 0),
        ([1, 2], {"task": "regression"}, "regression", 1.0),
        ([1, 1.5], {}, "regression", 1.0),
        ([1, 1.5], {"task": "classification"}, "classification", "1"),
        (["01", "1"], {"categorical": "y"}, "classification", "01"),
        (["01", "1", "001"], {}, "classification", "01"),
        (["01", "02"], {}, "classification", "01"),
        (["01", "02"], {"task": "regression"}, "regression", 1.0),
        (["1.10", "1.1"], {"task": "classification"}, "classification", "1.10"),
        ([2**60 + 1, 2**60], {}, "classification", 2**60 + 1),
        (["2024-01-02", "2024-01-01"], {}, "classification", "2024-01-02"),
    ],
)
def test_the_task_and_the_labels(read, labels, options, task, first):
    table = read(with_labels(labels), **options)
    assert (table.task, repr(table.y.tolist()[0])) == (task, repr(first))


def test_text_is_no_target_for_regression(read):
    with pytest.raises(ValueError, match=r"line 3: 'b'.*--task"):
        read(with_labels([1, "b"]), task="regression")


def test_rows_without_a_label_are_counted(read):
    table = read(with_labels(["a", "", "b", "?"]))
    assert (table.y.tolist(), table.rows.tolist()) == (["a", "b"], [0, 2])
    assert table.notes == ["Left out 2 rows with no label."]


def test_twin_labels_are_refused(read):
    content = with_labels([">50K", ">50K.", "no", "No"])
    with pytest.raises(ValueError, match=r"'>50K', '>50K.', 'No', 'no'.*--force"):
        read(content)
    assert len(set(read(content, force=True).y)) == 4
    assert read(with_labels("AaAa")).y.tolist() == list("AaAa")


@pytest.mark.parametrize(
    ("content", "caution"),
    [
        (with_column(["male", "Male", "female"] * 3), "look alike.*'Male', 'male'"),
        (with_column(["ab", "\uff41\uff42", "c"] * 3), "look alike.*'ab'"),
        (with_column([f"k{n % 30}" for n in range(40)]), "30 levels in 40 rows.*--drop"),
        (with_column([*range(29, -1, -1)]), "numbers the rows.*--drop"),
        (with_labels(f"k{n}" for n in range(30)), "30 classes in 30 rows.*--target"),
        (with_column(["01", "1", "02"] * 3), "leading zeros.*--categorical"),
        (with_labels(range(23)), "23 distinct whole numbers.*--task"),
    ],
    ids=lambda text: text[-12:],
)
def test_a_doubtful_column_is_pointed_out(read, content, caution):
    assert re.search(caution, read(content).notes[0])


def test_whole_labels_print_as_they_were_written(read):
    assert "classification into 1 (2), 2 (1)." in read(with_labels([1, 2, 1])).describe()[1]


def test_a_row_of_units_is_refused_even_above_few_levels(read):
    content = with_line(with_column([1, 2, 3] * 10), 1, "cm,kg,kind")
    with pytest.raises(ValueError, match=r"line 2: 'cm'.*--skip-after-header 1"):
        read(content)
    assert read(content, skip=2, names="x,z,y").X.shape == (30, 2)
    assert read(content, skip_after_header=1).X.shape == (30, 2)


def test_months_are_dates(read):
    assert values(read(with_column(["1970-02", "1970-01"])).X)[0] == [31 * 864e8, 0]


def test_an_empty_target_is_not_passed_over(read):
    with pytest.raises(ValueError, match=r"'y', holds no labels.*--target"):
        read("a,b,y\n1,2,\n3,4,\n")


def test_naming_columns(read):
    assert read(saved(), target="TOWN").target_name == "town"
    assert read(saved(), target=1).target_name == read(saved(), target="2").target_name == "town"
    assert read(saved(), drop="label,1").feature_names == NAMES[1:4]
    assert read("a,a,A,y\n1,2,3,4\n", target="A").feature_names == ["a", "a_2", "y"]
    assert read(saved(), names="a,b,c,d,e,f").X.n_rows == 60


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"target": "incme"}, "did you mean 'income'"),
        ({"target": "0"}, "from 1 to 6"),
        ({"target": 6}, "index 6"),
        ({"target": "town", "drop": "town"}, "is the target"),
        ({"target": "label", "drop": NAMES[:-1]}, "no column is left"),
        ({"names": "a,b"}, "2 names.*6 columns"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"sep": ""}, "--sep"),
        ({"skip": 99}, "empty after --skip 99"),
    ],
)
def test_bad_options(read, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(saved(), **options)


def test_letter_case_that_is_ambiguous(read):
    with pytest.raises(ValueError, match="any of 'Ab', 'AB'"):
        read("Ab,AB,y\n1,2,3\n", target="ab")


def test_columns_set_aside(read):
    table = read(saved(), set_aside=["day", "count"], keep="count")
    assert table.feature_names == NAMES[1:-1]
    assert table.set_aside["day"].dtype == "datetime64[us]"
    with pytest.raises(ValueError, match="'x' needs a value in every row, but line 3"):
        read(with_column([1, "", 2]), set_aside="x")
