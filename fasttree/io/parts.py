"""A folder or glob of files as one table, with Hive's `key=value` folders as columns."""

import bisect
import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from fasttree._wording import counted, listed, option, quoted
from fasttree.io.addresses import is_address
from fasttree.io.decoder import ColumnDecoder
from fasttree.io.delimited import Delimited, EmptyFileError
from fasttree.io.delta import DeltaFile, live_files
from fasttree.io.formats import open_file
from fasttree.io.options import Options
from fasttree.io.source import Chunk, Chunks, Request, Source, n_rows_of, rows_of
from fasttree.schema import arrow
from fasttree.schema.columns import SourceType
from fasttree.schema.file_column import FileColumn, text_column, tidy

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = (".crc", ".md", ".log", ".yaml", ".yml", ".sas7bcat")


@dataclass(frozen=True)
class Part:
    path: str
    keys: dict[str, str] = field(default_factory=dict)  # from the folders; "" is a missing value
    rows: range | None = None  # of a Parquet file, if not all
    delta: DeltaFile | None = None


def list_parts(path: str | os.PathLike[str]) -> list[Part]:
    """The files of a folder or glob in order of their paths; any other path is one part.

    Names that start with `_` or `.`, such as Spark's `_SUCCESS`, are passed over.
    """
    path = os.fspath(path)
    if os.path.isdir(path):
        root, matches = Path(path), [path]
    elif not (os.path.exists(path) or is_address(path)) and glob.escape(path) != path:
        root = next(one for one in Path(path).parents if glob.escape(str(one)) == str(one))
        if not (matches := glob.glob(path, recursive=True)):
            return [Part(path)]  # which fails to open with the system's own error
    else:
        return [Part(path)]
    files = {f for one in map(Path, matches) for f in (one.rglob("*") if one.is_dir() else [one])}
    parts = []
    folders_above = {folder for file in files for folder in file.absolute().parents}
    for table in sorted(filter(_is_delta, folders_above), key=_natural_order):
        own = {file.absolute(): file for file in files if table in file.absolute().parents}
        files -= set(own.values())
        above = table.relative_to(top).parts if table.is_relative_to(top := root.absolute()) else ()
        live = () if _has_hidden(above) else live_files(table).items()
        parts += [Part(str(own[f]), _keys(above), delta=delta) for f, delta in live if f in own]
    for file in sorted(files, key=_natural_order):
        *folders, name = file.relative_to(root).parts
        is_hidden = name[0] in "_." or _has_hidden(folders)
        if not (is_hidden or file.is_dir() or name.lower().endswith(_NOT_DATA)):
            parts.append(Part(str(file), _keys(folders)))
    if not parts:
        raise ValueError(f"{path} holds no files of data")
    # Spark's parts of JSON lines end in .json, but beside other files that is metadata.
    return [part for part in parts if not part.path.lower().endswith(".json")] or parts


def _has_hidden(folders: Sequence[str]) -> bool:
    return any(folder[0] in "_." and "=" not in folder for folder in folders)


def _keys(folders: Sequence[str]) -> dict[str, str]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: "" if value == _NULL_KEY else value for key, value in pairs}


def _is_delta(folder: Path) -> bool:
    """Other tables that keep their deleted files are refused."""
    if (folder / "_delta_log").is_dir():
        return True
    if any(folder.glob("metadata/*.metadata.json")) or any(folder.glob(".hoodie")):
        raise ValueError(
            f"{folder} is an Iceberg or Hudi table, whose files may hold deleted rows; export the "
            "table as plain Parquet"
        )
    return False


