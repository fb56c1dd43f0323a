"""What a fitted model has learned, as plain versioned data. Model files and pickles both hold it.

Nothing that comes back is trusted: each field is checked, and a fault is a ValueError.
"""

from types import NoneType
from typing import Any

import numpy as np

from fasttree.models.fitted_members import FittedMembers, own_class_weights
from fasttree.models.settings import FittedSettings
from fasttree.models.store import columns as saved_columns
from fasttree.models.store import trees as saved_trees
from fasttree.models.store.calibrations import read_calibration, spell_calibration
from fasttree.models.store.fields import State, field, read_array
from fasttree.models.store.migrations import FORMAT_VERSION, check_version, migrated
from fasttree.models.store.profile import read_profile, spell_profile
from fasttree.models.tuning import PruningCurve
from fasttree.schema.columns import Columns
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.ensemble import Ensemble, TreeView, pack
from fasttree.tree.flat import Tree
from fasttree.tree.from_leaves import follows_from_leaves
from fasttree.tree.sum_ensemble import SumEnsemble, pack_with_sums

_LEARNED = (
    *("columns_", "_named", "classes_", "target_name_", "settings_"),
    *("tree_", "pruning_curve_", "_members", "oob_score_", "_calibration", "_profile"),
    "min_samples_split_",
    "_draws",  # not saved at all: it grows with the training rows
)
_CURVE_ARRAYS = {
    "alphas": np.float64,
    "n_leaves": np.intp,
    "errors": np.float64,
    "standard_errors": np.float64,
}


def pickled(model: Any) -> State:
    """A pickle holds what a model file does, beside the other attributes as they are."""
    learned = learned_state(model) if model.__sklearn_is_fitted__() else {}
    return {
        "format_version": FORMAT_VERSION,
        "attributes": {name: value for name, value in vars(model).items() if name not in _LEARNED},
        **learned,
    }


def unpickle(model: Any, state: State) -> None:
    check_version(state)
    vars(model).update(field(state, "attributes", dict))
    if "columns" in state:
        groups = state.get("trees")  # `restore` empties the list, which is the caller's
        restore(model, state | {"trees": groups[:]} if isinstance(groups, list) else state)


def learned_state(model: Any) -> State:
    classes, calibration = getattr(model, "classes_", None), getattr(model, "_calibration", None)
    state = {
        "target_name": None if model.target_name_ is None else str(model.target_name_),
        "named": model._named,
        "columns": [saved_columns.spell_column(column) for column in model.columns_],
        "file_style": saved_columns.spell_file_style(model.columns_.file_style),
        "classes": None if classes is None else saved_columns.spell_classes(classes),
        "settings": dict(vars(model.settings_)),
        "calibration": calibration and spell_calibration(calibration),
        "profile": model._profile and spell_profile(model._profile),
    }
    if model.kind == "forest":
        ensemble = model._members.ensemble
        trees = map(ensemble.as_packed, range(len(ensemble)))
        return state | {
            "forest": _spell_forest(model),
            "trees": saved_trees.packed_state(trees, leaves_only=bool(ensemble.criterion)),
        }
    if saved_trees.suits_plain_layout(model.tree_):
        state["tree"] = saved_trees.plain_state(model.tree_)
    else:
        state["trees"] = saved_trees.packed_state(model.trees_, leaves_only=False)
    return state | {"pruning_curve": model.pruning_curve_ and dict(vars(model.pruning_curve_))}


def restore(model: Any, state: State) -> None:
    """Gives the model what `learned_state` took, with the fields checked against each other.

    It empties the list `state["trees"]`.
    """
    state = migrated(state, getattr(model, "class_weight", None))
    columns = Columns(map(saved_columns.read_column, state["columns"]))
    if not columns or len(set(columns.names)) < len(columns):
        raise ValueError("there are no columns, or two of one name")
    columns.file_style = saved_columns.read_file_style(field(state, "file_style", dict))
    is_classifier = model.task == "classification"
    classes = field(state, "classes", dict if is_classifier else NoneType)
    learned: dict[str, Any] = (
        {"classes_": saved_columns.read_classes(classes)} if is_classifier else {}
    )
    n_classes = len(learned.get("classes_", ()))
    learned |= {
        "columns_": columns,
        "_named": field(state, "named", bool),
        "target_name_": field(state, "target_name", str, NoneType),
        "settings_": FittedSettings.read(state["settings"], len(columns), n_classes),
    }
    if (profile := field(state, "profile", dict, NoneType)) is not None:
        learned["_profile"] = read_profile(profile, columns)
    if (calibration := field(state, "calibration", dict, NoneType)) is not None:
        if not hasattr(model, "_calibration"):
            raise ValueError("it has a calibration, but predicts no quantiles")
        learned["_calibration"] = read_calibration(calibration)
    if model.kind == "forest":
        _restore_forest(model, state, learned)
        return
    if "trees" in state:
        trees = list(
            saved_trees.read_packed(field(state, "trees", list), False, columns, n_classes)
        )
    else:
        trees = [saved_trees.read_plain(field(state, "tree", dict), columns, n_classes)]
    if len(trees) > 1:
        raise ValueError(f"it has {len(trees):,} trees, but is not a forest")
    _check_suits_sums(trees[0], learned["settings_"])
    curve = field(state, "pruning_curve", dict, NoneType)
    curve = None if curve is None else _read_curve(curve)
    vars(model).update(learned, tree_=trees[0], pruning_curve_=curve)


