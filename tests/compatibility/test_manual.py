"""What the last release's manual shows, taken from git, still works."""

import re
import shlex
import shutil
import subprocess
from functools import reduce

import click
import pytest

import fasttree as ft
from fasttree.cli import entry, main
from tests.test_docs import ROOT, commands_in, examples_of, lines_of

RELEASE = "e9c69b3"
# Where the changelog says that scores or forests differ, the output is not compared.
SAME_OUTPUT = """command-line estimators example-rows exports files how-to-deploy lookahead metrics
    model-format parallel partitioned pruning resampling scikit-learn tree upgrading""".split()  # noqa: SIM905
OTHER_OUTPUT = """example-table forests harness how-to-costs how-to-test-file how-to-time-order
    results verdicts warnings""".split()  # noqa: SIM905
PAGES = [*SAME_OUTPUT, *OTHER_OUTPUT, "README"]
CHANGELOG_STEPS = {"how-to-deploy": ("--target sex", "--target sex --positive male")}


def released(page):
    path = "README.md" if page == "README" else f"docs/{page}.md"
    command = ["git", "-C", ROOT, "show", f"{RELEASE}:{path}"]
    shown = shutil.which("git") and subprocess.run(command, capture_output=True, encoding="utf-8")
    if not shown or shown.returncode:
        pytest.skip("needs the project's git history")
    return shown.stdout


@pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")
@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    text = released(page).replace(*CHANGELOG_STEPS.get(page, ("", "")))
    (path := tmp_path / "page.md").write_text(text, encoding="utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code, shown in examples_of(path):
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
            if shown and page in SAME_OUTPUT:
                assert lines_of(capsys.readouterr().out) == lines_of(shown)
        for line in commands_in(code) if language == "sh" else ():
            with pytest.raises(SystemExit) as ending:
                main(shlex.split(re.split(" [|>] ", line)[0], comments=True)[1:])
            assert ending.value.code == 0, f"{line}\n{capsys.readouterr().err}"
        capsys.readouterr()


def test_each_name_that_it_shows_exists():
    names = set(re.findall(r"\bft((?:\.\w+)+)", " ".join(map(released, PAGES))))
    assert len(names) > 20
    for name in names:
        reduce(getattr, name.split(".")[1:], ft)


def test_each_flag_that_it_shows_exists():
    flags = {
        flag
        for command in entry.fasttree.commands.values()
        for option in command.get_params(click.Context(command))
        for flag in option.opts + option.secondary_opts
    }
    shown = set(re.findall(r"`(--[a-z-]+)", " ".join(map(released, PAGES))))
    assert len(shown) > 50
    assert shown - flags == {"--quick"}  # of the benchmarks
