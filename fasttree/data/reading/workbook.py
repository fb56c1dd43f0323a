"""One sheet of a workbook, as rows of cells."""

from pathlib import Path
from typing import Any

from fasttree._extras import require
from fasttree.data.reading.names import match
from fasttree.data.wording import listed, quoted


def read_sheet(
    file: Path, sheet: str | None, decimal: str | None
) -> tuple[list[list[Any]], list[str]]:
    """The rows of a sheet, by default the first, and a note if there were others to choose."""
    calamine = require("python_calamine", "xlsx")
    try:
        with calamine.CalamineWorkbook.from_path(str(file)) as workbook:
            names = workbook.sheet_names
            index = 0 if sheet is None else match(sheet, names)
            if index is None:
                raise ValueError(
                    f"there is no sheet {quoted(sheet)}; --sheet takes {listed(names)}"
                )
            rows = workbook.get_sheet_by_index(index).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise ValueError(f"{file.name} cannot be read as a workbook: {error}") from error
    for row in rows:
        row[:] = [_spell(cell, decimal) if isinstance(cell, float) else cell for cell in row]
    if sheet is not None or len(names) == 1:
        return rows, []
    return rows, [f"Read the sheet {quoted(names[0])}; --sheet also takes {listed(names[1:])}."]


def _spell(number: float, decimal: str | None) -> str:
    """With the mark that it will be read by. A workbook stores the label 1 as 1.0."""
    return repr(number).removesuffix(".0").replace(".", decimal or ".")
