"""The examples in the first release's manual, taken from git, run unchanged."""

import re
import shlex
import shutil
import subprocess
from decimal import Decimal

import pytest

from fasttree.cli import main
from tests.test_docs import ROOT, commands_in, examples_of

RELEASE = "f234e28"
PAGES = "estimators example-rows example-table exports files harness model-format tree"
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def released(path):
    command = ["git", "-C", ROOT, "show", f"{RELEASE}:{path}"]
    if (
        not shutil.which("git")
        or (shown := subprocess.run(command, capture_output=True)).returncode
    ):
        pytest.skip("needs the project's git history")
    return shown.stdout


def numbers_lost(shown, printed):
    """Those shown that no printed number rounds to: thresholds now have all their digits."""
    found = list(map(Decimal, NUMBER.findall(printed)))
    return [
        number
        for number in map(Decimal, NUMBER.findall(shown))
        if all(each.quantize(number) != number for each in found)
    ]


@pytest.mark.filterwarnings("ignore::fasttree.EvaluationWarning")
@pytest.mark.parametrize("path", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_examples_run(path, tmp_path, monkeypatch, capsys):
    """Wording may change, so only numbers are compared. The command's default pruning changed."""
    page = tmp_path / "page.md"
    page.write_bytes(released(path))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    examples = list(examples_of(page))
    assert examples
    for language, code, shown in examples:
        if language == "python":
            exec(compile(code, path, "exec"), namespace)
            printed = capsys.readouterr().out
            assert numbers_lost(shown or "", printed) == [], printed
            continue
        for line in commands_in(code):
            with pytest.raises(SystemExit) as ending:
                main(shlex.split(line.partition(" | ")[0])[1:])
            assert ending.value.code == 0, f"{line}\n{capsys.readouterr().err}"
        capsys.readouterr()
