"""A model's settings in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from fasttree.export import spelling
from fasttree.models.settings import FittedSettings

_MAX_LISTED = 8


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MAX_LISTED:,} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(items[:_MAX_LISTED]) + more


def class_weights(settings: FittedSettings, classes: Sequence[Any]) -> str:
    """Such as `bad=5, good=1`; empty without class weights."""
    pairs = zip(classes, settings.class_weight or (), strict=False)
    return _some([f"{spelling.plain(label)}={spelling.rounded(weight)}" for label, weight in pairs])


def costs(settings: FittedSettings, classes: Sequence[Any]) -> str:
    """Empty without costs."""
    return _listed_costs([(classes[a], classes[p], cost) for a, p, cost in settings.costs or ()])


def costs_sentence(by_label: Mapping[tuple[Any, Any], float]) -> str:
    triples = [(*pair, cost) for pair, cost in by_label.items()]
    return f"Costs: {_listed_costs(triples)}; any other mistake costs 1."


def _listed_costs(triples: Sequence[tuple[Any, Any, float]]) -> str:
    """Such as `5 for predicting good when it is bad`, from actual class, predicted and cost."""
    return _some(
        [
            f"{spelling.rounded(cost)} for predicting {spelling.plain(predicted)} "
            f"when it is {spelling.plain(actual)}"
            for actual, predicted, cost in triples
        ]
    )


def leaf_notes(settings: FittedSettings, classes: Sequence[Any]) -> list[str]:
    """Why a leaf's prediction need not be the majority class, or the mean, of its rows."""
    notes = []
    if weights := class_weights(settings, classes):
        notes.append(
            f"Class weights ({weights}) decide each prediction; the shares shown are unweighted."
        )
    if listed := costs(settings, classes):
        notes.append(f"Each prediction has the least expected cost: {listed}, other mistakes 1.")
    if settings.shrinkage:
        weighted = " weighted" if weights else ""
        what = f"p is the predicted class's{weighted} probability," if classes else "Each mean is"
        strength = spelling.rounded(settings.shrinkage)
        notes.append(f"{what} drawn towards those of the nodes above (shrinkage {strength}).")
    if any(settings.monotonic_cst or ()):
        values = "Shares" if classes else "Means"
        notes.append(f"{values} are clipped where the monotonic constraints require it.")
    return notes
