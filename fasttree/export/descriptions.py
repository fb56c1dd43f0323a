"""Sentences that describe a model. Each is empty where it has nothing to say."""

from typing import Any

from fasttree._wording import counted, option, quoted
from fasttree.export import settings, spelling


def describe_size(model: Any) -> str:
    """Such as "a tree of 5 leaves and depth 3"."""
    leaves = counted(sum(tree.n_leaves for tree in model.trees_), "leaf", "leaves")
    if model.kind == "forest":
        kind = "an oblique forest" if model._has_sums else "a forest"
        return f"{kind} of {counted(len(model.trees_), 'tree')} and {leaves}"
    return f"a tree of {leaves} and depth {model.get_depth()}"


def describe_subtree(whole: Any, subtree: Any) -> str:
    """Such as "40 leaves. Its best subtree of 12 leaves"; empty if nothing was cut."""
    if (n_leaves := subtree.get_n_leaves()) == whole.get_n_leaves():
        return ""
    size = counted(n_leaves, "leaf", "leaves")
    return f"{whole.get_n_leaves():,} leaves. Its best subtree of {size}"


def describe_aims(model: Any, threshold: float | None = None) -> list[str]:
    """The costs and monotonic limits that it was given. `threshold` is one that gave the costs."""
    positive = getattr(model, "positive", None)
    lines = [settings.costs_sentence(costs)] if (costs := getattr(model, "costs", None)) else []
    if threshold is not None:
        lines.append(
            f"So the positive class, {quoted(positive)}, is predicted where its probability is "
            f"above {threshold:g}. {option('positive')} chooses the class."
        )
    if limited := settings.limits(model.monotonic_cst or {}, positive):
        lines.append(f"By {option('monotonic_cst', flag='monotonic')}, {limited}.")
    return lines


def describe_forest_rules(forest: Any) -> str:
    """What stands in the place of a forest's rules."""
    labels = forest.classes_.tolist() if forest.task == "classification" else []
    limited = settings.fitted_limits(forest.settings_, labels, forest.columns_)
    targets = "Python" if forest._has_sums else "Python, ONNX and, up to a size, SQL"
    text = f"A forest has too many rules to print. It exports to {targets}."
    return f"{text}\nIn each of its trees, {limited}." if limited else text


def describe_tuning(model: Any) -> str:
    """What `prune="auto"` chose, or an oblique forest."""
    if getattr(model, "min_samples_split", None) == "auto":
        return f"By its left-out rows, it splits nodes of {model.min_samples_split_} rows or more."
    if getattr(model, "prune", None) != "auto":
        return ""
    chosen = model.settings_
    if not chosen.n_inner_folds:
        return "The rows were too few to tune on, so the tree is not pruned."
    leaves = counted(model.get_n_leaves(), "leaf", "leaves")
    choices = [leaves if model.pruning_curve_ else f"a larger tree, cut to {leaves}"]
    if model.shrinkage in (None, "cv") and not model.tree_.formulas:
        strength = chosen.shrinkage
        choices.append(f"shrinkage {spelling.rounded(strength)}" if strength else "no shrinkage")
    if model.lookahead:
        choices.append("the tree found by lookahead" if chosen.lookahead else "the greedy tree")
    if chosen.min_level_rows > 1 and model.columns_.levels:
        choices.append(f"levels of under {chosen.min_level_rows} rows count as unseen")
    folds = f"{chosen.n_inner_folds} inner folds" if chosen.n_inner_folds > 1 else "held-out rows"
    if chosen.threshold is not None:
        choices.append(settings.threshold(chosen, model.classes_.tolist()))
    weighted = "class-weighted " if chosen.class_weight and chosen.threshold is None else ""
    return f"Tuned for {weighted}{settings.tuning_aim(chosen)} on {folds}: {', '.join(choices)}."
