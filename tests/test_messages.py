"""A message names a keyword to a caller in Python, and a flag only on the command line."""

import ast
import re
from pathlib import Path

import pytest

import fasttree as ft

PACKAGE = Path(ft.__file__).parent
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
EXEMPT = {"cli", "_wording.py"}  # the one has the flags, and the other's `option` spells them
MODULES = (path for path in PACKAGE.iterdir() if path.suffix == ".py" or any(path.glob("*.py")))
PARTS = sorted({path.name for path in MODULES} - EXEMPT)


def flags_in(source):
    """Those in any string but a docstring, with their lines."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [(text.lineno, flag) for text in texts for flag in FLAG.findall(str(text.value))]


def test_a_flag_is_found_in_a_message_and_not_in_a_docstring():
    assert flags_in('"""As --sep."""\nraise ValueError(f"{name}: see --keep")') == [(2, "--keep")]


@pytest.mark.parametrize("part", PARTS)
def test_the_library_spells_out_no_flag(part):
    files = [PACKAGE / part] if part.endswith(".py") else (PACKAGE / part).rglob("*.py")
    found = {file.name: flags_in(file.read_text(encoding="utf-8")) for file in files}
    assert {name: flags for name, flags in found.items() if flags} == {}
