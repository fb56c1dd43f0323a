"""However the table is saved, it is read right, or refused with the flag that then reads it."""

import csv
import unicodedata

import pytest

from fasttree._wording import naming_flags
from fasttree.io import read_batches, read_table
from tests.io.tables import NAMES, ROWS, assert_is_the_table, saved, values, with_line

PLAIN = saved()


def comma(number):
    return str(number).replace(".", ",")


def grouped(mark):
    return lambda number: f"{number:,}".translate(str.maketrans(",.", mark + ","))


def dated(form):
    return saved(day=lambda day: day.strftime(form))


SAME = {
    "plain": PLAIN,
    "no header": saved(header=False),
    "semicolons": saved(delimiter=";"),
    "semicolons, no header": saved(delimiter=";", header=False),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "windows line ends": saved(lineterminator="\r\n"),
    "old mac line ends": saved(lineterminator="\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 9),
    "no final line end": PLAIN.rstrip(),
    "byte order mark": "\ufeff" + PLAIN,
    "byte order mark, no header": "\ufeff" + saved(header=False),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "padding": saved(text=" {} ".format, number=" {} ".format).replace("town", " town "),
    "separate accents": PLAIN.replace("Köln", unicodedata.normalize("NFD", "Köln"), 3),
    "blank lines": "\n\n" + with_line(PLAIN, 5, "") + "\n\n",
    "a line of spaces": with_line(PLAIN, 5, "   "),
    "bare separators": with_line(PLAIN, 5, ",,,,,") + ",,,,,\n,,\n",
    "an empty last column": saved(lineterminator=",\n"),
    "an empty last column, no header": saved(lineterminator=",\n", header=False),
    "a separator after the data only": ",".join(NAMES)
    + "\n"
    + saved(lineterminator=",\n", header=False),
    "a units row": with_line(PLAIN, 1, ",,EUR,-,,"),
    "a totals row": PLAIN
    + f"Total,,{sum(row[2] for row in ROWS):.2f},{sum(row[3] for row in ROWS)},,",
    "a labelled totals row": PLAIN + f",Total,{sum(row[2] for row in ROWS):.2f},,,no",
    "exponents": saved(number="{:e}".format),
    "padded with zeros": saved(number="{:09}".format),
    "typographic minus": saved(number=lambda number: str(number).replace("-", "\u2212")),
    "full width": saved(number=lambda number: "".join(chr(ord(c) + 0xFEE0) for c in str(number))),
    "currency": saved(number="${}".format),
    "decimal comma": saved(delimiter=";", number=comma),
    "decimal comma, no header": saved(delimiter=";", number=comma, header=False),
    "thousands spaces": saved(delimiter=";", number=grouped("\u00a0")),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%Y"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%d %b %Y"),
    "dates with times": dated("%d/%m/%Y 00:00"),
    "dates in UTC": dated("%Y-%m-%d 00:00:00 UTC"),
    "dates with a spaced zone": dated("%Y-%m-%d 02:00:00 +0200"),
    "dates of SAS": saved(day=lambda day: day.strftime("%d%b%Y").upper()),
    "times of SAS": dated("%d%b%y:00:00:00"),
    "weekdays": dated("%A, %B %d, %Y"),
    "a twelve-hour clock": dated("%m/%d/%Y 12:00:00 AM"),
    "dates of a server's log": dated("%d/%b/%Y:02:00:00 +0200"),
    "the year before the month's name": dated("%Y-%b-%d"),
    "a typographic minus before a currency": saved(
        number=lambda n: f"${n}".replace("$-", "\u2212$")
    ),
    "dates with zones": dated("%Y-%m-%dT02:00:00+02:00"),
}

