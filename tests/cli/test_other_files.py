"""A file to test or predict is held against the one that the model was fitted on."""

import os
from dataclasses import replace

import pandas as pd
import pytest

import fasttree as ft
from fasttree.io import source
from fasttree.schema.columns import Columns

COMMANDS = [
    "predict m.json new.csv -o out.csv",
    "score m.json new.csv",
    "evaluate train.csv --test new.csv",
]


def rows(debt=str, plan=str, noise=str, count=100):
    def row(n):
        amount, kind = n * 37 % 100, n % 3
        label = "bad" if amount > 50 or kind == 0 else "good"
        return debt(amount), plan(f"plan {kind}"), noise(1), label

    return [row(n) for n in range(count)]


@pytest.fixture
def files(save, run):
    def files(train, new, flags=""):
        save("train.csv", "debt,plan,noise,y", train)
        save("new.csv", "debt,plan,noise,y", new)
        run(f"fit train.csv --prune none -o m.json {flags}")

    return files


def empty(_):
    return ""


def predicted(run):
    return [row["predicted"] for row in run("predict m.json new.csv").rows]


@pytest.mark.parametrize(
    ("train", "new", "message"),
    [
        (rows(), rows(debt=empty), "'debt', which the model needs, is empty"),
        (rows(), rows(plan=str.upper), "'plan', which the model needs, holds none of the levels"),
        (rows(debt="{}%".format), rows(), "runs to 99, and held percentages"),
        (rows(), rows(debt="{}%".format), "holds percentages, and ran to 99"),
    ],
)
def test_a_needed_column_that_differs_is_refused(files, run, monkeypatch, train, new, message):
    files(train, new)
    monkeypatch.setattr(source, "_BATCH_CELLS", 40)
    for command in COMMANDS:
        finished = run(command, status=1)
        assert message in finished.err
        assert "--force" in finished.err
    assert sorted(os.listdir()) == ["m.json", "new.csv", "penguins.csv", "train.csv"]
    assert len(run("predict m.json new.csv --force").rows) == 100
    run("score m.json new.csv --force")
    run("evaluate train.csv --test new.csv --force")


@pytest.mark.parametrize(
    ("train", "new"),
    [
        (rows(), rows(noise=empty)),
        (rows(), rows(debt=empty, count=5)),
        (rows(), rows(debt=empty) + rows(count=1)),
        (rows() + rows(debt=empty, count=1), rows(debt=empty)),
    ],
)
def test_other_empty_columns_go_on(files, run, monkeypatch, train, new):
    files(train, new)
    monkeypatch.setattr(source, "_BATCH_CELLS", 40)
    assert len(predicted(run)) == len(new)
    run("score m.json new.csv")


@pytest.mark.parametrize(
    ("train", "new"),
    [
        (rows(debt="{}%".format), rows(debt=lambda n: n / 100)),
        (rows(debt=lambda n: n / 100), rows(debt="{}%".format)),
        (rows(debt="{}:30".format), rows(debt="{}:30".format)[:1] * 2),
        (rows(), rows(plan=lambda text: text.replace(" ", "\u00a0"))),
        (rows(plan=lambda text: text[-1]), rows(plan=lambda text: text[-1] + ".0")),
        (rows(plan=lambda text: text[-1] + ".0"), rows(plan=lambda text: text[-1])),
    ],
)
def test_other_spellings_give_the_same_answers(files, run, train, new):
    files(train, new, "--categorical plan")
    assert predicted(run) == [row[-1] for row in new]


def test_a_short_duration_is_no_time_of_day(files, run):
    files(rows(debt=lambda n: f"{n // 3}:30"), [["20:30", "plan 1", 1, ""]])
    assert predicted(run) == ["bad"]


def test_a_model_of_a_frame_is_checked_too(files, run):
    files(rows(), rows(debt=empty))
    frame = pd.read_csv("train.csv")
    ft.save_model(ft.DecisionTreeClassifier().fit(frame.drop(columns="y"), frame.y), "m.json")
    assert "is empty" in run("predict m.json new.csv", status=1).err


def test_an_older_model_reads_as_it_did(files, run):
    train = rows(plan=lambda text: text[-1])
    files(train, rows(plan=empty), "--categorical plan")
    model = ft.load_model("m.json")
    model.columns_ = Columns(replace(one, is_complete=None) for one in model.columns_)
    ft.save_model(model, "old.json")
    as_missing = run("predict old.json new.csv").out
    files(train, rows(plan=lambda text: text[-1] + ".0"))
    assert run("predict old.json new.csv").out == as_missing
