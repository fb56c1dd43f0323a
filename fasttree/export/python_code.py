"""A tree or a forest as a Python function that imports nothing."""

import math
import re
from collections.abc import Iterable
from typing import Any

from fasttree.export import python_forest, spelling
from fasttree.export.chains import steps
from fasttree.export.conditions import Condition
from fasttree.export.inputs import Input, inputs_of
from fasttree.export.outline import Outline
from fasttree.export.outputs import OutputKind, leaf_outputs, positive_index
from fasttree.export.python_helpers import HELPERS
from fasttree.export.sums import Sum, Term
from fasttree.schema.spellings import USUAL_MARKERS, ZERO_DATES

_CONVERTERS = {
    "number": "_number",
    "boolean": "_boolean",
    "date": "_microseconds",
    "time": "_hours",
    "duration": "_seconds",
}
_ALWAYS_MISSING = ("", "None", "nan", "NaT", "<NA>")  # how the usual missing values print
_RETURNS = {"label": "Predict", "probability": "POSITIVE's probability for", "leaf": "The leaf of"}

_START = '''\
def predict(row):
    """{} one row: a mapping by column name, or a sequence in the order of COLUMNS."""
    if not hasattr(row, "keys"):
        if len(row) != len(COLUMNS):
            raise ValueError(f"expected {{len(COLUMNS)}} values, not {{len(row)}}")
        row = dict(zip(COLUMNS, row))'''


def python(model: Any, output: OutputKind = "label", *, positive: Any = None) -> str:
    """Writes a tree or a forest as a Python module that imports nothing.

    Its `predict(row)` takes a mapping by column name, or a sequence in the order of its `COLUMNS`,
    and gives the model's own answer. A missing value is None, NaN or pandas' NA. A date, time or
    duration is an object of that type, or its text.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.
    output : {"label", "probability", "leaf"}, default="label"
        What `predict` gives, the probability of the class `positive`, or what `apply` gives.
    positive : label, default=None
        For "probability". None takes the model's `positive_`, or the last of more than two classes.

    Returns
    -------
    str
        The module's source.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> module = {}
    >>> exec(ft.export.python(model), module)
    >>> module["predict"]({"age": 70})
    'keep'
    """
    outline = Outline(model)
    wanted = positive_index(outline, output, positive)
    inputs = inputs_of(outline, "pandas")
    cells = {feature: _reading(each) for feature, each in inputs.items()}
    marks = {mark for each in inputs.values() for mark in each.column.missing_text}
    if any(each.is_from_file for each in inputs.values()):
        marks |= USUAL_MARKERS
    if any(each.column.kind == "date" for each in inputs.values()):
        marks |= ZERO_DATES  # they would pass for real days
    constants = [
        f"COLUMNS = {outline.columns.names!r}",
        *([f"POSITIVE = {outline.classes[wanted]!r}"] if output == "probability" else []),
        f"MISSING_TEXT = {_set([*_ALWAYS_MISSING, *sorted(marks.difference(_ALWAYS_MISSING))])}",
        'NAN = float("nan")',
    ]
    lines = [_START.format(_RETURNS[output])]
    if outline.is_forest:
        coded = {j: each for j, each in inputs.items() if each.column.levels}
        codes = "".join(f"    {j}: {_codes(each)},\n" for j, each in coded.items())
        constants.append(f"CODES = {{\n{codes}}}")
        lines.append("    x = {}")
        for j, cell in cells.items():
            lines.append(
                f"    x[{j}] = " + (f"CODES[{j}].get({cell}, NAN)" if j in coded else cell)
            )
        body, definitions = python_forest.source(outline, output, wanted)
    else:
        lines += [f"    x{feature} = {cell}" for feature, cell in cells.items()]
        body, definitions = _tree(outline, inputs, output, wanted), []
    # The docstring comes first so that no name can be read as a declaration of the encoding.
    kind = outline.model._noun if outline.is_forest else "decision tree"
    head = f'"""{"An" if outline.is_oblique else "A"} {kind}, exported by fasttree."""'
    blocks = ["\n".join([head, "", *constants, ""]), "\n".join([*lines, *body, ""])]
    return "\n\n".join([*blocks, *_helpers_of(cells.values()), *definitions])


def _tree(
    outline: Outline, inputs: dict[int, Input], output: OutputKind, positive: int
) -> list[str]:
    (tree,), lines = outline.trees(), []
    results, sums = leaf_outputs(tree, output, positive), _Sums(inputs)
    for step in steps(tree):
        indent = "    " * (step.level + 1)
        if condition := step.condition:
            lines.append(f"{indent}if {_test(condition, inputs, sums)}:  # {_remark(condition)}")
            indent += "    "
        if step.opens_chain:
            continue
        if isinstance(result := results[step.node], Sum):
            lines.append(f"{indent}return {sums.written(result)}  # {result}")
        else:
            lines.append(f"{indent}return {_literal(result)}")
    return sums.filling() + lines


