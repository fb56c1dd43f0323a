"""The units of durations in Parquet, which has no such type and holds them as plain integers.

pandas, polars and pyarrow add Arrow's own schema to the file, as a FlatBuffer that DuckDB ignores.
"""

import base64
import struct

_DURATION = 18  # among Arrow's types
_TICKS_A_SECOND = (1, 10**3, 10**6, 10**9)


def duration_ticks(encoded: bytes) -> dict[int, int]:
    """For the index of each column of durations, how many of its units make a second."""
    buffer = base64.b64decode(encoded).removeprefix(b"\xff" * 4)[4:]  # a marker and a length

    def number(form: str, at: int) -> int:
        return struct.unpack_from(f"<{form}", buffer, at)[0]

    def follow(at: int) -> int:
        return at + number("I", at)

    def field(table: int, index: int) -> int:
        """Where a table's field lies, or 0 if it has its default."""
        offsets, entry = table - number("i", table), 4 + 2 * index
        offset = number("H", offsets + entry) if entry < number("H", offsets) else 0
        return offset and table + offset

    schema = follow(field(follow(0), 2))  # Message.header
    columns = follow(field(schema, 1))  # Schema.fields
    ticks = {}
    for index in range(number("I", columns)):
        column = follow(columns + 4 + 4 * index)
        if number("B", field(column, 2)) == _DURATION:  # Field.type, which takes two fields
            unit = field(follow(field(column, 3)), 0)
            ticks[index] = _TICKS_A_SECOND[number("h", unit) if unit else 1]
    return ticks
