"""Weka's ARFF, dense or sparse.

SciPy's reader takes no string attributes or sparse rows, and liac-arff's no dates.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fasttree._wording import counted, quoted
from fasttree.io.options import Options
from fasttree.io.records import Records, by_position
from fasttree.io.source import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = rf"""{_QUOTED}|[^\s,'"%{{}}][^\s,%{{}}]*+"""
_TOKEN = re.compile(rf"{_WORD}|%.*|[^\s]")  # a word, a comment, or one other character
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC, _TEXT = ("numeric", "real", "integer"), ("string", "date")


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    omitted: str | None  # what a sparse row means by leaving it out


def open_arff(file: Path, options: Options, folder: Path) -> Source:
    with open(file, encoding=options.encoding or "utf-8-sig") as text:
        lines = ((n, tokens) for n, line in enumerate(text, 1) if (tokens := _tokens(line)))
        attributes = list(_attributes(lines))
        records = Records(by_position(_rows(lines, attributes)), folder)
    names = dict(enumerate(attribute.name for attribute in attributes))
    return records.source(names, options, is_declared=True)


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _attributes(lines: Iterator[tuple[int, list[str]]]) -> Iterator[_Attribute]:
    """Reads the lines up to @data."""
    for number, (keyword, *rest) in lines:
        match keyword.lower(), rest:
            case "@data", []:
                return
            case "@relation", _:
                pass
            case "@attribute", [name, "{", first, *_]:
                yield _Attribute(_text(name), False, first)
            case "@attribute", [name, kind, *_] if kind.lower() in _NUMERIC + _TEXT:
                is_numeric = kind.lower() in _NUMERIC
                yield _Attribute(_text(name), is_numeric, "0" if is_numeric else None)
            case _:
                raise ValueError(
                    f"line {number}, {quoted(' '.join([keyword, *rest]))}, is not an ARFF "
                    "attribute of numbers, levels, text or dates"
                )


def _rows(
    lines: Iterator[tuple[int, list[str]]], attributes: list[_Attribute]
) -> Iterator[list[Any]]:
    for number, tokens in lines:
        try:
            if "{" in tokens[1:]:
                raise ValueError("it has a weight in braces; make the weights an attribute")
            if "'" in tokens or '"' in tokens:
                raise ValueError("a quote is left open")
            words = [token for token in tokens if token != ","]
            cells = _dense(words, attributes) if words[:1] == ["{"] else words
            if len(cells) != len(attributes):
                raise ValueError(
                    f"it has {counted(len(cells), 'value')} for "
                    f"{counted(len(attributes), 'attribute')}"
                )
            yield list(map(_value, cells, attributes))
        except ValueError as error:
            raise ValueError(f"line {number} is not a row of ARFF: {error}") from None


def _dense(words: list[str], attributes: list[_Attribute]) -> list[Any]:
    """The cells of a row such as {0 1.5, 3 yes}."""
    given = dict(zip(words[1:-1:2], words[2::2], strict=False))
    is_whole = words[-1] == "}" and 2 * len(given) + 2 == len(words)
    cells = [given.pop(str(at), attribute.omitted) for at, attribute in enumerate(attributes)]
    if given or not is_whole:
        raise ValueError("its braces do not hold each attribute's index, from 0, and value")
    if None in cells:
        raise ValueError(f"it leaves out the text of {quoted(attributes[cells.index(None)].name)}")
    return cells


def _value(word: str, attribute: _Attribute) -> Any:
    if word == "?":
        return None
    text = _text(word)
    if not attribute.is_numeric:
        return text
    try:
        return int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        raise ValueError(f"{quoted(attribute.name)} holds {quoted(text)}, not a number") from None


def _text(word: str) -> str:
    if word[0] not in "'\"":
        return word
    text = word[1:-1]
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), text) if "\\" in text else text
