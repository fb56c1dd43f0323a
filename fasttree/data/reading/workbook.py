"""One sheet of a workbook, as rows of typed cells."""

import io
import re
import zipfile
from pathlib import Path
from typing import IO, Any

from fasttree._extras import require
from fasttree.data.reading.grid import MergedRange
from fasttree.data.reading.names import match
from fasttree.data.wording import listed, quoted

_LAST_ROW = re.compile(rb'<dimension ref="[A-Z]+\d+:[A-Z]+(\d+)"')
_ROW_NUMBER = re.compile(rb'(<(?:row|c)\b[^>]*? r="[A-Z]*)(\d+)')
_MAX_EMPTY_ROWS = 1000  # that are kept between two rows
_MIN_ROW_BYTES = 10  # of a sheet's XML; with fewer, most rows are absent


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
    """The workbook, with long runs of absent rows closed up.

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
        last_row = _LAST_ROW.search(xml.read(4096))
    return last_row is not None and int(last_row[1]) * _MIN_ROW_BYTES > entry.file_size


def _closed_up(xml: bytes) -> bytes:
    old = new = 0

    def renumber(found: re.Match[bytes]) -> bytes:
        nonlocal old, new
        old, new = int(found[2]), new + min(int(found[2]) - old, _MAX_EMPTY_ROWS + 1)
        return found[1] + b"%d" % new

    return _ROW_NUMBER.sub(renumber, xml)
