"""The public interface of the installed fasttree, as plain data.

Run as a script with a release on the path, it writes that release's record:

    python -P tests/compatibility/interface.py tests/compatibility/release-0.1.0.json
"""

import contextlib
import inspect
import io
import json
import shlex
import sys
import warnings
from pathlib import Path

import click

import fasttree as ft
from fasttree.cli import entry, main

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"

# Together they use each flag that shapes a tree, a split or a score.
FLAG_SETS = [
    "--target species --prune cv --folds 3 --seed 4",
    "--target species --prune 1se --test-size 0.25 --repeats 2 --criterion gini --jobs 1",
    "--target species --prune none --bootstrap --repeats 2 --max-depth 2 --merge-leaves",
    "--target species --ccp-alpha 0.05 --folds 3 --class-weight Chinstrap=5 --drop year",
    "--target species --prune cv --leave-one-out --group island --min-samples-split 20",
    "--target species --prune cv --time year --folds 2 --gap 5 --min-impurity-decrease 0.02",
    "--target 7 --prune cv --folds 3 --metric f1,roc_auc --positive female --categorical year",
    "--target body_mass_g --prune cv --folds 3 --weight year --keep year",
    "--target year --task regression --prune none --folds 2 --max-leaf-nodes 4 --missing 2008",
    "--target body_mass_g --prune none --test-size 50 --min-samples-leaf 30 --metric mae",
]


def public_objects():
    """Each public name, the members of public modules and classes included."""
    found = {}
    for name in ft.__all__:
        value = found[name] = getattr(ft, name)
        if inspect.ismodule(value):
            found |= {f"{name}.{each}": getattr(value, each) for each in value.__all__}
    for name, value in list(found.items()):
        if inspect.isclass(value):
            members = (each for each in dir(value) if not each.startswith("_"))
            found |= {f"{name}.{each}": getattr(value, each) for each in members}
    return found


def parameters_of(value):
    """Each parameter's kind and default, in order; None where there is no Python signature."""
    if not getattr(value, "__module__", "").startswith("fasttree"):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return {each.name: [each.kind.name, spelled(each.default)] for each in parameters}


def spelled(default):
    if default is inspect.Parameter.empty:
        return None
    return default.__name__ if inspect.isfunction(default) else repr(default)


def flags_of(command):
    """What each spelling of a flag takes, and the number of the command's arguments."""
    flags = {
        spelling: {
            "takes_value": not each.is_flag,
            "repeatable": each.multiple,
            "required": each.required,
            "choices": list(getattr(each.type, "choices", ())),
        }
        for each in command.params
        if isinstance(each, click.Option)
        for spelling in each.opts + each.secondary_opts
    }
    return {"arguments": sum(isinstance(p, click.Argument) for p in command.params), "flags": flags}


def evaluate(flags):
    """The JSON that `fasttree evaluate` prints for the penguins."""
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        main(["evaluate", str(PENGUINS), "--json", *shlex.split(flags)])
    return json.loads(printed.getvalue())


def scores_in(printed):
    return {
        f"{algorithm} {metric}": summary["scores"]
        for algorithm, metrics in printed["results"].items()
        for metric, summary in metrics.items()
    }


def keys_in(printed, prefix=""):
    """The path of each key, such as "details.tree.verdict"."""
    for key, value in printed.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys_in(value, f"{prefix}{key}.")


def result_attributes():
    """Attributes that objects get when they are made or fitted, which their classes do not show."""
    table = ft.read_table(PENGUINS, target="species")
    tree = ft.DecisionTreeClassifier(max_depth=1, prune="cv")
    with warnings.catch_warnings(action="ignore"):
        comparison = ft.compare({"tree": tree}, table.X, table.y, resampling=ft.KFold(2))
    tree.fit(table.X, table.y)
    return {
        "Table": table,
        "Comparison": comparison,
        "Evaluation": comparison["tree"],
        "Difference": comparison["tree"].versus_baseline,
        "DecisionTreeClassifier": tree,
        "pruning_curve_": tree.pruning_curve_,
    }


def record():
    return {
        "names": {name: parameters_of(value) for name, value in public_objects().items()},
        "attributes": {
            name: sorted(each for each in vars(value) if not each.startswith("_"))
            for name, value in result_attributes().items()
        },
        "commands": {name: flags_of(each) for name, each in entry.fasttree.commands.items()},
        "json_keys": {FLAG_SETS[0]: list(keys_in(evaluate(FLAG_SETS[0])))},
        "scores": {flags: scores_in(evaluate(flags)) for flags in FLAG_SETS},
    }


if __name__ == "__main__":
    sections = (
        f"{json.dumps(section)}: {{\n"
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for section, entries in record().items()
    )
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(sections) + "\n}\n", encoding="utf-8")
