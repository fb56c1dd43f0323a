"""Single fields of a saved model: how arrays are spelled in JSON, and checked when they return."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

State = dict[str, Any]

_ITEM_TYPES: dict[str, set[type]] = {"b": {bool}, "i": {int}, "u": {int}, "f": {int, float}}
_SPELLED_FLOATS = ("inf", "-inf", "nan")  # JSON has no numbers for these
PACKED_TYPES = ("bool", "uint8", "uint16", "uint32", "float32", "int64", "float64")  # by size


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
    names = [name for name in PACKED_TYPES[1:] if array.dtype.kind == "f" or "int" in name]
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
    """Compressed, after the items' first bytes are put together, then their second, and so on."""
    array = narrowed(array)
    little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    planes = little_endian.view(np.uint8).reshape(-1, array.itemsize).T
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)  # a search for repeats would gain little
    content = compressor.compress(planes.tobytes()) + compressor.flush()
    return {"type": array.dtype.name, "length": len(array), "zlib": content}


def read_array(
    state: State, name: str, dtype: DTypeLike, length: int | None = None
) -> NDArray[Any]:
    """From a list, from packed bytes, or from a pickle's own array."""
    items, dtype = field(state, name, list, dict, np.ndarray, np.memmap), np.dtype(dtype)
    if isinstance(items, dict):
        items = _unpack(items, name, length)
    if isinstance(items, list):
        types = set(map(type, items))
        if dtype.kind == "f" and str in types:
            items = [float(item) if item in _SPELLED_FLOATS else item for item in items]
            types = set(map(type, items))
        if not types <= _ITEM_TYPES[dtype.kind]:
            raise ValueError(f"{name} holds an item of a wrong type")
    elif items.ndim != 1 or items.dtype.kind not in {"b": "b", "f": "iuf"}.get(dtype.kind, "iu"):
        raise ValueError(f"{name} has a wrong type")
    _check_length(name, len(items), length)
    try:
        with np.errstate(over="raise", invalid="ignore"):
            array = np.array(items, dtype)
        if dtype.kind in "iu" and not isinstance(items, list) and (array != items).any():
            raise OverflowError
    except ArithmeticError:
        raise ValueError(f"{name} holds a number out of range") from None
    return array


def _unpack(packed: State, name: str, length: int | None) -> NDArray[Any]:
    kind = field(packed, "type", str)
    if kind not in PACKED_TYPES:
        raise ValueError(f"{name} has a wrong type")
    dtype = np.dtype("uint8" if kind == "bool" else kind).newbyteorder("<")
    content, n_items = field(packed, "zlib", str, bytes), field(packed, "length", int)
    _check_length(name, n_items, length)
    try:
        content = base64.b64decode(content, validate=True) if type(content) is str else content
        most = max(n_items, 0) * dtype.itemsize + 1
        planes = np.frombuffer(zlib.decompressobj().decompress(content, most), np.uint8)
        planes = planes.reshape(dtype.itemsize, max(n_items, 0))
    except (ValueError, OverflowError, zlib.error):
        raise ValueError(f"{name} is not {n_items:,} packed {kind} numbers") from None
    items = np.stack(tuple(planes), axis=1).view(dtype)[:, 0]
    return items != 0 if kind == "bool" else items


def _check_length(name: str, length: int, expected: int | None) -> None:
    if expected is not None and length != expected:
        raise ValueError(f"{name} has {length:,} items, not {expected:,}")
