"""--split-columns and --leaf-columns."""

import pytest

import fasttree as ft

MASS = "penguins.csv --target body_mass_g"


def test_a_saved_tree_is_shown_exported_and_predicts_as_in_python(run):
    run(f"fit {MASS} --split-columns 2 --leaf-columns 3 -o model.json")
    model, table = ft.load_model("model.json"), ft.read_table("penguins.csv", target="species")
    assert (model.split_columns, model.leaf_columns, model.prune) == (2, 3, "auto")
    assert " * flipper_length_mm" in ft.export.text(model)
    assert ft.export.text(model) in run("show model.json").out
    for form in "rules", "sql", "python":
        written = run(f"export model.json --format {form}").out
        assert written.strip() == getattr(ft.export, form)(model).strip()
    predicted = [float(row["predicted"]) for row in run("predict model.json penguins.csv").rows]
    assert len(predicted) == len(table.y)
    own = ft.read_table("penguins.csv", target="body_mass_g")
    assert [predicted[row] for row in own.rows] == model.predict(own.X).tolist()


def test_they_reach_the_tree_and_not_the_forest_beside_it(run):
    line = f"evaluate {MASS} --folds 2 --forest --trees 3 --json"
    plain, sums = (run(f"{line} {flags}").json["results"] for flags in ("", "--leaf-columns 3"))
    assert sums["forest"] == plain["forest"]
    assert sums["tree"] != plain["tree"]


def test_compare_turns_them_on_and_off(run):
    line = "compare penguins.csv --target species --folds 2 --json"
    off = run(f"{line} --split-columns 2 --tree split-columns=1,leaf-columns=0").json["results"]
    on = run(f"{line} --tree split-columns=2").json["results"]
    assert on["tree"] == off["tree(split-columns=1,leaf-columns=0)"]
    assert off["tree"] == on["tree(split-columns=2)"] != on["tree"]


def test_the_screen_shows_the_formulas_and_the_size_curve(run):
    screen = run(f"evaluate {MASS} --leaf-columns 2 --folds 2 --size-curve --forest --trees 2").out
    assert ["leaves", "greedy", "lookahead", "sums"] in map(str.split, screen.splitlines())
    assert "In a formula, a missing value counts as" in screen
    assert "no shrinkage" not in screen


@pytest.mark.parametrize("command", ["evaluate", "compare", "fit -o model.json"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--split-columns 33", "--split-columns must be a whole number from 1 to 32"),
        ("--split-columns 2 --monotonic a=up", "--split-columns does not combine with --monotonic"),
        ("--split-columns 2 --lookahead 1 --max-depth 2", "does not combine with --lookahead"),
        ("--leaf-columns 2 --shrinkage cv", "--leaf-columns does not combine with --shrinkage"),
        ("--leaf-columns 2 --merge-leaves", "does not combine with --merge-leaves"),
        ("--leaf-columns 2 --criterion poisson", "does not combine with --criterion poisson"),
        ("--leaf-columns 2 --criterion gini", "--leaf-columns needs numbers to predict"),
        ("--split-columns 2 --memory-limit 1GB", "--split-columns does not work on the partitions"),
    ],
)
def test_what_does_not_combine_is_refused_before_the_file_is_read(run, command, flags, cause):
    assert cause in run(f"{command} absent.csv {flags}", 2).err


def test_other_refusals_name_the_flag(run):
    error = run("fit absent.csv -o model.json --forest --leaf-columns 2", 2).err
    assert "--leaf-columns is for a single tree" in error
    error = run("compare absent.csv --tree leaf-columns=2 --memory-limit 1GB", 2).err
    assert "--leaf-columns does not work on the partitions" in error
    error = run("evaluate penguins.csv --target species --leaf-columns 2", 1).err
    assert "--leaf-columns needs numbers to predict, but the target was read as classes" in error
