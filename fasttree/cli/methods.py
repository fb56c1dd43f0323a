"""The flags that choose how rows are split into training and test."""

from typing import Any

import click

import fasttree as ft
from fasttree.cli.flags import count, flag, gathered

# For each method, the flag that picks it and the flags that go with it. The first that fits wins.
_COMPANIONS = {
    "test": {"gap", "test_table", "test_query"},
    "time": {"folds", "gap"},
    "leave_one_out": set(),
    "bootstrap": {"repeats"},
    "test_size": {"repeats"},
    "folds": {"repeats"},
}
_MAX_REPEATS = 10_000


def _share_or_rows(size: float) -> float | int:
    if 0 < size < 1:
        return size
    if size >= 1 and size.is_integer():
        return int(size)
    raise click.BadParameter("give a share between 0 and 1, or a whole number of rows")


independent_option = flag(
    "--independent",
    "The rows are independent draws: shuffle them freely, and run no stricter test.",
)
method_options = gathered(
    "method",
    "Splitting the rows",
    count("--folds K", 2, "Cross-validate.  [default: 10]"),
    flag(
        "--test-size N",
        "Hold out this share, or this many rows, in place of folds.",
        _share_or_rows,
        type=float,
    ),
    flag("--test TEST", "Fit on DATA and score on this table, unsplit."),
    flag("--test-table NAME", "The table of TEST.  [default: --table, if TEST is a database]"),
    flag("--test-query SQL", "The query for TEST.  [default: --query, if TEST is a database]"),
    flag("--leave-one-out", "Test each row, or group, alone."),
    flag("--bootstrap", "Train on rows drawn with replacement, and test on the rest."),
    count("--repeats R", 1, "Repeat with other shuffles.", most=_MAX_REPEATS),
    count("--gap N", 0, "Rows to skip before each --time test."),
    independent_option,
)


def splitting_keywords(method: dict[str, Any], roles: dict[str, str], seed: int) -> dict[str, Any]:
    """The harness's `independent` and `resampling`."""
    if "independent" in method and roles.keys() & {"group", "time"}:
        raise click.UsageError("--independent excludes --group and --time")
    keywords = {"independent": "independent" in method}
    resampling = _resampling(method, seed, "time" in roles)
    return keywords if resampling is None else keywords | {"resampling": resampling}


def _resampling(method: dict[str, Any], seed: int, in_time_order: bool) -> Any:
    """With --test there is none, unless a tree's inner folds must follow --time."""
    asked = method.keys() | ({"time"} if in_time_order else set())
    chosen = next((name for name in _COMPANIONS if name in asked), "folds")
    if "gap" in method and not in_time_order:
        raise click.UsageError("--gap needs --time")
    if method.keys() & {"test_table", "test_query"} and "test" not in method:
        raise click.UsageError("--test-table and --test-query need --test, which may repeat DATA")
    for other in sorted(method.keys() - _COMPANIONS[chosen] - {chosen, "independent"}):
        raise click.UsageError(f"--{chosen} and --{other} exclude each other".replace("_", "-"))
    keywords = {"folds": "n_folds", "test_size": "test_size", "repeats": "repeats", "gap": "gap"}
    given = {keywords[name]: value for name, value in method.items() if name in keywords}
    if in_time_order:
        return ft.TimeSplit(**given)
    if chosen == "test":
        return None
    if chosen == "leave_one_out":
        return ft.LeaveOneOut()
    shuffled = {"test_size": ft.HoldOut, "bootstrap": ft.Bootstrap}
    return shuffled.get(chosen, ft.KFold)(**given, seed=seed)
