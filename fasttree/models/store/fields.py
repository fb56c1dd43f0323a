"""Single fields of a saved model: how arrays are spelled in JSON, and checked when they return."""

import base64
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

State = dict[str, Any]

_ITEM_TYPES: dict[str, set[type]] = {"b": {bool}, "i": {int}, "u": {int}, "f": {int, float}}
_SPELLED_FLOATS = ("inf", "-inf", "nan")  # JSON has no numbers for these
_PACKED_TYPES = ("bool", "uint8", "uint16", "uint32", "float32", "int64", "float64")  # by size


def field(state: Any, name: str, *types: type) -> Any:
    if not isinstance(state, dict) or name not in state:
        raise ValueError(f"{name} is missing")
    if type(state[name]) not in types:
        raise ValueError(f"{name} has a wrong type")
    return state[name]


def spell_array(array: NDArray[Any]) -> list[Any]:
    """A list that strict JSON can hold."""
    items = array.tolist()
    for index in np.flatnonzero(~np.isfinite(array)):
        items[index] = str(items[index])
    return items


def narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """The array in the smallest of the packed types that gives it back to the bit."""
    if array.dtype.kind == "b":
        return array
    names = [name for name in _PACKED_TYPES[1:] if array.dtype.kind == "f" or "int" in name]
    with np.errstate(invalid="ignore", over="ignore", under="ignore"):
        for name in names[:-1]:
            if all(_survives(part, name) for part in (array[:1000], array)):  # most fail early
                return array.astype(name, copy=False)
    return array.astype(names[-1], copy=False)


def _survives(array: NDArray[Any], dtype: str) -> bool:
    narrow, bits = array.astype(dtype), f"u{array.itemsize}"
    is_same = narrow.astype(array.dtype).view(bits) == array.view(bits)
    return bool(is_same.all()) and (array.dtype.kind == "f" or bool((narrow == array).all()))


def pack_array(array: NDArray[Any]) -> State:
    little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return {"type": array.dtype.name, "base64": base64.b64encode(little_endian.data).decode()}


def read_array(
    state: State, name: str, dtype: DTypeLike, length: int | None = None
) -> NDArray[Any]:
    """From a list, from packed bytes, or from a pickle's own array."""
    items, dtype = field(state, name, list, dict, np.ndarray, np.memmap), np.dtype(dtype)
    if isinstance(items, dict):
        items = _unpack(items, name)
    if isinstance(items, list):
        types = set(map(type, items))
        if dtype.kind == "f" and str in types:
            items = [float(item) if item in _SPELLED_FLOATS else item for item in items]
            types = set(map(type, items))
        if not types <= _ITEM_TYPES[dtype.kind]:
            raise ValueError(f"{name} holds an item of a wrong type")
    elif items.ndim != 1 or items.dtype.kind not in {"b": "b", "f": "iuf"}.get(dtype.kind, "iu"):
        raise ValueError(f"{name} has a wrong type")
    if length is not None and len(items) != length:
        raise ValueError(f"{name} has {len(items):,} items, not {length:,}")
    try:
        with np.errstate(over="raise", invalid="ignore"):
            array = np.array(items, dtype)
        if dtype.kind in "iu" and not isinstance(items, list) and (array != items).any():
            raise OverflowError
    except ArithmeticError:
        raise ValueError(f"{name} holds a number out of range") from None
    return array


def _unpack(packed: State, name: str) -> NDArray[Any]:
    kind, text = field(packed, "type", str), field(packed, "base64", str)
    if kind not in _PACKED_TYPES:
        raise ValueError(f"{name} has a wrong type")
    try:
        content = base64.b64decode(text, validate=True)
        if kind == "bool":
            return np.frombuffer(content, np.uint8) != 0
        return np.frombuffer(content, np.dtype(kind).newbyteorder("<"))
    except ValueError:
        raise ValueError(f"{name} is not whole {kind} numbers in base64") from None
