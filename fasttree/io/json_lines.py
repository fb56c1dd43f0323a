"""JSON lines: an object on each line.

pyarrow's reader stops at a key whose type changes, and rounds long whole numbers in silence.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fasttree._wording import quoted
from fasttree.io.delimited import EmptyFileError
from fasttree.io.options import Options
from fasttree.io.records import Records, Values, in_batches
from fasttree.io.source import Source


def open_json_lines(file: Path, options: Options, folder: Path) -> Source:
    names: list[str] = []

    def batches() -> Iterator[Values]:
        known, widest = set[str](), 0
        for rows in in_batches(_objects(file, options.encoding)):
            for row in rows:
                # Writers omit the keys of missing values, so the widest row knows the order best.
                if len(row) > widest or not known.issuperset(row):
                    names[:] = (
                        _merged([*row], names) if len(row) > widest else _merged(names, [*row])
                    )
                    known, widest = set(names), max(widest, len(row))
            # Rows count even if no key has come yet.
            yield {name: [row.get(name) for row in rows] for name in names or [""]}

    records = Records(batches(), folder)
    if not names:
        raise EmptyFileError("the file is empty")
    return records.source({name: name for name in names}, options)


def _objects(file: Path, encoding: str | None) -> Iterator[dict[str, Any]]:
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode
    with open(file, encoding=encoding or "utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                row = decode(line)
            except KeyError as error:
                raise ValueError(f"line {number} has the key {error} twice") from None
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise ValueError(
                    f"line {number}, {quoted(line.strip())}, is not a whole JSON object; JSON is "
                    "read only with one object on each line"
                )
            if number == 1 and row and all(isinstance(one, dict | list) for one in row.values()):
                raise ValueError(
                    "line 1 is a whole table; JSON is read only with a row on each line"
                )
            yield row


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(row := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(max(row, key=keys.count))
    return row


def _merged(names: list[str], others: list[str]) -> list[str]:
    """The names, and each other before the one that follows it."""
    merged, at = list(names), len(names)
    for name in reversed(others):
        if name in merged:
            at = merged.index(name)
        else:
            merged.insert(at, name)
    return merged
