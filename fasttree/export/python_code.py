"""The tree as a Python function that imports nothing."""

import math
from typing import Any

from fasttree.export import spelling
from fasttree.export.chains import steps
from fasttree.export.conditions import Condition
from fasttree.export.outline import Outline

_READERS = {
    "numeric": """\
def _number(value):
    return float("nan") if str(value) in ("None", "<NA>") else float(value)
""",
    "date": '''\
def _microseconds(value):
    """Since 1970 in UTC, from ISO text or anything that prints as it."""
    text = str(value)
    if text in ("None", "<NA>", "NaT", "nan"):
        return float("nan")
    clock, ahead = text[11:].rstrip("Z"), 0
    for sign in "+-":
        if sign in clock:
            clock, zone = clock.split(sign)
            zone = zone.replace(":", "").ljust(6, "0")
            ahead = int(sign + "1") * (int(zone[:2]) * 3600 + int(zone[2:4]) * 60 + int(zone[4:]))
    year, month = divmod(int(text[:4]) * 12 + int(text[5:7] or 1) - 3, 12)  # from March
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5
    days += int(text[8:10] or 1) - 719469
    seconds = int(clock[:2] or 0) * 3600 + int(clock[3:5] or 0) * 60 + int(clock[6:8] or 0)
    return float((days * 86400 + seconds - ahead) * 10**6 + int(clock[9:15].ljust(6, "0")))
''',
    "categorical": """\
def _level(value):
    return value.item() if hasattr(value, "item") else value
""",
}
_READER_NAMES = {"numeric": "_number", "date": "_microseconds", "categorical": "_level"}

_START = '''\
def predict(row):
    """Predict one row: a mapping by column name, or a sequence in the order of COLUMNS."""
    if not hasattr(row, "keys"):
        if len(row) != len(COLUMNS):
            raise ValueError(f"expected {len(COLUMNS)} values, not {len(row)}")
        row = dict(zip(COLUMNS, row))'''


def python(model: Any) -> str:
    """The source of a module that defines `predict(row)` and imports nothing."""
    outline = Outline(model)
    lines = [_START]
    for feature in outline.used_features:
        column = outline.columns[feature]
        lines.append(f"    x{feature} = {_READER_NAMES[column.kind]}(row[{column.name!r}])")
    for step in steps(outline):
        indent = "    " * (step.level + 1)
        if step.condition:
            lines.append(f"{indent}if {_test(step.condition)}:  # {_remark(step.condition)}")
            indent += "    "
        if not step.opens_chain:
            lines.append(f"{indent}return {_literal(outline.prediction(step.node))}")
    kinds = {outline.columns[feature].kind for feature in outline.used_features}
    names = [column.name for column in outline.columns]
    # The docstring comes first so that no name can be read as a declaration of the encoding.
    head = f'"""A decision tree, exported by fasttree."""\n\nCOLUMNS = {names!r}\n'
    return "\n\n".join([head, "\n".join(lines) + "\n", *(_READERS[kind] for kind in sorted(kinds))])


def _remark(condition: Condition) -> str:
    """The column's name, or the whole condition where microseconds stand for a date."""
    column = condition.column
    return condition.describe() if column.kind == "date" else spelling.plain(column.name)


def _literal(value: object) -> str:
    return f'float("{value}")' if isinstance(value, float) and math.isinf(value) else repr(value)


def _test(condition: Condition) -> str:
    """A comparison is never true of a missing value, so its negation takes them."""
    value = f"x{condition.feature}"
    if condition.is_categorical:
        test = f"{value} in {{{', '.join(map(_literal, condition.levels))}}}"
    else:
        operator = "<=" if condition.compares_below else ">"
        test = f"{value} {operator} {_literal(condition.cut.threshold)}"
    return f"not ({test})" if condition.takes_missing else test
