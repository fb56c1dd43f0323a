"""fasttree compare: several algorithms on the same splits."""

import ast
import importlib
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from fasttree._extras import require
from fasttree.cli.flags import Sectioned, flag
from fasttree.cli.model_flags import check_settings, in_memory_settings, tree_options
from fasttree.cli.shared_flags import evaluation_options

_ALGORITHM = re.compile(r"(?P<module>\w[\w.]*):(?P<call>(?P<name>\w+)(?:\(.*\))?)", re.DOTALL)


@click.command(cls=Sectioned)
@flag(
    "--algorithm MODULE:NAME",
    "An estimator or a function, such as 'sklearn.ensemble:RandomForestClassifier' or "
    "'sklearn.svm:SVC(C=10)'; repeatable. The current folder is searched too.",
    name="algorithms",
    multiple=True,
)
@flag(
    "--tree SETTINGS",
    "A tree with some flags changed, such as max-depth=3,prune=none; repeatable.",
    name="variants",
    multiple=True,
)
@evaluation_options
def command(algorithms: tuple[str, ...], variants: tuple[str, ...], **flags: Any) -> None:
    """Test several algorithms on the same splits.

    The tree that the flags describe and Zero Rule always take part.
    """
    settings = flags["settings"]
    trees = {f"tree({text})": settings | _changed_settings(text) for text in variants}
    for each in settings, *trees.values():
        check_settings(each, flags["forest"], flags["objective"])
    reserved = {"tree", "zero_rule", *(["forest"] if flags["forest"] else [])}
    seed = settings["random_state"]
    others = dict(_load(text, algorithms, reserved, seed) for text in algorithms)
    if "scheduler" in flags["cluster"]:
        _send_local_modules_by_value()

    from fasttree.cli.evaluating import EvaluationCommand

    in_memory_flags = in_memory_settings(settings, *trees.values())
    run = EvaluationCommand(flags, {"--algorithm": algorithms, **in_memory_flags})
    own = {"tree": run.models["tree"]} | {name: run.make_tree(each) for name, each in trees.items()}
    comparison = run.compare(own | run.models | others, run.output.has_report, bool(others))
    run.output.deliver(comparison, run.datasets, seed)


def _changed_settings(text: str) -> dict[str, Any]:
    """Read `max-depth=3,prune=none` as the flags of those names would be read."""
    parser = click.command(add_help_option=False)(tree_options(lambda settings: None))
    pairs = (part.strip().partition("=") for part in text.split(","))
    arguments = [f"--{name.replace('_', '-')}{sign}{value}" for name, sign, value in pairs]
    try:
        context = parser.make_context("--tree", arguments)
    except click.UsageError as error:
        raise click.UsageError(f"--tree {text}: {error.format_message()}") from None
    typed = click.core.ParameterSource.COMMANDLINE
    return {k: v for k, v in context.params.items() if context.get_parameter_source(k) is typed}


def _load(text: str, all_texts: tuple[str, ...], reserved: set[str], seed: int) -> tuple[str, Any]:
    """The algorithm, and the shortest name that tells it from the others."""
    parts = _ALGORITHM.fullmatch(text)
    if parts is None:
        raise click.UsageError(f"--algorithm is MODULE:NAME or MODULE:NAME(a=1), not {text!r}")
    keywords = _keywords(parts["call"])
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        algorithm = getattr(importlib.import_module(parts["module"]), parts["name"])
        if isinstance(algorithm, type) or keywords is not None:
            algorithm = algorithm(**keywords or {})
    except Exception as error:  # the user's own code may raise anything
        raise ValueError(f"--algorithm {text}: {type(error).__name__}: {error}") from error
    if getattr(algorithm, "random_state", seed) is None:
        algorithm.random_state = seed
    name = parts["call"]
    clashes = name in reserved or sum(t.endswith(f":{name}") for t in all_texts) > 1
    return text if clashes else name, algorithm


def _send_local_modules_by_value() -> None:
    """A cluster's workers cannot import the modules of the current folder, so they get the code."""
    cloudpickle = require("cloudpickle", "dask")
    for name, module in list(sys.modules.items()):
        path = Path(getattr(module, "__file__", None) or "")
        is_local = path in (Path.cwd() / f"{name}.py", Path.cwd() / name / "__init__.py")
        if is_local and name != "fasttree":
            cloudpickle.register_pickle_by_value(module)


def _keywords(call: str) -> dict[str, Any] | None:
    """The arguments in `Name(a=1)`, or None if there are no brackets."""
    try:
        match ast.parse(call, mode="eval").body:
            case ast.Name():
                return None
            case ast.Call(args=[], keywords=keywords):
                return {str(each.arg): ast.literal_eval(each.value) for each in keywords}
    except (SyntaxError, ValueError):
        pass
    raise click.UsageError(f"--algorithm takes named, plain values, as in Name(a=1), not {call!r}")
