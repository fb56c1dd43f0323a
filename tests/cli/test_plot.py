import os
import sys
from pathlib import Path

import pytest


def test_the_picture_has_the_columns_classes_and_regions(run):
    run("plot penguins.csv --target species --x bill_length_mm --y 2 --regions -o out.svg")
    picture = Path("out.svg").read_text("utf-8")
    for text in ("bill_length_mm", "Biscoe", "species", "Gentoo", "342 rows, and the regions of"):
        assert text in picture


@pytest.mark.parametrize(
    ("kind", "text"),
    [("roc", "pooled AUC"), ("precision-recall", "pooled AP"), ("calibration", "Observed share")],
)
def test_a_curve_of_the_default_trees_probabilities(run, kind, text):
    run(f"plot penguins.csv --target sex --kind {kind} --positive female -o out.svg")
    assert text in (picture := Path("out.svg").read_text("utf-8"))
    assert "class female" in picture


@pytest.mark.parametrize("flags", ["--x 1", "--kind roc --regions", "--x 1 --y 2 --positive a"])
def test_flags_of_another_kind_are_refused(run, flags):
    assert "--kind" in run(f"plot penguins.csv {flags} -o out.png", 2).err


def test_a_numeric_target_is_drawn_as_png(run):
    run("plot penguins.csv --target body_mass_g --x bill_length_mm --y bill_depth_mm -o out.PNG")
    assert Path("out.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--kind roc --target body_mass_g -o out.png", "needs classes"),
        ("--x island --y beak -o out.png", "beak"),
        ("--x island --y year -o out.png", "is the target"),
        ("--x island --y island -o out.png", "two different columns"),
        ("--x island --y sex -o out.doc", "must end in"),
        ("--x island --y sex -o absent/out.png", "absent/out.png"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, flags, cause):
    assert cause in run(f"plot penguins.csv {flags}", 1).err
    assert os.listdir() == ["penguins.csv"]


def test_without_matplotlib_it_names_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.backend_bases", None)
    assert 'pip install ".[plot]"' in run("plot penguins.csv --x 1 --y 2 -o out.png", 1).err
