"""Notes on arguments that are valid, but may not be what the caller meant."""

from collections.abc import Iterable, Mapping
from typing import Any

from fasttree.data.targets import check_mape
from fasttree.data.wording import listed
from fasttree.harness.execution.algorithms import gets_codes, is_estimator, is_fitted
from fasttree.harness.metrics.named import Scorer
from fasttree.harness.target import Target
from fasttree.harness.wording import named, title


def refitted_models(algorithms: Mapping[str, Any]) -> list[str]:
    def is_refitted(algorithm: Any) -> bool:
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


def numbered_levels(algorithms: Mapping[str, Any], X: Any) -> list[str]:
    others = [name for name, algorithm in algorithms.items() if gets_codes(algorithm, X)]
    coded = [column.name for column in X.columns if column.levels] if others else []
    if not coded:
        return []
    return [
        f"For {listed(others)}, the levels of the {named(coded, 'column', 'columns')} are "
        "numbered in sorted order, which may not suit them."
    ]


def check_metrics(scorers: Iterable[Scorer], target: Target) -> None:
    if any(scorer.same_as == "mape" for scorer in scorers):
        check_mape(target.values, target.weights)


def metric_notes(scorers: Iterable[Scorer], target: Target, positive: Any = None) -> list[str]:
    check_metrics(scorers, target)
    return []