class _Sums:
    """Writes sums and formulas, and then the lines that fill the columns which they read."""

    def __init__(self, inputs: dict[int, Input]) -> None:
        self.inputs = inputs
        self.fills: dict[int, float] = {}

    def written(self, terms: Sum) -> str:
        return terms.written(self._operand, repr, "min(max({}, {!r}), {!r})".format)

    def filling(self) -> list[str]:
        fills = sorted(self.fills.items())
        return [f"    filled{j} = x{j} if x{j} == x{j} else {fill!r}" for j, fill in fills]

    def _operand(self, term: Term) -> str:
        if term.level is not None:
            return f"float({_among(term.feature, self.inputs, [term.level])})"
        self.fills[term.feature] = term.fill
        return f"filled{term.feature}"


def _reading(source: Input) -> str:
    """The expression that turns a row's cell into what the tests compare."""
    column, value_type = source.column, source.value_type
    cell = f"row[{column.name!r}]"
    if column.has_levels:
        if source.has_text_levels:
            respell = "_single_spaced" if column.is_checked else "_trimmed"
            twins = [str(column.levels[code]) for code in sorted(source.twins)]
            cell = f"_apart({respell}, {cell}, {_set(twins)})" if twins else f"{respell}({cell})"
        if value_type is None:
            return f"_text({cell})"
        convert = "_exact_number" if value_type == "number" else _CONVERTERS[value_type]
        if not source.has_text_levels:
            return f"_or_new({convert}, {cell})"
        return f"_text({cell}, {'_refuse' if source.alike_levels else convert})"
    assert value_type is not None
    if source.text_format is None:
        value = f"{_CONVERTERS[value_type]}({cell})"
    elif value_type == "date":
        fields = "".join(re.findall("%([dmYybB])", source.text_format))
        value = f"_formatted_date({cell}, {fields!r})"
    else:
        value = f"_marked_number({cell}, {source.text_format!r})"
    return f"_unless({value}, {_set(source.missing_values)})" if source.missing_values else value


def _helpers_of(expressions: Iterable[str]) -> list[str]:
    """The source of the helpers that the expressions call, and of those that they call in turn."""
    needed, unread = set[str](), list(expressions)
    while unread:
        for name in HELPERS.keys() & set(re.findall(r"\b_\w+", unread.pop())) - needed:
            needed.add(name)
            unread.append(HELPERS[name])
    return [source for name, source in HELPERS.items() if name in needed]


def _keys(source: Input, code: int) -> list[Any]:
    """What `_reading` may give for a level: its text, and the value that it spells."""
    texts = source.texts(code) if source.has_text_levels else []
    if code in source.twins:
        return [*texts, *source.values(code)]
    if source.column.is_checked:
        texts = [" ".join(text.replace("\u200b", "").split()) for text in texts]
    else:
        texts = [text.strip() for text in texts]
    return [*dict.fromkeys(texts), *source.values(code)]


def _codes(source: Input) -> str:
    codes = range(len(source.column.levels))
    pairs = (f"{_literal(key)}: {code}" for code in codes for key in _keys(source, code))
    return f"{{{', '.join(pairs)}}}"


def _remark(condition: Condition) -> str:
    """The column's name, or the whole condition where the test hides a date or an order."""
    column = condition.column
    is_obscure = column.kind in ("date", "ordinal") or column.source_type == "date"
    return condition.describe(max_levels=4) if is_obscure else spelling.plain(column.name)


def _literal(value: object) -> str:
    return f'float("{value}")' if isinstance(value, float) and math.isinf(value) else repr(value)


def _set(items: Iterable[object]) -> str:
    return f"{{{', '.join(map(_literal, items))}}}"


def _among(feature: int, inputs: dict[int, Input], codes: Iterable[int]) -> str:
    return f"x{feature} in {_set(key for code in codes for key in _keys(inputs[feature], code))}"


def _test(condition: Condition, inputs: dict[int, Input], sums: _Sums) -> str:
    """A comparison is never true of a missing value, so its negation takes them."""
    if condition.column.has_levels:
        test = _among(condition.feature, inputs, condition.listed_codes)
    else:
        value = sums.written(condition.sum) if condition.sum else f"x{condition.feature}"
        operator = "<=" if condition.compares_below else ">"
        test = f"{value} {operator} {_literal(condition.threshold.value)}"
    return f"not ({test})" if condition.takes_missing else test
