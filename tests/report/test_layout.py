"""The command's report, as Chromium lays it out on a laptop, on a phone and on paper."""

import base64
import re
import shutil

import numpy as np
import pytest

from fasttree.cli import main
from tests.report.browser import open_tab

SCREENS = (1366, 660), (360, 660)  # less the browser's own bars
PAPER = 680, 1010  # A4, less the margins
LONG = "months_since_the_customer_last_changed_their_address"
CASES = {
    "costs": "--target outcome --cost bad:good=5 --report-rows",
    "a stricter test": "--target price",
    "time splits": "--target price --time day --metric mae",
    "a forest": "--target outcome --drop day --forest --trees 3 --prune none",
}
BOTTOMS = """['#answer', '.rules tbody tr:nth-child(2)'].map(
    (part) => document.querySelector(part).getBoundingClientRect().bottom)"""
# Only what lies in a box of its own that scrolls may pass the page's edge.
OVERFLOWING = """[...document.querySelectorAll('main *')]
    .filter((each) => each.getBoundingClientRect().right > document.body.clientWidth + 1)
    .filter((each) => getComputedStyle(each.closest('.ft-scroll') ?? each).overflowX != 'auto')
    .map((each) => each.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with open_tab(program, tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


def write_table(path):
    rng, n_rows = np.random.default_rng(0), 600
    debt, months = rng.integers(0, 100, (2, n_rows))
    town = rng.choice([f"town {number}" for number in range(8)], n_rows)
    price = 1000 * (200 + debt + months / 2 + 4 * rng.normal(size=n_rows).cumsum())
    is_bad = rng.random(n_rows) < debt * months / 12_000 + 0.3 * (town < "town 3")
    day = (np.datetime64("2024-01-01") + np.arange(n_rows)).astype(str)
    rows = np.column_stack([day, debt, months, town, price, np.where(is_bad, "bad", "good")])
    np.savetxt(path, rows, "%s", ",", header=f"day,debt,{LONG},town,price,outcome", comments="")


@pytest.mark.parametrize("case", CASES)
def test_the_answer_and_the_first_rules_are_on_the_first_screen(tab, tmp_path, capsys, case):
    write_table(table := tmp_path / "loans.csv")
    page = tmp_path / "report.html"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["evaluate", str(table), "--folds", "3", "--report", str(page), *CASES[case].split()])
    screen = capsys.readouterr().out
    assert case != "a stricter test" or "A stricter test" in screen
    assert "when a column is shuffled" not in screen  # only the report asked for that

    assert [url for url in tab.open(page) if not url.startswith("data:")] == [page.as_uri()]
    assert tab.evaluate("document.images[0].alt") == "Permutation importance in tree"
    assert tab.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    for width, height in SCREENS:
        tab.resize(width, height)
        answer, second_rule = tab.evaluate(BOTTOMS)
        assert 0 < answer < second_rule <= height
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate(OVERFLOWING) == []

    tab.resize(*PAPER, media="print")
    assert tab.evaluate(OVERFLOWING) == []
    printed = base64.b64decode(tab.call("Page.printToPDF")["data"])
    assert 3 <= len(re.findall(rb"/Type /Page\b", printed)) <= 12
