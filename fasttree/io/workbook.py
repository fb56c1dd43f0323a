"""One sheet of a workbook, as rows of typed cells."""

import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from fasttree._extras import require
from fasttree._wording import listed, option, quoted
from fasttree.io.grid import MergedRange
from fasttree.io.names import match

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_POSITION = re.compile(
    rb'(<(?:row|c)\b[^>]*? r="|<mergeCell ref=")([A-Z]*)(\d+)(?::([A-Z]+)(\d+))?'
)
# A formula's column, its cell's other attributes, and its saved value.
_FORMULA = re.compile(rb'<c r="([A-Z]+)\d+"([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')
_MAX_ROW_STEP, _MAX_COLUMN_STEP = 1000, 10  # from one that has cells to the next
_MIN_SPARSE_CELLS = 10**6


def read_sheet(
    file: Path, label: str, sheet: str | None, force: bool = False
) -> tuple[list[list[Any]], list[MergedRange], list[str]]:
    """A sheet's rows and merged ranges, and a note if there were other sheets to choose.

    By default it is the first sheet that is visible and not empty.
    """
    calamine = require("python_calamine", "xlsx")
    try:
        with _opened(file) as stream, calamine.CalamineWorkbook.from_filelike(stream) as workbook:
            names = workbook.sheet_names
            if sheet is None:
                is_hidden = [
                    one.visible != calamine.SheetVisibleEnum.Visible
                    for one in workbook.sheets_metadata
                ]
                indexes = sorted(range(len(names)), key=is_hidden.__getitem__)
            elif (index := match(sheet, names)) is not None:
                indexes = [index]
            else:
                raise ValueError(
                    f"there is no sheet {quoted(sheet)}; {option('sheet')} takes {listed(names)}"
                )
            for index in indexes:
                try:
                    chosen = workbook.get_sheet_by_index(index, load_merged_cells=True)
                    merged = chosen.merged_cell_ranges
                except calamine.MergedCellsNotSupported:  # in ods
                    chosen, merged = workbook.get_sheet_by_index(index, load_merged_cells=False), []
                if chosen.height:
                    break
            else:
                raise ValueError(f"{label if sheet is None else quoted(sheet)} is empty")
            with _quietly():
                rows = chosen.to_python(skip_empty_area=False)
        if not force and (letters := _uncalculated_column(file, index)):
            raise ValueError(
                f"the formulas in column {letters} of {label} have no saved values; open it in a "
                f"spreadsheet program and save it, or add {option('force', True)} to go on without "
                "them"
            )
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
        if is_panic or isinstance(error, OverflowError):
            cause = f"a cell, such as a date, is out of range ({error})"
        elif isinstance(error, calamine.CalamineError | zipfile.BadZipFile | SyntaxError):
            cause = str(error)
        else:
            raise
        raise ValueError(f"{label} cannot be read as a workbook: {cause}") from error
    others = [name for name in names if name != names[index]]
    note = f"Read the sheet {quoted(names[index])}; {option('sheet')} also takes {listed(others)}."
    return rows, merged, [note] if others and sheet is None else []


@contextmanager
def _quietly() -> Iterator[None]:
    """Rust prints a panic's trace straight to standard error."""
    with ExitStack() as stack:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # there may be no such stream
            stack.callback(os.close, kept := os.dup(2))
            stack.callback(os.dup2, kept, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


def _uncalculated_column(file: Path, index: int) -> str | None:
    """A column of an xlsx sheet whose formulas a program wrote, and left empty or all 0."""
    if not zipfile.is_zipfile(file):
        return None
    with zipfile.ZipFile(file) as archive, suppress(LookupError):  # such as in ods
        book = archive.read("xl/workbook.xml")
        sheet = ElementTree.fromstring(book).findall("{*}sheets/*")[index]
        key = {name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        path = {link.get("Id"): link.attrib["Target"] for link in links}[key]
        xml = archive.read(path[1:] if path[0] == "/" else f"xl/{path}")
        formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
        are_zeros = b'fullCalcOnLoad="1"' in book and all(cell[2] == b"0" for cell in formulas)
        counts = Counter(
            letters.decode()
            for letters, attributes, value in formulas
            if are_zeros or not (value or b't="str"' in attributes)
        )
        return next((letters for letters, n in counts.items() if n > 1), None)  # one is a total
    return None


def _opened(file: Path) -> IO[bytes]:
    """The workbook, with long runs of absent rows and columns closed up.

    The parser holds every cell up to the last, so one stray space in row 1,048,576 costs 1 GB.
    """
    if not zipfile.is_zipfile(file):
        return open(file, "rb")
    with zipfile.ZipFile(file) as archive:
        sparse = {entry.filename for entry in archive.infolist() if _is_sparse(archive, entry)}
        if not sparse:
            return open(file, "rb")
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                content = archive.read(name)
                copy.writestr(name, _closed_up(content) if name in sparse else content)
    stream.seek(0)
    return stream


def _is_sparse(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry.filename):
        return False
    with archive.open(entry) as xml:
        last = _LAST_CELL.search(xml.read(4096))
    n_cells = _column_number(last[1]) * int(last[2]) if last else 0
    return n_cells > max(entry.file_size, _MIN_SPARSE_CELLS)  # a cell takes some 30 bytes of XML


def _closed_up(xml: bytes) -> bytes:
    found = [cell for one in _POSITION.findall(xml) for cell in (one[1:3], one[3:]) if cell[1]]
    rows = _renumbered({int(row) for _, row in found}, _MAX_ROW_STEP)
    columns = _renumbered({_column_number(letters) for letters, _ in found}, _MAX_COLUMN_STEP)

    def moved(place: re.Match[bytes]) -> bytes:
        return place[1] + b":".join(
            _column_letters(columns[_column_number(letters)]) + b"%d" % rows[int(row)]
            for letters, row in (place.group(2, 3), place.group(4, 5))
            if row
        )

    return _POSITION.sub(moved, xml)


def _renumbered(numbers: set[int], max_step: int) -> dict[int, int]:
    new = {0: 0}
    for earlier, number in pairwise(sorted(numbers | {0})):
        new[number] = new[earlier] + min(number - earlier, max_step)
    return new


@cache
def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return 26 * _column_number(letters[:-1]) + letters[-1] - ord("@") if letters else 0


@cache
def _column_letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return _column_letters(before) + bytes([ord("A") + last]) if number else b""
