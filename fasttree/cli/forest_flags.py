"""The flags that ask for a forest, and give it settings of its own."""

import contextlib
from typing import Any

import click

from fasttree.cli.flags import gathered

# A forest beside the tree shares these of its flags, but not the limits on size.
SHARED_WITH_FOREST = ("criterion", "class_weight", "monotonic_cst", "random_state", "n_jobs")

_MAX_TREES = 10_000
_WORDS = {"true": True, "false": False, "none": None}
# Other flags set these for every model, or the command would show nothing of them.
_NOT_OWN = {
    *("categorical_features", "class_weight", "costs", "monotonic_cst", "positive"),
    *("n_jobs", "random_state", "oob_score", "verbose"),
}


def own_forest_names() -> list[str]:
    """The parameters that --forest-with can set."""
    from fasttree import RandomForestClassifier

    return [name for name in RandomForestClassifier().get_params() if name not in _NOT_OWN]


def spell_forest_settings(settings: dict[str, Any]) -> str:
    """As they are typed after --forest-with."""
    return ",".join(f"{name.replace('_', '-')}={value}".lower() for name, value in settings.items())


def _read_own(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, Any] | None:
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
    return own or None


def _value(text: str) -> Any:
    """As in Python, 1 is a count and 1.0 a share."""
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


forest_options = gathered(
    "forest",
    "The forest",
    click.option(
        "--forest",
        is_flag=True,
        default=None,
        help="evaluate and compare add a random forest beside the tree; fit saves one.",
    ),
    click.option(
        "--forest-with",
        metavar="SETTINGS",
        multiple=True,
        callback=_read_own,
        help="--forest with its own settings, such as max-depth=8,max-features=0.5.",
    ),
    click.option(
        "--trees",
        metavar="N",
        type=click.IntRange(1, _MAX_TREES),
        help="The trees in the forest.  [default: 100]",
    ),
)


def check_forest(forest: dict[str, Any]) -> None:
    if forest.keys() == {"trees"}:
        raise click.UsageError("--trees needs --forest")
    if "trees" in forest and "n_estimators" in forest.get("forest_with", ()):
        raise click.UsageError("--trees and --forest-with both give the number of trees")


def borrowed_from_tree(settings: dict[str, Any], forest: dict[str, Any]) -> str:
    """What `fit --forest` takes from the tree's flags, though a forest beside the tree does not.

    It is spelled for --forest-with. With that flag, every command must make the same forest.
    """
    own, borrowed = forest.get("forest_with", {}), {}
    for name, value in settings.items():
        if name in SHARED_WITH_FOREST or name in own or value == "none":
            continue
        flag = f"--{name.replace('_', '-')}"
        if name not in own_forest_names():
            raise click.UsageError(f"{flag} is for a single tree, so it excludes --forest")
        borrowed[name] = value
    if own and borrowed:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in borrowed)
        raise click.UsageError(
            f"beside --forest-with, {flags} would be for a single tree: leave that out, or give "
            f"the forest all of it with --forest-with {spell_forest_settings(own | borrowed)}"
        )
    return spell_forest_settings(borrowed)