def _check_suits_sums(tree: Tree, settings: FittedSettings) -> None:
    if (tree.fills is not None and settings.monotonic_cst) or (
        (tree.formulas or tree.slopes) and settings.shrinkage
    ):
        raise ValueError("the settings do not suit a tree with sums of columns")


def _spell_forest(model: Any) -> State:
    members: FittedMembers = model._members
    weights, criterion = members.class_weights, members.ensemble.criterion
    return {
        "criterion": criterion and criterion.name,
        "seeds": members.seeds,
        "class_weights": None if weights is None else [own or None for own in weights.tolist()],
        "oob_score": np.array([model.oob_score_] if hasattr(model, "oob_score_") else [], float),
    } | ({"min_samples_split": model.min_samples_split_} if model._has_sums else {})


def _restore_forest(model: Any, state: State, learned: dict[str, Any]) -> None:
    forest, columns, shared = (
        field(state, "forest", dict),
        learned["columns_"],
        learned["settings_"],
    )
    n_classes, name = len(learned.get("classes_", ())), field(forest, "criterion", str, NoneType)
    criterion = CRITERIA.get(name)
    is_known = criterion and criterion.task == model.task and follows_from_leaves(criterion)
    if name is not None and not is_known:
        raise ValueError(f"the forest cannot have the criterion {name!r:.40}")
    groups = field(state, "trees", list)
    trees = saved_trees.read_packed(groups, bool(criterion), columns, n_classes)
    levels = dict(columns.levels) or None
    if model._has_sums:
        members = [pack_with_sums(tree, keeps_inner=not criterion) for tree in trees]
        ensemble: Ensemble = SumEnsemble(members, criterion, levels)
        _check_oblique(ensemble, shared, model.task)
        learned["min_samples_split_"] = field(forest, "min_samples_split", int)
        if learned["min_samples_split_"] < 2:
            raise ValueError("min_samples_split is below 2")
    else:
        ensemble = Ensemble([pack(tree, not criterion) for tree in trees], criterion, levels)
    seeds = read_array(forest, "seeds", np.uint32, len(ensemble))
    if (weights := field(forest, "class_weights", list, NoneType)) is not None:
        if len(weights) != len(ensemble):
            raise ValueError("class_weights does not have one item for each tree")
        read = [FittedSettings.read({"class_weight": own}, 1, n_classes) for own in weights]
        weights = own_class_weights([own.class_weight for own in read], shared)
    scores = read_array(forest, "oob_score", np.float64).tolist()
    vars(model).update(learned, _members=FittedMembers(ensemble, seeds, weights))
    if scores:
        model.oob_score_ = scores[0]


def _check_oblique(ensemble: Ensemble, settings: FittedSettings, task: str) -> None:
    trees = [TreeView(ensemble, index) for index in range(len(ensemble))]
    _check_suits_sums(trees[0], settings)
    if task == "regression" and not all(tree.slopes for tree in trees):
        raise ValueError("a tree of an oblique regression forest has no slopes")
    if len({np.asarray(tree.fills).tobytes() for tree in trees}) > 1:
        raise ValueError("the trees differ in their fills")


def _read_curve(state: State) -> PruningCurve:
    n_sizes, chosen = len(read_array(state, "alphas", np.float64)), field(state, "chosen", int)
    if not 0 <= chosen < n_sizes:
        raise ValueError("the pruning curve's chosen size is not on it")
    arrays = {name: read_array(state, name, kind, n_sizes) for name, kind in _CURVE_ARRAYS.items()}
    return PruningCurve(**arrays, chosen=chosen)
