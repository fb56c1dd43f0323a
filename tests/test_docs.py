"""Runs the examples of each page, in their order, in a folder that holds only `examples/`."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples_of(p))], ids=lambda p: p.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code, shown in examples_of(page):
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        else:
            run_commands(code)
        printed = capsys.readouterr().out
        if shown is not None:
            assert lines_of(printed) == lines_of(shown)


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
