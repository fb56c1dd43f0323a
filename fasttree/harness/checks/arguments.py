"""Checks of arguments that are valid, but may not be what the caller meant."""

from collections.abc import Mapping
from typing import Any

from fasttree.harness.execution.algorithms import is_estimator, is_fitted
from fasttree.harness.wording import title


def refitted_models(algorithms: Mapping[str, Any]) -> list[str]:
    def is_refitted(algorithm: object) -> bool:
        if not (is_estimator(algorithm) and is_fitted(algorithm)):
            return False
        # A frozen estimator is its own clone, and ignores `fit`.
        return getattr(algorithm, "__sklearn_clone__", lambda: None)() is not algorithm

    return [
        f"{title(name)} is already fitted, but that fit is not what is tested: a copy is refitted "
        "on each split of these rows. To test it as it is, use ft.score(model, X, y)."
        for name, algorithm in algorithms.items()
        if is_refitted(algorithm)
    ]
