"""One column of cells, whatever held it: numbers, dates, or codes into a list of levels."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import looked_up
from fasttree._types import Floats
from fasttree.schema.coding import factorize, recode
from fasttree.schema.columns import Column, Kind, Level, SourceType, Unit, level_order

# The engine reads arrays of these types where they lie.
READABLE = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))
NOUNS = {"numeric": "numbers", "categorical": "text", "ordinal": "ordered levels", "date": "dates"}

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
_SAMPLE_CELLS = 5000
NAT = np.iinfo(np.int64).min
_SOURCE_TYPES: dict[SourceType, Any] = {
    "text": str,
    "boolean": bool | np.bool_,
    "date": dt.date | np.datetime64,
    "time": dt.time,
    "duration": dt.timedelta | np.timedelta64,
    "number": int | float | np.integer | np.floating,
}


class MixedCellsError(ValueError):
    """A column holds cells of several kinds, such as numbers and text."""


@dataclass(frozen=True, eq=False)
class Vector:
    """Categorical cells index `levels`, which are distinct, in any order; -1 is missing.

    Ordered categories are read as categorical, as a target or groups need them, but with `orders`.
    Only a column to learn from becomes ordinal.
    """

    cells: NDArray[Any]
    kind: Kind = "numeric"
    levels: Sequence[Level] = ()
    source_type: SourceType = "number"  # what the cells or levels were made from
    file_scale: float = 1  # see `Column`
    orders: tuple[Sequence[Any], ...] = ()  # the values that its parts declare, used or not

    @property
    def is_boolean(self) -> bool:
        """Whether numeric cells are truth values. They are floats if any is missing."""
        return self.kind == "numeric" and self.source_type == "boolean"

    def missing(self) -> NDArray[np.bool_]:
        return self.cells < 0 if self.kind == "categorical" else np.isnan(self.cells)

    def counts(self) -> NDArray[np.intp]:
        """How many cells hold each level."""
        return np.bincount(np.add(self.cells, 1, dtype=np.intp), minlength=len(self.levels) + 1)[1:]

    def as_column(self, name: str | int) -> Column:
        """What a model keeps of it. A sample tells enough of what new files are held against."""
        cells, largest = sample_of(self.cells), None
        if self.kind in ("numeric", "date"):
            sizes = np.abs(cells, dtype=np.float64)
            largest = float(sizes.max(initial=0, where=sizes < np.inf))
        return Column(
            name,
            self.kind,
            tuple(self.levels),
            self.is_boolean,
            file_scale=self.file_scale,
            source_type=self.source_type,
            is_complete=not Vector(cells, self.kind).missing().any(),
            largest=largest,
        )

    def cells_in(self, unit: Unit) -> NDArray[Any]:
        """Scaled cells lose the rounding error that could carry one across a threshold."""
        if unit == "standard" or self.file_scale == 1:
            return self.cells
        return np.round(self.cells * self.file_scale, 0 if self.file_scale >= 1000 else 10)

    def is_of_numbers(self) -> bool:
        """Whether it holds numbers, be it as categories."""
        return self.kind != "date" and not any(isinstance(level, str) for level in self.levels)

    def numbers(self, what: str) -> NDArray[Any]:
        """The cells of a vector that `is_of_numbers`, with NaN for each missing value."""
        if self.kind == "categorical":
            return looked_up(_as_floats([*self.levels, None], what), self.cells)
        return self.cells

    def as_categorical(self) -> "Vector":
        if self.kind == "categorical":
            return self
        distinct, codes = factorize(self.cells)
        if self.kind == "date":
            distinct = as_moments(distinct)
        return replace(of_levels(distinct.tolist(), codes), source_type=self.source_type)

    def sorted(self) -> "Vector":
        """The same cells, with the levels in order."""
        is_text = set(map(type, self.levels)) == {str}  # then no key is needed, which is slow
        levels = sorted(self.levels, key=None if is_text else level_order)
        return Vector(self.codes_among(levels), "categorical", levels, self.source_type)

    def codes_among(self, levels: Sequence[Level]) -> NDArray[np.integer]:
        """Each cell's index in another list of levels, or -1."""
        if list(levels) == list(self.levels):
            return self.cells
        index = {level: code for code, level in enumerate(levels)}
        return recode(self.cells, [index.get(level, -1) for level in self.levels])


