"""A model's settings in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from fasttree.export import spelling
from fasttree.models.settings import FittedSettings
from fasttree.schema.columns import Columns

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


def limits(directions: Mapping[Any, int], positive: Any) -> str:
    """Such as `the probability of bad never falls as duration rises`; empty without limits.

    `directions` are by column name, and speak of the class `positive`, or for None of a number.
    """
    parts = []
    for direction, verb in (1, "falls"), (-1, "rises"):
        if names := [spelling.plain(name) for name in directions if directions[name] == direction]:
            parts.append(f"never {verb} as {' or '.join(names)} rises")
    what = "prediction" if positive is None else f"probability of {spelling.plain(positive)}"
    return f"the {what} {', and '.join(parts)}" if parts else ""


def fitted_limits(settings: FittedSettings, classes: Sequence[Any], columns: Columns) -> str:
    """The `limits` of a fitted model, whose settings speak of the second class."""
    sign = -1 if settings.positive == 0 else 1
    pairs = zip(columns.names, settings.monotonic_cst or (), strict=False)
    positive = None if settings.positive is None else classes[settings.positive]
    return limits({name: sign * direction for name, direction in pairs}, positive)


def threshold(settings: FittedSettings, classes: Sequence[Any]) -> str:
    """Such as `bad is predicted where its probability is above 0.3`; empty unless it was tuned."""
    if settings.threshold is None or settings.positive is None:
        return ""
    positive = spelling.plain(classes[settings.positive])
    return f"{positive} is predicted where its probability is above {settings.threshold!r}"


def tuning_aim(settings: FittedSettings) -> str:
    """The metric that self-tuning aimed at, and why, if another was asked for."""
    asked = settings.asked_metric
    why = f" (a nearly constant answer would win on {asked} alone)" if asked else ""
    return f"{settings.prune_metric}{why}"


def average(settings: FittedSettings) -> str:
    """What a regression tree's nodes hold."""
    return "median" if settings.has_medians else "mean"


def leaf_notes(settings: FittedSettings, classes: Sequence[Any], columns: Columns) -> list[str]:
    """Why a leaf's prediction need not be the majority class, or the mean, of its rows."""
    notes = ["Each node predicts the median of its rows."] if settings.has_medians else []
    each = average(settings)
    if weights := class_weights(settings, classes):
        notes.append(
            f"Class weights ({weights}) decide each prediction; the shares shown are unweighted."
        )
    if listed := costs(settings, classes):
        notes.append(f"Each prediction has the least expected cost: {listed}, other mistakes 1.")
    if rule := threshold(settings, classes):
        notes.append(f"The class {rule}.")
    if settings.shrinkage:
        weighted = " weighted" if weights else ""
        what = (
            f"p is the predicted class's{weighted} probability," if classes else f"Each {each} is"
        )
        strength = spelling.rounded(settings.shrinkage)
        notes.append(f"{what} drawn towards those of the nodes above (shrinkage {strength}).")
    if limited := fitted_limits(settings, classes, columns):
        values = "Shares" if classes else f"{each.title()}s"
        notes.append(f"{values} are clipped so that {limited}.")
    return notes
