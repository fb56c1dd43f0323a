"""One sheet of a workbook, as rows of typed cells."""

import io
import re
import zipfile
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from fasttree._extras import require
from fasttree.data.reading.grid import MergedRange
from fasttree.data.reading.names import match
from fasttree.data.wording import listed, quoted

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_POSITION = re.compile(rb'(<(?:row|c)\b[^>]*? r=")([A-Z]*)(\d+)')
_MAX_ROW_STEP, _MAX_COLUMN_STEP = 1000, 10  # from one that has cells to the next
_MIN_SPARSE_CELLS = 10**6


def read_sheet(
    file: Path, label: str, sheet: str | None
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
                    f"there is no sheet {quoted(sheet)}; --sheet takes {listed(names)}"
                )
            for index in indexes:
                if (chosen := workbook.get_sheet_by_index(index)).height:
                    break
            else:
                raise ValueError(f"{label if sheet is None else quoted(sheet)} is empty")
            rows, merged = chosen.to_python(skip_empty_area=False), chosen.merged_cell_ranges
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{label} cannot be read as a workbook: {error}") from error
    others = [name for name in names if name != names[index]]
    note = f"Read the sheet {quoted(names[index])}; --sheet also takes {listed(others)}."
    return rows, merged or [], [note] if others and sheet is None else []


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
    found = _POSITION.findall(xml)
    rows = _renumbered({int(row) for _, _, row in found}, _MAX_ROW_STEP)
    columns = _renumbered({_column_number(letters) for _, letters, _ in found}, _MAX_COLUMN_STEP)

    def moved(cell: re.Match[bytes]) -> bytes:
        letters = _column_letters(columns[_column_number(cell[2])])
        return cell[1] + letters + b"%d" % rows[int(cell[3])]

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
