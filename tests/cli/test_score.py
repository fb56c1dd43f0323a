"""score, evaluate --test, and the output flags that they share with evaluate."""

from pathlib import Path

import numpy as np
import pytest

import fasttree as ft

TREE = "--target species --max-depth 2"


@pytest.fixture
def split(run, save, load):
    """Writes train.csv and test.csv, and gives a function that writes an edited test.csv."""
    rows = load("penguins.csv")
    save("train.csv", ",".join(rows[0]), [row.values() for row in rows[::2]])

    def write_test(edit=lambda row: row):
        edited = [edit(dict(row)) for row in rows[1::2]]
        save("test.csv", ",".join(edited[0]), [row.values() for row in edited])

    write_test()
    run(f"fit train.csv {TREE} -o m.json")
    return write_test


def accuracy(printed, name="tree"):
    return printed["results"][name]["accuracy"]["mean"]


def test_score_and_evaluate_with_a_test_table_agree(run, split):
    scored = run("score m.json test.csv --json").json
    evaluated = run(f"evaluate train.csv {TREE} --test test.csv --json").json
    test = ft.read_table("test.csv", target="species")
    assert accuracy(scored) == ft.load_model("m.json").score(test.X, test.y)
    assert scored["results"] == evaluated["results"]
    assert np.sum(evaluated["details"]["tree"]["fit_seconds"]) > 0
    assert scored.keys() == run(f"evaluate train.csv {TREE} --folds 2 --json").json.keys()
    low, high = scored["results"]["tree"]["accuracy"]["interval"]
    assert low < accuracy(scored) < high
    assert (scored["rows"], scored["details"]["tree"]["beats_baseline"]) == (172, True)


def test_the_screen_and_the_report(run, split):
    assert "tree is better than Zero Rule" in run("score m.json test.csv --report r.html").out
    assert "test.csv" in Path("r.html").read_text(encoding="utf-8")
    assert "fitted on all training rows" in run(f"evaluate train.csv {TREE} --test test.csv").out


@pytest.mark.parametrize("command", ["score m.json", "evaluate", "compare"])
def test_the_report_lists_rows_only_with_its_flag(run, split, command):
    command += " test.csv" if "score" in command else f" test.csv {TREE} --folds 2"
    assert "needs --report" in run(f"{command} --report-rows", status=2).err
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fasttree.report.page.render", lambda *_: b"")  # pictures are slow
        for flag in ("", "--report-rows"):
            run(f"{command} --report r.html {flag}")
            page = Path("r.html").read_text(encoding="utf-8")
            assert ('<table class="ft-mistakes">' in page) == bool(flag)


COMMANDS = ["score m.json test.csv", f"evaluate train.csv {TREE} --test test.csv"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("column", ["island", "species"])
def test_a_test_table_that_lacks_a_column(run, split, command, column):
    split(lambda row: {name: cell for name, cell in row.items() if name != column})
    last = run(command, status=1).err.splitlines()[-1]
    assert last.startswith("Error:")
    assert f"'{column}'" in last


@pytest.mark.parametrize("command", COMMANDS)
def test_a_new_class_is_a_mistake_with_a_note(run, split, command):
    split(lambda row: row | {"species": row["species"].replace("Gentoo", "Emperor")})
    printed = run(f"{command} --json").json
    assert accuracy(printed) < 0.65
    assert any("Emperor" in note for note in printed["notes"])


@pytest.mark.parametrize("command", ["score m.json b.csv", "evaluate a.csv --test b.csv"])
def test_a_third_label_for_two_classes_is_refused(run, save, command):
    rows = [(x % 10, "yes" if x % 10 > 4 else "no") for x in range(40)]
    save("a.csv", "x,y", rows)
    save("b.csv", "x,y", [*rows, (3, "No")])
    run("fit a.csv -o m.json")
    assert "'No' of test row 41" in run(command, status=1).err


def test_the_test_table_may_lack_dropped_columns_and_have_another_order(run, split):
    command = "evaluate train.csv --target 1 --drop year --test test.csv --json"
    expected = run(command).json["results"]
    split(lambda row: {name: row[name] for name in reversed(row) if name != "year"})
    assert run(command).json["results"] == expected


def test_costs_score_a_model_and_do_not_change_it(run, split):
    plain = run("score m.json test.csv --json").json
    costly = run("score m.json test.csv --cost Chinstrap:Adelie=10 --json").json
    confusion = np.array(plain["details"]["tree"]["confusion"])
    assert costly["details"]["tree"]["confusion"] == confusion.tolist()
    expected = 1 - accuracy(plain) + 9 * confusion[1, 0] / 172
    assert costly["results"]["tree"]["cost"]["mean"] == pytest.approx(expected)


def test_probabilities_follow_their_rows(run, split, load):
    run("score m.json test.csv --predictions p.csv --proba")
    predicted = run("predict m.json test.csv --proba").rows
    assert [{name: row[name] for name in predicted[0]} for row in load("p.csv")] == predicted


def test_scores_by_group(run, load):
    command = f"evaluate penguins.csv {TREE} --folds 2 --by sex"
    printed = run(f"{command} --json --predictions p.csv").json
    assert "sex" in [feature["name"] for feature in printed["features"]]
    groups = {group["value"]: group for group in printed["by"]["groups"]}
    assert {value: group["rows"] for value, group in groups.items()} == {
        "female": 165,
        "male": 168,
        None: 11,
    }
    pairs = zip(load("penguins.csv"), load("p.csv"), strict=True)
    right = [line["correct"] == "True" for row, line in pairs if row["sex"] == "male"]
    assert accuracy(groups["male"]) == pytest.approx(np.mean(right), abs=0.005)
    assert "\n(missing)    11 " in run(command).out


def test_a_column_of_ids_makes_no_groups(run, save):
    save("t.csv", "x,y", [(row / 7, row % 2) for row in range(300)])
    assert "at most 200 different values" in run("evaluate t.csv --by x", status=1).err


def test_importance(run, save):
    rng = np.random.default_rng(0)
    save("t.csv", "noise,signal,y", [(a, b, b + c / 4 > 0.6) for a, b, c in rng.random((200, 3))])
    losses = run("evaluate t.csv --folds 2 --importance --json").json["details"]["tree"]
    assert losses["importances"]["signal"] > 0.3 > 0.05 > losses["importances"]["noise"]
    assert "shuffled:\nsignal " in run("evaluate t.csv --folds 2 --importance").out


def test_a_test_table_that_overlaps_the_training_table_gets_warnings(run, split):
    assert "duplicate" not in run(f"evaluate train.csv {TREE} --test test.csv").err
    notes = run(f"evaluate train.csv {TREE} --test train.csv --json").json["notes"]
    assert any("100% of the test rows have an exact duplicate" in note for note in notes)
    grouped = run(f"evaluate train.csv {TREE} --test test.csv --group island")
    assert "has rows of 3 of the test table's 3 groups" in grouped.err


def test_a_leaking_column_is_named_with_a_test_table(run, save):
    for name, rows in ("a.csv", range(100)), ("b.csv", range(100, 140)):
        save(name, "x,hint,y", [(i * 37 % 141 / 2, "pq"[i % 2], "ab"[i % 2]) for i in rows])
    assert "'hint' predicts the target" in run("evaluate a.csv --test b.csv --prune none").err