def sample_of(cells: NDArray[Any]) -> NDArray[Any]:
    """A few thousand cells from all over a column, or all of a short one."""
    return cells[:: len(cells) // _SAMPLE_CELLS | 1]


def of_array(array: NDArray[Any], what: str, *, as_levels: bool = False) -> Vector:
    """Reads a 1-D array, which errors call `what`. With `as_levels`, text and numbers may mix."""
    if isinstance(array, np.ma.MaskedArray):
        missing = np.array(None, array.dtype if array.dtype.kind in "mM" else object)
        array = np.where(np.ma.getmaskarray(array), missing, array.data)
    kind = array.dtype.kind
    if kind in "biuf":
        return Vector(readable(array), source_type="boolean" if kind == "b" else "number")
    if kind == "M":
        return Vector(in_microseconds(array), "date", source_type="date")
    if kind == "m":
        return Vector(in_microseconds(array) / 1e6, source_type="duration")
    if kind == "c":
        raise ValueError(f"Complex data not supported: {what} holds complex numbers")
    if kind in "US":
        distinct, codes = factorize(array)
        return of_levels(distinct.tolist(), codes)
    return _of_objects(array.astype(object, copy=False), what, as_levels)


def of_levels(values: Sequence[Any], codes: NDArray[np.integer]) -> Vector:
    """Codes into values of any type, of which some may be missing or spell the same level."""
    if set(map(type, values)) <= {str} and len(set(values)) == len(values):
        return Vector(codes, "categorical", values, "text")
    index: dict[Level, int] = {}
    merged = [
        -1 if _is_missing(value) else index.setdefault(_as_level(value), len(index))
        for value in values
    ]
    if len(index) < len(values):
        codes = recode(codes, merged)
    return Vector(codes, "categorical", list(index), _source_type(values))


def readable(numbers: NDArray[Any]) -> NDArray[Any]:
    """The array itself, unless it has half or extended precision or a foreign byte order."""
    dtype = numbers.dtype
    if dtype in READABLE:
        return numbers
    if dtype.kind == "f":
        return numbers.astype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return numbers.astype(dtype.newbyteorder("="))


def as_moments(microseconds: NDArray[Any]) -> NDArray[np.datetime64]:
    return np.where(np.isnan(microseconds), NAT, microseconds).astype(np.int64).view("M8[us]")


def as_array(values: Any) -> NDArray[Any]:
    """Lists as an array, in which numbers stay what they are beside text or other numbers."""
    if not isinstance(values, list | tuple):
        return values.to_numpy() if hasattr(values, "to_numpy") else np.asanyarray(values)
    if values and isinstance(values[0], str):
        return np.fromiter(values, object, len(values))
    with suppress(ValueError):  # ragged: the caller says so
        array = np.asarray(values)
        may_be_rounded = array.dtype == np.float64 and np.isfinite(array[abs(array) >= 2**53]).any()
        if array.dtype.kind not in "US" and not may_be_rounded:
            return array
    return np.array(values, dtype=object)


def in_microseconds(times: NDArray[Any]) -> NDArray[Any]:
    whole = times.astype(f"{times.dtype.kind}8[us]", copy=False).view(np.int64)
    return np.where(whole == NAT, np.nan, whole) if whole.min(initial=0) == NAT else whole


def _of_objects(cells: NDArray[np.object_], what: str, as_levels: bool) -> Vector:
    is_text = as_levels or any(isinstance(cell, str) for cell in cells[:1])
    if not is_text and (types := set(map(type, cells)) - {NoneType}) <= {float, int, bool}:
        return Vector(
            _as_floats(cells, what), source_type="boolean" if types == {bool} else "number"
        )
    try:
        distinct, codes = factorize(cells)
    except TypeError:  # unhashable: name the cell
        for cell in cells:
            _kind_of(cell, what)
        raise
    values = distinct.tolist()
    if set(map(type, values)) == {str}:
        return of_levels(values, codes)
    examples = {_kind_of(value, what): value for value in values[::-1] if not _is_missing(value)}
    if set(examples) == {"categorical"} or (as_levels and set(examples) != {"date"}):
        return of_levels(values, codes)
    if len(examples) > 1:
        mixed = " and ".join(f"{NOUNS[kind]} ({one!r:.40})" for kind, one in examples.items())
        raise MixedCellsError(f"{what} mixes {mixed}; give its cells one type, or None if missing")
    numbers = _as_floats([_as_number(value) for value in values], what)
    source_type = _source_type(values)
    source_type = "number" if source_type == "other" else source_type
    return Vector(numbers.take(codes), next(iter(examples), "numeric"), source_type=source_type)


def _source_type(values: Sequence[Any]) -> SourceType:
    """The type of all the values that are not missing, or "other"."""
    found: set[Any] = {
        next((name for name, types in _SOURCE_TYPES.items() if issubclass(cls, types)), "other")
        for cls in {type(value) for value in values if not _is_missing(value)}
    }
    return "other" if len(found) > 1 else next(iter(found), "number")


def _as_floats(numbers: Any, what: str) -> Floats:
    try:
        return np.asarray(numbers, np.float64)
    except OverflowError:
        raise ValueError(f"{what} holds a number that is too large for a float") from None


def _is_missing(value: Any) -> bool:
    """None, and whatever does not equal itself: NaN, NaT and pandas' NA."""
    return value is None or ((value == value) is not True and (value == value) is not np.True_)


def _kind_of(value: Any, what: str) -> Kind:
    if isinstance(value, str | bytes):
        return "categorical"
    if isinstance(value, dt.date | np.datetime64):
        return "date"
    if isinstance(value, Real | Decimal | np.bool_ | dt.time | dt.timedelta | None):
        return "numeric"
    raise TypeError(
        f"{what} holds a value of type {type(value).__name__}, but each cell of this argument "
        "must be a string, a number, a boolean or a date"
    )


def _as_number(value: Any) -> Any:
    """A date counts microseconds, a duration seconds, and a time of day hours."""
    if _is_missing(value):
        return None
    if isinstance(value, np.datetime64):
        return value.astype("M8[us]").astype(np.int64)
    if isinstance(value, dt.datetime):
        return (value.replace(tzinfo=value.tzinfo or dt.UTC) - _EPOCH) // _MICROSECOND
    if isinstance(value, dt.date):
        return (value - _EPOCH.date()) // _MICROSECOND
    if isinstance(value, np.timedelta64):
        return value.astype("m8[us]").astype(np.int64) / 1e6
    if isinstance(value, dt.timedelta):
        return value // _MICROSECOND / 1e6
    if isinstance(value, dt.time):
        seconds = (value.hour * 60 + value.minute) * 60 + value.second
        return (seconds * 10**6 + value.microsecond) / 3.6e9
    return value


def _as_level(value: Any) -> Level:
    """A plain Python value, the same whichever library held it."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, dt.date | np.datetime64):
        return str(np.datetime_as_string(np.datetime64(int(_as_number(value)), "us"), "auto"))
    if isinstance(value, dt.time | dt.timedelta | np.timedelta64):
        value = _as_number(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return str(value)
