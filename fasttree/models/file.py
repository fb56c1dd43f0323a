"""The model file: JSON that holds a fitted model to the bit, and runs no code when it is read."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fasttree.data.output import atomic_write
from fasttree.models import state
from fasttree.models.base import Model
from fasttree.models.parameters import plain
from fasttree.models.state import State, field
from fasttree.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.models.zero_rule import ZeroRuleClassifier, ZeroRuleRegressor

_FORMAT = "fasttree-model"
_KINDS: dict[str, type[Model]] = {
    "DecisionTreeClassifier": DecisionTreeClassifier,
    "DecisionTreeRegressor": DecisionTreeRegressor,
    "ZeroRuleClassifier": ZeroRuleClassifier,
    "ZeroRuleRegressor": ZeroRuleRegressor,
}


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a fitted model as JSON. If that fails, an earlier file at `path` stays whole."""
    name = next((name for name, kind in _KINDS.items() if isinstance(model, kind)), None)
    if name is None:
        raise TypeError(
            f"save_model takes a fasttree model and then a path, not a {type(model).__name__}"
        )
    model._check_fitted()
    model._check_parameters()
    document = {
        "format": _FORMAT,
        "format_version": state.FORMAT_VERSION,
        "estimator": name,
        "parameters": {key: _spell(getattr(model, key)) for key in _KINDS[name]().get_params()},
        **state.learned_state(model),
    }
    document["checksum"] = _checksum(document)
    with atomic_write(path) as stream:
        stream.write(_lay_out(document) + "\n")


def load_model(path: str | os.PathLike[str]) -> Any:
    """Reads what `save_model` wrote. A damaged, edited or newer file is a ValueError."""
    content = Path(path).read_bytes()
    try:
        return _read(content)
    except (ValueError, RecursionError) as fault:
        raise ValueError(f"cannot load the model {os.fspath(path)}: {fault}") from None


def _read(content: bytes) -> Model:
    try:
        document = json.loads(content)
    except ValueError as fault:
        raise ValueError(f"it is cut short, or is not JSON ({fault})") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError("it is not a fasttree model file")
    state.check_version(document)
    name = field(document, "estimator", str)
    if name not in _KINDS:
        raise ValueError(f"the estimator {name!r:.40} is unknown")
    model = _KINDS[name]()
    parameters = _read_parameters(field(document, "parameters", dict))
    model.set_params(**parameters)._check_parameters()
    vars(model).update(state.learned_attributes(document, model._task == "classification"))
    if field(document, "checksum", str) != _checksum(document):
        raise ValueError("it was changed after it was saved: its checksum does not match")
    return model


def _spell(parameter: Any) -> Any:
    """A parameter in JSON's types. A dict becomes pairs, since its keys need not be text."""
    if isinstance(parameter, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(parameter, Mapping):
        parameter = parameter.items()
    if np.iterable(parameter) and not isinstance(parameter, str):
        return [_spell(item) for item in parameter]
    return plain(parameter)


def _read_parameters(parameters: State) -> State:
    pairs = parameters.get("class_weight")
    try:
        return parameters | {"class_weight": dict(pairs)} if isinstance(pairs, list) else parameters
    except (TypeError, ValueError):
        raise ValueError("class_weight is not a list of pairs") from None


def _json(value: Any, **options: Any) -> str:
    return json.dumps(
        value, separators=(",", ":"), allow_nan=False, default=state.spell_array, **options
    )


def _checksum(document: State) -> str:
    """Of the content, so that other line ends or spacing do no harm."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(_json(content, sort_keys=True).encode()).hexdigest()


def _lay_out(value: Any, indent: str = "") -> str:
    """One line for each field, however long its list."""
    if not (isinstance(value, dict) and value):
        return _json(value)
    inner = indent + "  "
    lines = [f"{inner}{_json(key)}: {_lay_out(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
