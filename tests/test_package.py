import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fasttree as ft

HEAVY = "sklearn scipy pandas polars pyarrow narwhals duckdb matplotlib rich click joblib jinja2"


@pytest.mark.parametrize("name", ft.__all__)
def test_each_public_name_exists_and_is_documented(name):
    assert getattr(ft, name).__doc__
    assert name in dir(ft)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(ft, "GradientBoosting")


def test_the_version_is_the_distributions():
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    assert ft.__version__ == settings["project"]["version"]


def test_fitting_predicting_and_saving_load_nothing_heavy(tmp_path):
    program = f"""
import sys
import fasttree as ft
X, y = {{"a": [1, 2, 3], "b": ["x", "y", None]}}, [0, 1, 1]
for model in ft.DecisionTreeClassifier(prune="cv"), ft.ZeroRuleRegressor():
    try:
        model.predict(X)
    except ValueError:
        ft.save_model(model.fit(X, y), sys.argv[1])
    ft.load_model(sys.argv[1]).predict(X)
print(*sys.modules.keys() & {HEAVY.split()})
"""
    run = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "m.json"], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout.strip(), run.stderr) == (0, "", "")