def _natural_order(file: Path) -> list[str | int]:
    """Puts part.2 before part.10."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"(\d+)", str(file)))]


@contextmanager
def open_source(path: str | os.PathLike[str], options: Options) -> Iterator[Source]:
    """Open a file, an address, standard input for "-", a folder or a glob."""
    parts = list_parts(path)
    is_file = parts == [Part(os.fspath(path))]
    with open_file(parts[0].path, options) if is_file else closing(Parts(parts, options)) as source:
        yield source


class Parts(Source):
    """The first part gives the columns, and each other is opened and checked as it is reached."""

    def __init__(self, parts: Sequence[Part], options: Options) -> None:
        super().__init__(options)
        if options.query is not None:  # a part is opened again for each reading of a column
            raise ValueError(f"{option('query')} is for one database, not for parts or partitions")
        self._all_parts, self._stack = parts, ExitStack()
        self.parts = parts  # those that are read
        self.max_rows: int | None = None  # that are read of each part
        self._starts: list[int] = []  # the first row of each part that has been reached
        for self._first_part in parts:
            if first := self._open(self._stack, self._first_part, options):
                break
        else:
            raise ValueError("the parts are all empty")
        self._first = first
        self._width = len(first.first_row)
        self._keys = [key for key in self._first_part.keys if key not in first.first_row]
        self.n_key_columns = len(self._keys)
        self.first_row = [*first.first_row, *self._keys]
        self.header, self.is_header_certain = first.header, first.is_header_certain
        self.typed, self.sep, self.index_columns = first.typed, first.sep, first.index_columns
        self.untyped_columns = first.untyped_columns
        self.stored_types: list[SourceType | None] = list(first.stored_types)
        self._retyped: set[int] = set()  # columns of nulls in the first part, typed by a later one
        self.notes += [f"Read {len(parts):,} parts as one table."] * (len(parts) > 1) + first.notes
        self._key_columns = list(map(self._key_column, self._keys))

    def close(self) -> None:
        self._stack.close()

    def chunks(self, requests: Sequence[Request]) -> Chunks:
        own = [request for request in requests if request[0] < self._width] or [(0, "categorical")]
        self._starts, n_rows = [], 0
        for part in self.parts:
            self._starts.append(n_rows)
            with ExitStack() as stack:
                source = self._open(stack, part, self._options_of_later_parts())
                if source is None:
                    continue
                places = self._places(source, part)
                stack.enter_context(_naming(part))
                chunks = source.chunks([(places[index], kind) for index, kind in own])
                for chunk in stack.enter_context(closing(chunks)):
                    n_left = self.max_rows and self._starts[-1] + self.max_rows - n_rows
                    if is_last := n_left is not None and n_rows_of(chunk) > n_left:
                        chunk = rows_of(chunk, slice(n_left))
                        self.n_sampled_parts = len(self.parts)
                    n_rows += n_rows_of(chunk)
                    yield self._with_keys(chunk, requests, part)
                    if is_last:
                        break
                notes = (note for note in source.notes if note not in self.notes)
                self.notes += [f"{part.path}: {note}" for note in notes if "Left out" in note]

    def locate(self, row: int, cell: str) -> str:
        index = bisect.bisect_right(self._starts, row) - 1
        part = self.parts[index]
        return f"row {row - self._starts[index] + (part.rows or [0])[0] + 1} of {part.path}"

    def _open(self, stack: ExitStack, part: Part, options: Options) -> Source | None:
        """None for an empty file, which a job writes for a partition with no rows."""
        with _naming(part):
            try:
                return stack.enter_context(open_file(part.path, options, part.rows, part.delta))
            except EmptyFileError:
                return None

    def _options_of_later_parts(self) -> Options:
        if isinstance(self._first, Delimited) and self._width > 1:
            return replace(self.options, sep=self._first.sep)
        return self.options

    def _places(self, source: Source, part: Part) -> list[int]:
        """Where a part has each of the first part's columns."""

        def refuse(fault: str) -> ValueError:
            return ValueError(f"the parts disagree: {part.path} {fault} {self._first_part.path}")

        if source.typed != self.typed:
            raise refuse(f"is {'' if source.typed else 'not '}Parquet or the like, unlike")
        if part.keys.keys() != self._first_part.keys.keys():
            raise refuse(f"lies in folders for {listed(part.keys) or 'no key'}, unlike")
        if source.is_header_certain and not self.header and self.options.header is None:
            raise refuse("has a header, unlike")
        source.header = self.header
        names, wanted = (list(map(tidy, one.first_row)) for one in (source, self._first))
        if self.header is False and len(names) != len(wanted):
            raise refuse(f"has {counted(len(names), 'column')}, unlike")
        if self.header is False or names == wanted:
            places = list(range(self._width))
        elif absent := [name for name in wanted if name not in names]:
            raise refuse(f"lacks {listed(absent)}, unlike")
        elif len(names) > len(set(wanted)):
            raise refuse(f"also has {listed(n for n in names if n not in wanted)}, unlike")
        else:
            places = list(map(names.index, wanted))
        for index, stored in enumerate(self.stored_types):
            found = source.stored_types[places[index]]
            if found == stored or _is_all_null(source, places[index]):
                continue
            if index in self._retyped or not _is_all_null(self._first, index):
                raise refuse(f"holds {quoted(wanted[index])} as {found}, and not as {stored} like")
            self.stored_types[index] = found
            self._retyped.add(index)
        return places

    def _key_column(self, key: str) -> tuple[dict[str, int], FileColumn]:
        """A key's distinct values, typed together, and the index of each among them."""
        values = list(dict.fromkeys(part.keys.get(key, "") for part in self._all_parts))
        column = ColumnDecoder("", None, self.options, ",", False).decode(arrow.from_texts(values))
        return {value: index for index, value in enumerate(values)}, column

    def _with_keys(self, chunk: Chunk, requests: Sequence[Request], part: Part) -> Chunk:
        own, n_rows, columns = iter(chunk), n_rows_of(chunk), []
        for index, kind in requests:
            if index < self._width:
                columns.append(next(own))
                continue
            value = part.keys[self._keys[index - self._width]]
            place_of, typed = self._key_columns[index - self._width]
            if kind == "categorical" or typed.is_text:
                columns.append(text_column([value], np.zeros(n_rows, np.int8)))
            else:
                columns.append(replace(typed, cells=np.full(n_rows, typed.cells[place_of[value]])))
        return columns


def _is_all_null(source: Source, index: int) -> bool:
    """A writer gives such a column any type."""
    with closing(source.chunks([(index, None)])) as chunks:
        return all(isinstance(one, pa.Array) and one.null_count == len(one) for [one] in chunks)


@contextmanager
def _naming(part: Part) -> Iterator[None]:
    """Put a part's path before an error that does not name it."""
    try:
        yield
    except ValueError as error:
        if part.path in str(error) or isinstance(error, UnicodeError):
            raise
        raise ValueError(f"{part.path}: {error}") from error
