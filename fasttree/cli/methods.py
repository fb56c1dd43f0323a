"""The flags that choose how rows are split into training and test."""

from typing import Any

import click

from fasttree.cli.flags import gathered

# For each method, the flag that picks it and the flags that go with it. The first that fits wins.
_COMPANIONS = {
    "time": {"folds", "gap"},
    "leave_one_out": set(),
    "bootstrap": {"repeats"},
    "test_size": {"repeats"},
    "folds": {"repeats"},
}


def _share_or_rows(_context: Any, _option: Any, size: float | None) -> float | int | None:
    if size is None or 0 < size < 1:
        return size
    if size >= 1 and size.is_integer():
        return int(size)
    raise click.BadParameter("give a share between 0 and 1, or a whole number of rows")


method_options = gathered(
    "method",
    "Splitting the rows",
    click.option(
        "--folds", metavar="K", type=click.IntRange(2), help="Cross-validate.  [default: 10]"
    ),
    click.option(
        "--test-size",
        metavar="N",
        type=float,
        callback=_share_or_rows,
        help="Hold out this share, or this many rows, in place of folds.",
    ),
    click.option(
        "--leave-one-out", is_flag=True, default=None, help="Test each row, or group, alone."
    ),
    click.option(
        "--bootstrap",
        is_flag=True,
        default=None,
        help="Train on rows drawn with replacement, and test on the rest.",
    ),
    click.option(
        "--repeats", metavar="R", type=click.IntRange(1), help="Repeat with other shuffles."
    ),
    click.option(
        "--gap", metavar="N", type=click.IntRange(0), help="Rows to skip before each --time test."
    ),
)


def make_resampling(method: dict[str, Any], seed: int, in_time_order: bool) -> Any:
    """The resampling that the flags describe."""
    import fasttree as ft

    picked = (name for name in _COMPANIONS if name in method)
    chosen = "time" if in_time_order else next(picked, "folds")
    for other in sorted(method.keys() - _COMPANIONS[chosen] - {chosen}):
        complaint = (
            "--gap needs --time"
            if other == "gap"
            else f"--{chosen} and --{other} exclude each other"
        )
        raise click.UsageError(complaint.replace("_", "-"))
    keywords = {"folds": "n_folds", "test_size": "test_size", "repeats": "repeats", "gap": "gap"}
    given = {keywords[name]: value for name, value in method.items() if name in keywords}
    if chosen == "time":
        return ft.TimeSplit(**given)
    if chosen == "leave_one_out":
        return ft.LeaveOneOut()
    shuffled = {"folds": ft.KFold, "test_size": ft.HoldOut, "bootstrap": ft.Bootstrap}
    return shuffled[chosen](**given, seed=seed)
