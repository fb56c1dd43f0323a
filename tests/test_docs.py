"""Runs the examples of each page, in their order, in a folder that holds only `examples/`.

The examples in docstrings run in such a folder too.
"""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import fasttree as ft

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)")


def commands_in(block):
    lines = block.replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("fasttree ")]


def examples_of(page):
    """Each example's language and code, and the output if a `text` block follows at once."""
    text = page.read_text(encoding="utf-8")
    blocks = list(BLOCK.finditer(text))
    for block, after in zip(blocks, [*blocks[1:], None], strict=False):
        language, code = block.groups()
        is_shown = after and after[1] == "text" and not text[block.end() : after.start()].strip()
        output = after[2] if is_shown else None
        if language == "python":
            # The padding makes a traceback name the page's own line.
            yield language, "\n" * text.count("\n", 0, block.start(2)) + code, output
        elif language == "sh" and commands_in(code):
            yield language, code, output


def run_commands(block):
    for line in commands_in(block):
        program = f"{shlex.quote(sys.executable)} -m {line}"
        run = subprocess.run(program, shell=True, capture_output=True, encoding="utf-8")
        assert run.returncode == 0, f"{line}\n{run.stderr}"
        print(run.stdout, end="")


def lines_of(output):
    return [line.rstrip() for line in output.strip().splitlines()]


@pytest.fixture
def folder_of_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.usefixtures("folder_of_examples")
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples_of(p))], ids=lambda p: p.name)
def test_examples_run_and_print_what_the_page_shows(page, capsys):
    namespace = {"__name__": "__main__"}
    for language, code, shown in examples_of(page):
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        else:
            run_commands(code)
        printed = capsys.readouterr().out
        if shown is not None:
            assert lines_of(printed) == lines_of(shown)


def modules_with_examples():
    package = Path(ft.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if ">>> " in path.read_text(encoding="utf-8"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.usefixtures("folder_of_examples")
@pytest.mark.parametrize("module", list(modules_with_examples()))
def test_examples_in_docstrings_print_what_they_show(module):
    """Each starts without the module's names, as it does for a reader."""
    failed, attempted = doctest.testmod(import_module(module), globs={}, verbose=False)
    assert attempted
    assert not failed


def public_objects(module=ft):
    for name in module.__all__:
        found = getattr(module, name)
        if not inspect.ismodule(found):
            yield pytest.param(found, id=f"{module.__name__}.{name}")
        elif found is not ft.reference:  # its estimators are ours, and point to them
            yield from public_objects(found)


def undocumented_parameters(function):
    """An entry is a line such as `name : type`, `a, b : type` or `**name`."""
    entries = re.findall(r"^([\w*, ]+?)(?: : .*)?$", inspect.getdoc(function), re.MULTILINE)
    names = {name.lstrip("*") for entry in entries for name in entry.split(", ")}
    parameters = inspect.signature(function).parameters
    return [name for name in parameters if name not in names and not name.startswith("_")]


@pytest.mark.parametrize("public", [*public_objects(), *public_objects(ft.sklearn)])
def test_a_public_docstring_lists_each_parameter_and_has_an_example(public):
    assert ">>> " in public.__doc__
    if public in (ft.Comparison, ft.Evaluation, ft.Table):  # only the library makes these
        assert "Attributes" in public.__doc__
    elif not (inspect.isclass(public) and issubclass(public, Exception)):
        assert undocumented_parameters(public) == []


@pytest.mark.parametrize(
    "estimator",
    [
        getattr(module, name)
        for module in (ft, ft.sklearn)
        for name in module.__all__
        if name.endswith(("fier", "ssor"))
    ],
)
def test_an_estimator_documents_its_defaults_and_only_attributes_that_it_has(estimator):
    entries = dict(re.findall(r"^(\w+) : (.*)", inspect.getdoc(estimator), re.MULTILINE))
    defaults = {
        key: eval(entry.partition("default=")[2])
        for key, entry in entries.items()
        if key[-1] != "_"
    }
    assert defaults == estimator().get_params()
    model = estimator(**dict.fromkeys(defaults.keys() & {"oob_score", "bootstrap"}, True))
    model.fit({"x": list(range(20))}, [0, 1] * 10)
    assert [key for key in entries if not hasattr(model, key)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    def is_there(name, anchor):
        path = page.parent / name if name else page
        return path.exists() and (not anchor or anchor in anchors_of(path))

    links = LINK.findall(BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in links if not is_there(*link)] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
