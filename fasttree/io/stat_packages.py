"""The files of Stata, SPSS and SAS. Each kind of missing code that they declare is a null."""

import codecs
import mmap
import re
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree._extras import require
from fasttree._wording import listed, option, quoted
from fasttree.io.arrow_source import ArrowSource
from fasttree.io.names import find
from fasttree.io.options import Options
from fasttree.io.source import Source
from fasttree.io.spool import Spool
from fasttree.schema import arrow
from fasttree.schema.columns import Column
from fasttree.schema.file_column import LARGEST_EXACT, tidy

_BATCH_CELLS = 2**22  # many, since a compressed file is read from its start for each batch
_TRANSPORT_RECORD = 80  # bytes
_DAY = 86_400
_SAS_DAY_0, _SPSS_DAY_0 = np.datetime64("1960-01-01", "us"), np.datetime64("1582-10-14", "us")
# The display formats that make a number a time: its unit in seconds, and the day it counts from.
# pyreadstat knows fewer of them, and wraps a duration round at 24 hours.
_SAS_DATES = r"DATE|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|(WEEK|WORD)DAT[EX]|MONYY|(E|B|IS)8601DA"
_SAS_TIMES: dict[str, tuple[float, Any]] = {
    r"DATETIME|DATEAMPM|MDYAMPM|DTDATE|(E|B|IS)8601D[TNZ]": (1, _SAS_DAY_0),
    _SAS_DATES: (_DAY, _SAS_DAY_0),
    r"TIME|TIMEAMPM|HHMM|TOD|(E|B|IS)8601TM": (1, None),
}
_TIMES: dict[str, dict[str, tuple[float, Any]]] = {
    "dta": {r"%-?t?d.*": (_DAY, _SAS_DAY_0), r"%-?t[cC].*": (1e-3, _SAS_DAY_0)},
    "sav": {r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR": (1, _SPSS_DAY_0), r"[DM]?TIME": (1, None)},
    "sas7bdat": _SAS_TIMES,
    "xport": _SAS_TIMES,
}


def open_stat_file(file_format: str, file: Path, options: Options, folder: Path) -> Source:
    """`file_format` is pyreadstat's name for it."""
    readstat = require("pyreadstat", "stats")
    parse = getattr(readstat, f"read_{file_format}")
    encoding = options.encoding and codecs.lookup(options.encoding).name
    settings = {"output_format": "dict", "encoding": encoding}
    if file_format == "xport":
        _check_transport(file)

    def batches() -> Iterator[list[pa.Array]]:
        offset, step = 0, max(1, _BATCH_CELLS // (len(variables) or 1))
        while offset % step == 0:
            rows = {"row_offset": offset, "row_limit": step}
            values, _ = parse(file, disable_datetime_conversion=True, **rows, **settings)
            if not (n_rows := max(map(len, values.values()), default=0)):
                break
            yield [variable.take_in(values[variable.name]) for variable in variables]
            offset += n_rows

    try:
        _, meta = parse(file, metadataonly=True, **settings)
        if None in meta.column_names:
            raise pa.ArrowInvalid("a variable has no name")
        if file_format == "sas7bdat" and meta.variable_to_label:
            meta.value_labels = _catalog_labels(readstat, file, settings)
        variables = [_Variable(name, meta, file_format, options) for name in meta.column_names]
        spool = Spool(batches(), folder)
    except (readstat.ReadstatError, readstat.PyreadstatError) as error:
        hint = f"; see {option('encoding')}" if "encoding" in str(error) else ""
        raise pa.ArrowInvalid(f"{error}{hint}") from error

    known = {str(column.name).casefold(): column for column in options.fitted_columns}
    if options.task == "regression" and not options.names:  # a labelled scale is then its codes
        target = find(-1 if options.target is None else options.target, meta.column_names)
        known[variables[target].name.casefold()] = Column(target, "numeric")
    for variable in variables:
        variable.settle(known.get(variable.name.casefold()))

    def read(indexes: list[int]) -> Generator[pa.RecordBatch]:
        for batch in spool:
            columns = [variables[index].typed(batch[index]) for index in indexes]
            yield pa.record_batch(columns, list(map(str, indexes)))

    schema = pa.schema((one.name, one.typed(pa.nulls(0, one.stored)).type) for one in variables)
    source = ArrowSource(schema, read, options)
    if partly := {one.name: example for one in variables if (example := one.unused_label())}:
        source.notes.append(
            f"Read {listed(partly)} without labels, since only some values have one, as "
            f"{next(iter(partly.values()))}; if one stands for no answer, add {option('missing')}."
        )
    return source


class _Variable:
    """A column's codes on their way in, and then as what they stand for."""

    def __init__(self, name: str, meta: Any, file_format: str, options: Options) -> None:
        self.name = name
        self._own_type = meta.readstat_variable_types[name]
        self.stored = pa.large_string() if self._own_type == "string" else pa.float64()
        self._is_ordered = meta.variable_measure[name] == "ordinal"
        label_set = meta.variable_to_label.get(name, "")
        if file_format == "sas7bdat":  # the name of a format, which may end in a width
            label_set = label_set.rstrip("0123456789.")
        labels = meta.value_labels.get(label_set, {})
        self._labels = {code: text for code, label in labels.items() if (text := tidy(label))}
        self._marked = {code for code, text in self._labels.items() if text in options.markers}
        self._markers = options.markers
        counts = Counter(self._labels.values())
        self._labels |= {  # two codes stay two levels
            code: f"{text} ({_spelled(code)})"
            for code, text in self._labels.items()
            if counts[text] > 1
        }
        shown = (meta.original_variable_types[name] or "") if self._own_type != "string" else ""
        times = _TIMES[file_format].items()
        self._time = next((t for one, t in times if re.fullmatch(rf"({one})[\d.]*", shown)), None)
        self._codes: set[Any] = set()  # those that occur, if it has labels
        self._is_whole = self._is_within_day = True
        self._has_levels = False

    def take_in(self, values: list[Any]) -> pa.Array:
        if self._marked:
            values = [None if value in self._marked else value for value in values]
        if self._labels:
            self._codes.update(values)
        if self._own_type == "string":
            return pa.array(values, self.stored)
        numbers = np.array(values, np.float64)
        known = numbers[~np.isnan(numbers)]
        self._is_whole &= bool(((known == np.rint(known)) & (np.abs(known) < LARGEST_EXACT)).all())
        self._is_within_day &= bool(((known >= 0) & (known < _DAY)).all())
        return arrow.from_numpy(numbers, ~np.isnan(numbers))

    def settle(self, fitted: Column | None) -> None:
        """Labels are levels if each value has one. A model says so itself, whatever the rows."""
        self._codes -= {None, ""}
        self._codes = {code for code in self._codes if _spelled(code) not in self._markers}
        if fitted is None:
            self._has_levels = bool(self._codes) and self._codes <= self._labels.keys()
        else:
            self._has_levels = not set(self._labels.values()).isdisjoint(fitted.levels)
            if fitted.source_type in ("time", "duration"):
                self._is_within_day = fitted.source_type == "time"

    def unused_label(self) -> str | None:
        codes = () if self._has_levels else self._codes & self._labels.keys()
        if not codes or self._codes <= self._labels.keys():
            return None
        return f"{_spelled(max(codes))} is {quoted(self._labels[max(codes)])}"

    def typed(self, cells: pa.Array) -> pa.Array:
        if self._has_levels:
            codes = sorted(self._codes)
            levels = arrow.from_texts(self._labels.get(code, _spelled(code)) for code in codes)
            places = pc.index_in(cells, pa.array(codes, self.stored))
            return pa.DictionaryArray.from_arrays(places, levels, ordered=self._is_ordered)
        if self._own_type == "string":
            return cells
        if self._time is None:
            narrow = pa.float32() if self._own_type == "float" else pa.float64()
            return cells.cast(pa.int64() if self._is_whole else narrow)  # so that ids are noticed
        seconds, day_0 = self._time
        counts = pc.round(pc.multiply(cells, seconds * 1e6)).cast(pa.int64())
        if day_0 is None:
            return counts.cast(pa.time64("us") if self._is_within_day else pa.duration("us"))
        return pc.add(counts, day_0.astype(np.int64)).cast(pa.timestamp("us"))


def _spelled(code: float | str) -> str:
    return code if isinstance(code, str) else repr(code).removesuffix(".0")


def _catalog_labels(readstat: Any, file: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """SAS keeps the labels in a file of their own."""
    beside = file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")
    if (catalog := next(filter(Path.is_file, beside), None)) is None:
        return {}
    try:
        return readstat.read_sas7bcat(catalog, **settings)[1].value_labels
    except readstat.ReadstatError as error:
        raise ValueError(
            f"the labels in {catalog} cannot be read ({error}); move it away to read the codes"
        ) from error


def _check_transport(file: Path) -> None:
    """It counts no rows, so pyreadstat would miss a cut, and take a second data set for rows."""
    if file.stat().st_size % _TRANSPORT_RECORD:
        raise pa.ArrowInvalid("it is cut short")
    with open(file, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(start := b"HEADER RECORD*******MEMB") != data.rfind(start):
            raise pa.ArrowInvalid("it holds several data sets; export one")