# Each is read with a note that holds these words.
NOTED = {
    "a title": ("Report,,,,,\n,,,,,\n" + PLAIN, "1 line above the table: 'Report'"),
    "two titles": ("Timber, 2024\nBy: me\n\n" + PLAIN, "2 lines above"),
    "a title, no header": ("Report\n" + saved(header=False), "above"),
    "remarks above": ("# Exported today\n# a,b,c,d,e,f\n" + PLAIN, "above"),
    "a remark inside": (with_line(PLAIN, 30, "# swapped, twice"), "1 comment line inside"),
    "a long preamble": ("# a remark\n" * 400 + PLAIN, "400 lines above"),
    "a row commented out": (with_line(PLAIN, 9, '#2024-01-01,"a,1,2,F,no'), "1 comment line"),
    "group names": ("Place,,Values,,,\n" + PLAIN, "above"),
    "a separator line": ("sep=;\n" + saved(delimiter=";"), "separator ';'"),
    "a footer": (PLAIN + "\n(60 rows affected)\n", "below the table: '(60 rows affected)'"),
    "an underlined header": (with_line(PLAIN, 1, "---,----,------,-----,------,-----"), "dashes"),
    "a code fence": ("```csv\n" + PLAIN + "```\n", "below"),
    "a padded footer": (PLAIN + "Source: a survey,,,,,\n", "below"),
    "a footer with commas": (PLAIN + "\nSource: me, 2024\nAll rights kept\n", "2 lines below"),
    "a source, with no blank line": (PLAIN + "Source: me, 2024\n", "1 line below"),
    "a sentence, with no blank line": (PLAIN + "Made by us, in 2024\n", "1 line below"),
    "two files joined": (with_line(PLAIN, 30, ",".join(NAMES)), "1 repeat of the header"),
    "spaces": (saved(delimiter=" ").replace('"" ', '""  '), "spaces separate"),
    "single quotes": (saved(quotechar="'"), "single quotes"),
    "backslashes": (PLAIN.replace('""e""', '\\"e\\"'), "backslash"),
    "thousands commas": (saved(number="{:,}".format), "'count' with '.' as the decimal"),
    "thousands points": (saved(delimiter=";", number=grouped(".")), "'count' with ','"),
    "quoted decimal comma": (saved(number=comma), "decimal comma"),
    "R's row names": (
        "".join(f"{n or ''}{',' * bool(n)}{line}\n" for n, line in enumerate(PLAIN.splitlines())),
        "one cell short",
    ),
}

FLAGGED = {
    "a padded title, no header": ("Report,,,,,\n" + saved(header=False), {"skip": 1}),
    "three headers": (
        with_line(with_line(PLAIN, 1, "When?,Where?,Much?,Many?,So?,Ok?"), 2, "a,b,c,d,e,f"),
        {"skip_after_header": 2},
    ),
    "cp1252": (PLAIN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (PLAIN.encode("utf-16"), {"encoding": "utf-16"}),
    "utf-16-le": (PLAIN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    "utf-16-be": (PLAIN.encode("utf-16-be"), {"encoding": "utf-16-be"}),
}


@pytest.mark.parametrize("kind", SAME)
def test_needs_no_flag(read, kind):
    table = read(SAME[kind])
    assert_is_the_table(table)
    unnamed = [f"column{number}" for number in range(1, 6)]
    assert table.feature_names == (unnamed if "no header" in kind else NAMES[:-1])


@pytest.mark.parametrize("kind", NOTED)
def test_is_read_with_a_note(read, kind):
    content, note = NOTED[kind]
    table = read(content)
    assert_is_the_table(table)
    assert note in " ".join(table.notes)


@pytest.mark.parametrize("kind", [*(kind for kind in NOTED if "joined" not in kind), "day first"])
def test_predict_reads_it_as_fit_did(write, kind):
    path = write(SAME[kind] if kind in SAME else NOTED[kind][0])
    table = read_table(path)
    [batch] = read_batches(path, table)
    assert values(batch.X) == values(table.X)


@pytest.mark.parametrize("kind", FLAGGED)
def test_names_the_flag_that_mends_it(read, kind):
    content, options = FLAGGED[kind]
    with pytest.raises(ValueError, match="--" + next(iter(options)).replace("_", "-")) as caught:
        read(content)
    assert "\n" not in str(caught.value)
    assert_is_the_table(read(content, **options))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("2024-01-01,Köln,1,2,F,no,extra", "more cells"),
        ("2024-01-01,Köln,1,250,2,F,", "more cells"),
        ("2024-01-01", "fewer cells"),
        ("2024-01-01,Köln,1", "fewer cells"),
        ("2024-01-01,Köln,12 kg,2,F,no", "'12 kg'.*--missing, --skip or --categorical"),
        ("2024-01-01,Köln,(1.2),2,F,no", "does not read as a number"),
        ("#####,Köln,1,2,F,no", "'#####' does not read as a date"),
        ("#WERT!,Köln,1,2,F,no", "'#WERT!' does not read as a date"),
        ("soon,Köln,1,2,F,no", "'soon' does not read as a date"),
        ("2024-02-31,Köln,1,2,F,no", "'2024-02-31' does not read as a date"),
    ],
)
@pytest.mark.parametrize("index", [7, 62])
def test_a_bad_line_is_named(read, line, complaint, index):
    with pytest.raises(ValueError, match=f"line {index + 1}\\b.*{complaint}"):
        read(with_line(with_line(PLAIN, 3, ""), index, line))


