"""The flags that ask for a forest, and give it settings of its own."""

import contextlib
from typing import Any

import click

import fasttree as ft
from fasttree._wording import counted, option
from fasttree.cli.flags import count, flag, gathered, usage_errors

_MAX_TREES = 10_000
_WORDS = {"true": True, "false": False, "none": None}
# Other flags set these for every model, or the command would show nothing of them.
_NOT_OWN = {
    *("categorical_features", "class_weight", "costs", "monotonic_cst", "positive"),
    *("n_jobs", "random_state", "oob_score", "verbose", "warm_start"),
}


def own_forest_names() -> list[str]:
    """The parameters that --forest-with can set."""
    names = "kind", *ft.RandomForestClassifier().get_params()
    return [name for name in names if name not in _NOT_OWN]


def spell_forest_settings(settings: dict[str, Any]) -> str:
    """As they are typed after --forest-with."""
    return ",".join(f"{name.replace('_', '-')}={value}".lower() for name, value in settings.items())


def _read_own(texts: tuple[str, ...]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    for part in (part for text in texts for part in text.split(",")):
        typed, _, text = (word.strip() for word in part.partition("="))
        name = "n_estimators" if typed == "trees" else typed.replace("-", "_")
        if not text:
            raise click.BadParameter(f"give NAME=VALUE, such as max-depth=8, not {part!r}")
        if name not in own_forest_names():
            names = ", ".join(own_forest_names()).replace("_", "-")
            raise click.BadParameter(f"{typed!r} is not one of the forest's own settings: {names}")
        if own.setdefault(name, _value(text)) != _value(text):
            raise click.BadParameter(f"{typed} has two values")
    return own


def _value(text: str) -> Any:
    """As in Python, 1 is a count and 1.0 a share."""
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


forest_options = gathered(
    "forest",
    "The forest",
    flag("--forest", "evaluate and compare add a random forest beside the tree; fit saves one."),
    flag(
        "--forest-with SETTINGS",
        "--forest with its own settings, such as kind=oblique,max-depth=8,max-features=0.5.",
        _read_own,
        multiple=True,
    ),
    count("--trees N", 1, "The trees in the forest.  [default: 100]", most=_MAX_TREES),
)


def check_forest(forest: dict[str, Any]) -> None:
    if forest.keys() == {"trees"}:
        raise click.UsageError("--trees needs --forest")
    if "trees" in forest and "n_estimators" in forest.get("forest_with", ()):
        raise click.UsageError("--trees and --forest-with both give the number of trees")


def borrowed_from_tree(settings: dict[str, Any], forest: dict[str, Any]) -> dict[str, Any]:
    """What `fit --forest` takes from the tree's flags, though a forest beside the tree does not.

    With --forest-with, every command must make the same forest.
    """
    from fasttree.workflow.estimators import SHARED_WITH_FOREST

    own, borrowed = forest.get("forest_with", {}), {}
    for name, value in settings.items():
        if name in SHARED_WITH_FOREST or name in own or value == "none":
            continue
        if name not in own_forest_names():
            raise click.UsageError(f"{option(name)} is for a single tree, so it excludes --forest")
        borrowed[name] = value
    if own and borrowed:
        flags = " and ".join(map(option, borrowed))
        raise click.UsageError(
            f"beside --forest-with, {flags} would be for a single tree: leave that out, or give "
            f"the forest all of it with --forest-with {spell_forest_settings(own | borrowed)}"
        )
    return borrowed


def make_forest(tree: Any, flags: dict[str, Any], **borrowed: Any) -> Any:
    from fasttree.workflow.estimators import FORESTS, forest_beside

    n_trees = {"n_estimators": flags["trees"]} if "trees" in flags else {}
    own = dict(flags.get("forest_with", {}))
    if (kind := own.pop("kind", "random")) not in FORESTS:
        kinds = ", ".join(FORESTS)
        raise click.UsageError(f"--forest-with: kind must be one of {kinds}, not {kind!r}")
    forest = forest_beside(tree, kind, **borrowed, **n_trees)
    known = [name for name in own_forest_names() if name in forest.get_params()]
    if unknown := [name for name in own if name not in known]:
        sentence = f"kind={kind} has no {' or '.join(unknown)}; it has {', '.join(known)}"
        raise click.UsageError(f"--forest-with: {sentence.replace('_', '-')}")
    with usage_errors("--forest-with: "):
        forest.set_params(**own).check_parameters()
    return forest


def describe_forest(forest: Any) -> str:
    """The sentence that says which forest it is, in the words of --forest-with."""
    from fasttree.workflow.estimators import FORESTS

    kind = next(kind for kind, classes in FORESTS.items() if type(forest) in classes.values())
    defaults = type(forest)().get_params() | {"kind": "random"}
    given = forest.get_params() | {"kind": kind}
    own = {
        name: given[name] for name in own_forest_names() if given.get(name) != defaults.get(name)
    }
    trees = counted(own.pop("n_estimators", forest.n_estimators), "tree")
    if not own:
        return f"The forest has {trees} with no limit on their size; --forest-with sets limits."
    return f"The forest has {trees} with {spell_forest_settings(own)}."
