"""What the report says of the fitted model: its size, its settings and what self-tuning chose."""

from collections.abc import Iterator
from typing import Any

from fasttree._wording import counted
from fasttree.export import settings, spelling
from fasttree.export.outline import Outline
from fasttree.report.markup import TitledTable

_LONGEST_SETTING = 300


def summarize(outline: Outline) -> TitledTable:
    model, name = outline.model, type(outline.model).__name__
    leaves = counted(sum(tree.n_leaves for tree in model.trees_), "leaf", "leaves")
    lines = [["Setting", "Value", "From"], *_setting_lines(outline)]
    if outline.is_forest:
        leaves = f"{counted(outline.n_trees, 'tree')} and {leaves}"
    article = "An" if name[0] in "AEIOU" else "A"
    return TitledTable("The model", lines, f"{article} {name} of {leaves}.")


def _setting_lines(outline: Outline) -> Iterator[list[str]]:
    """The settings that are in force: chosen ones first, then given ones, then the defaults."""
    model, fitted = outline.model, outline.model.settings_
    given, defaults = model.get_params(), type(model)().get_params()
    chosen: dict[str, Any] = {}
    if given.get("prune") or given.get("shrinkage") == "cv":
        chosen = {"leaves": model.get_n_leaves()} if model.pruning_curve_ else {}
        if fitted.n_inner_folds:
            chosen["inner folds"] = fitted.n_inner_folds
        if given["prune"] == "auto":
            names = ("prune_metric", "shrinkage", "min_level_rows")
            chosen |= {name: getattr(fitted, name) for name in names if given[name] is None}
            if model.tree_.formulas:  # they are never shrunk
                chosen.pop("shrinkage", None)
        if fitted.asked_metric:
            chosen["prune_metric"] = settings.tuning_aim(fitted)
        if fitted.threshold is not None:
            chosen["threshold"] = settings.threshold(fitted, outline.classes)
        if given["shrinkage"] == "cv":
            chosen["shrinkage"] = fitted.shrinkage
        if given["lookahead"] != fitted.lookahead:
            chosen["lookahead"] = fitted.lookahead
    if given["min_samples_split"] == "auto":
        chosen["min_samples_split"] = model.min_samples_split_
    in_words = {
        "class_weight": settings.class_weights(fitted, outline.classes),
        "costs": settings.costs(fitted, outline.classes),
        "monotonic_cst": settings.fitted_limits(fitted, outline.classes, outline.columns),
        "positive": "" if fitted.positive is None else _spelled(model.positive_),
    }
    lines = [[name, _spelled(value), "self-tuning"] for name, value in chosen.items()]
    for name, value in given.items():
        is_default = repr(value) == repr(defaults[name])
        is_idle = is_default and (not value or value == "auto") and not in_words.get(name)
        if name not in chosen and name != "n_jobs" and not is_idle:
            source = "default" if is_default else "given"
            lines.append([name, in_words.get(name) or _spelled(value), source])
    yield from sorted(lines, key=lambda line: ["self-tuning", "given", "default"].index(line[2]))


def _spelled(value: Any) -> str:
    if isinstance(value, float):
        return spelling.rounded(value)
    return spelling.brief(value, _LONGEST_SETTING)
