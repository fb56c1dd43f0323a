import csv
import io
import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from fasttree.cli import main

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds penguins.csv, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(PENGUINS, tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(shlex.split(line))
        finished = Finished(ending.value.code, *capsys.readouterr())
        assert finished.status == status, finished.err
        return finished

    return run


@pytest.fixture
def save(tmp_path):
    def save(name, header, rows):
        with open(tmp_path / name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])

    return save


@pytest.fixture
def load(tmp_path):
    def load(name):
        with open(tmp_path / name, encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return load
