"""Refusing by name what cannot be done on partitions, before any row is read."""

from typing import Any

from fasttree._wording import option
from fasttree.tree.criteria import criterion_named

_HINT = "fit a fasttree tree without it, or use a sample that fits in memory"


def check_supported(algorithm: Any, name: str | None = None, is_fitted: bool = False) -> None:
    """Raises ValueError unless `algorithm` is ours and, if it is to be fitted, can grow there."""
    kind = getattr(algorithm, "__name__", type(algorithm).__name__)
    what = kind if name in (None, kind) else f"{name} ({kind})"
    if not _is_ours(algorithm) or (getattr(algorithm, "_has_sums", False) and not is_fitted):
        raise ValueError(
            f"{what} is not supported on a partitioned table: only fasttree's trees, random "
            "forests, extra trees and Zero Rule are. Use one of them, or a sample that fits in "
            "memory"
        )
    settings = {} if is_fitted else algorithm.get_params()
    unsupported = {
        "lookahead": bool(settings.get("lookahead")),
        "split_columns": settings.get("split_columns", 1) != 1,
        "leaf_columns": bool(settings.get("leaf_columns")),
        "criterion": "criterion" in settings
        and not criterion_named(algorithm.criterion).is_of_sums,
    }
    for setting in (setting for setting, is_used in unsupported.items() if is_used):
        given = option(setting, settings[setting])
        raise ValueError(f"{given} is not supported on a partitioned table; {_HINT}")


def _is_ours(algorithm: Any) -> bool:
    """A subclass with its own `fit` or `predict` would expect the rows in memory."""
    methods = [getattr(algorithm, name, None) for name in ("fit", "predict")]
    homes = [str(getattr(method, "__module__", "")) for method in methods]
    is_reference = type(algorithm).__module__.startswith("fasttree.reference")
    return all(home.startswith("fasttree.models") for home in homes) and not is_reference