@pytest.mark.parametrize("line", ['"a"b,1', '"a,1'])
@pytest.mark.parametrize("before", [5, 30_000])
def test_a_broken_quote_swallows_no_rows(read, line, before):
    with pytest.raises(ValueError, match="--quote"):
        read("x,y\n" + "a,1\n" * before + line + "\nb,2" * 5)


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("room\tAge (y)\tok\nRoom 1\t2\ta\nRoom 1\t3\tb\n", ["Room 1", 2]),
        ("#a,#b\nno,dark blue\nno,red\nyes,Room 1\nyes,Room 2\n", ["no"]),
        ("x y\n1,5 2,5\n3,5 4,25\n", [1.5]),
        ('18.0   8   307.0\t"a car"\n15.0   6   350.0\t"a van"\n', [18, 8, 307]),
    ],
)
def test_spaces_separate_only_where_nothing_else_does(read, content, row):
    assert [column[0] for column in values(read(content).X)] == row


def test_a_hash_in_a_cell_starts_no_comment(read):
    table = read('x,z,y\n1.5,"a\n# b",p\n#N/A,c,q\n# gone\n2.5,c,q\n')
    assert values(table.X)[1] == ["a\n# b", "c", "c"]
    assert read("tag,y\n#1,p\nb,q\n#2,p\n").X.n_rows == 3
    assert read("flat,y\n1,p\n2,q\n#5,p\n2,q\n").X.n_rows == 4


def test_utf16_that_passes_for_utf8(read):
    with pytest.raises(ValueError, match="--encoding"):
        read("x,y\n1,a\n2,b\n".encode("utf-16-le"))


def test_names_above_text_with_an_empty_last_column(read):
    content = "a|b|\n" + "red|yes|\nblue|no|\n" * 4
    assert read(content).y.tolist() == ["yes", "no"] * 4


@pytest.mark.parametrize("sep", ";|")
def test_a_decimal_comma_without_a_header_is_not_split_at_the_commas(read, sep):
    content = "0,5;0,25;1\n1,5;0,75;2\n2,5;1,25;1\n".replace(";", sep)
    assert read(content).X.column(1).tolist() == [0.25, 0.75, 1.25]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [("", "empty"), ("\n \n", "empty"), ("a,b\n", "no rows"), ("a\n1\n2\n", "one column.*--sep")],
)
def test_no_table(read, content, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(content)


def test_python_callers_are_told_keywords(read):
    with naming_flags(False):
        with pytest.raises(ValueError, match=r"line 3, .* see sep=, quote= and skip=$"):
            read("x,y\n1,a\n2,b,c\n3,a\n")
        assert "add categorical=." in read("x,y\n07,a\n8,b\n").notes[-1]
