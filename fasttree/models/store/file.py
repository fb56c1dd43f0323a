"""The model file: JSON that holds a fitted model to the bit, and runs no code when it is read."""

import base64
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fasttree.io.addresses import refuse_address
from fasttree.io.output import atomic_write
from fasttree.models.base import Model
from fasttree.models.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from fasttree.models.forests import RandomForestClassifier, RandomForestRegressor
from fasttree.models.oblique_forests import ObliqueForestClassifier, ObliqueForestRegressor
from fasttree.models.parameters import plain
from fasttree.models.store import state
from fasttree.models.store.fields import State, field, spell_array
from fasttree.models.store.migrations import FORMAT_VERSION, check_version
from fasttree.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

_FORMAT = "fasttree-model"
_KINDS: dict[str, type[Model]] = {
    "DecisionTreeClassifier": DecisionTreeClassifier,
    "DecisionTreeRegressor": DecisionTreeRegressor,
    "ExtraTreesClassifier": ExtraTreesClassifier,  # ahead of the classes that they extend
    "ExtraTreesRegressor": ExtraTreesRegressor,
    "ObliqueForestClassifier": ObliqueForestClassifier,
    "ObliqueForestRegressor": ObliqueForestRegressor,
    "RandomForestClassifier": RandomForestClassifier,
    "RandomForestRegressor": RandomForestRegressor,
    "ZeroRuleClassifier": ZeroRuleClassifier,
    "ZeroRuleRegressor": ZeroRuleRegressor,
}


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a fitted model as JSON, exact to the bit.

    Parameters
    ----------
    model : estimator
        A fitted tree, forest or Zero Rule. A subclass is saved as the estimator that it extends.
    path : str or path-like
        The file. If writing fails, an earlier one there stays whole.

    Examples
    --------
    >>> import fasttree as ft
    >>> ft.save_model(ft.DecisionTreeRegressor().fit([[1], [2]], [10, 20]), "model.json")
    >>> ft.load_model("model.json").predict([[2]]).tolist()
    [20.0]
    """
    name = next((name for name, kind in _KINDS.items() if isinstance(model, kind)), None)
    if name is None:
        raise TypeError(
            f"save_model takes a fasttree model and then a path, not a {type(model).__name__}"
        )
    model._check_fitted()
    model.check_parameters()
    learned = state.learned_state(model)
    # A subclass is saved as the estimator that it extends.
    parameters = {key: getattr(model, key) for key in _KINDS[name]().get_params()}
    document = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "estimator": name,
        "parameters": {key: _spell(value) for key, value in parameters.items()},
        **learned,
    }
    document["checksum"] = _checksum(document)
    with atomic_write(path) as stream:
        stream.writelines(_lines(document))
        stream.write("\n")


def load_model(path: str | os.PathLike[str]) -> Any:
    """Reads a model that this release or an earlier one saved. It runs no code from the file.

    Parameters
    ----------
    path : str or path-like
        A file from `save_model` or `fasttree fit`.

    Returns
    -------
    estimator
        The fitted model, with its arguments.

    Raises
    ------
    ValueError
        If the file is damaged, edited, or of a newer version.

    Examples
    --------
    >>> import fasttree as ft
    >>> ft.save_model(ft.DecisionTreeRegressor(max_depth=3).fit([[1], [2]], [10, 20]), "model.json")
    >>> ft.load_model("model.json")
    DecisionTreeRegressor(max_depth=3)
    """
    refuse_address(path)
    try:
        return _read(_parsed(Path(path)))
    except (ValueError, RecursionError) as fault:
        raise ValueError(f"cannot load the model {os.fspath(path)}: {fault}") from None


def _parsed(path: Path) -> Any:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), "surrogatepass")
        del content  # `json.loads` of the bytes would hold the file three times over
        return json.loads(text)
    except ValueError as fault:
        raise ValueError(f"it is cut short, or is not JSON ({fault})") from None


def _read(document: Any) -> Model:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError("it is not a fasttree model file")
    check_version(document)
    name = field(document, "estimator", str)
    if name not in _KINDS:
        raise ValueError(f"the estimator {name!r:.40} is unknown")
    model = _KINDS[name]()
    parameters = _read_parameters(field(document, "parameters", dict))
    model.set_params(**parameters).check_parameters()
    checksum = _checksum(document)  # while the document is whole
    state.restore(model, document)
    if field(document, "checksum", str) != checksum:
        raise ValueError("it was changed after it was saved: its checksum does not match")
    return model


def _spell(parameter: Any) -> Any:
    """A parameter in JSON's types. A dict becomes pairs, since its keys need not be text."""
    if isinstance(parameter, np.random.RandomState | np.random.Generator):
        return None
    if callable(parameter):  # the scoring function of `oob_score`
        return True
    if isinstance(parameter, Mapping):
        parameter = parameter.items()
    if np.iterable(parameter) and not isinstance(parameter, str):
        return [_spell(item) for item in parameter]
    return plain(parameter)


def _read_parameters(parameters: State) -> State:
    """Turns the lists of pairs back into dicts."""
    for name in "class_weight", "costs", "monotonic_cst":
        pairs = parameters.get(name)
        if not isinstance(pairs, list) or (name == "monotonic_cst" and _is_flat(pairs)):
            continue
        try:
            keyed = {tuple(key) if name == "costs" else key: value for key, value in pairs}
        except (TypeError, ValueError):
            raise ValueError(f"{name} is not a list of pairs") from None
        parameters = parameters | {name: keyed}
    return parameters


def _is_flat(items: list[Any]) -> bool:
    return bool(items) and not isinstance(items[0], list)


def _json(value: Any) -> str:
    def spell(array: Any) -> Any:
        return base64.b64encode(array).decode() if isinstance(array, bytes) else spell_array(array)

    return json.dumps(value, separators=(",", ":"), allow_nan=False, default=spell, sort_keys=True)


def _checksum(document: State) -> str:
    """Of the content, so that other line ends or spacing do no harm."""
    digest = hashlib.sha256()
    for piece in _sorted_pieces({key: document[key] for key in document.keys() - {"checksum"}}):
        digest.update(piece.encode())
    return digest.hexdigest()


def _sorted_pieces(value: Any) -> Iterator[str]:
    """`_json(value)`, a field at a time: a forest's text is too large to keep whole."""
    if _is_groups(value):
        for index, group in enumerate(value):
            yield f"{',' if index else '['}{_json(group)}"
        yield "]"
    elif isinstance(value, dict) and value:
        for index, key in enumerate(sorted(value)):
            yield f"{',' if index else '{'}{_json(key)}:"
            yield from _sorted_pieces(value[key])
        yield "}"
    else:
        yield _json(value)


def _lines(value: Any, indent: str = "") -> Iterator[str]:
    """One line for each field, however long its list, and for each group of trees."""
    if _is_groups(value):
        for index, group in enumerate(value):
            yield f"{',' if index else '['}\n{indent}  {_json(group)}"
        yield f"\n{indent}]"
    elif isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield f"{',' if index else '{'}\n{indent}  {_json(key)}: "
            yield from _lines(item, indent + "  ")
        yield f"\n{indent}}}"
    else:
        yield _json(value)


def _is_groups(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(first, dict) and "node_counts" in first for first in value[:1]
    )
