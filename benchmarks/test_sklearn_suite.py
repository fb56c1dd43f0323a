"""How many of scikit-learn's own tests pass with `fasttree.sklearn`. They run where they lie."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sklearn

TREE_FILES = ["tree/tests/test_tree.py", "tree/tests/test_monotonic_tree.py"]
FOREST_FILES = ["ensemble/tests/test_forest.py", "tree/tests/test_monotonic_tree.py"]
OF_FORESTS = "(test_forest or Forest or ExtraTrees)"
# The files, which of their cases, and how many must pass.
SUITES = {
    "Tree": (TREE_FILES, "not Extra and not Forest", 330),
    "Extra tree": (TREE_FILES, "ExtraTree and not ExtraTrees", 240),
    "Forest": (FOREST_FILES, f"{OF_FORESTS} and not Embedding and not embedding", 240),
}
# What a failure's message holds, for the causes that it tells.
CAUSES = {
    "several outputs": ["several outputs"],
    "its exact messages and warnings": ["Regex pattern did not match", "DID NOT WARN"],
    "its internals": ["AttributeError", "sklearn.tree._"],
}


def cause_of(case):
    message = case[0].get("message", "")
    told = (cause for cause, marks in CAUSES.items() if any(mark in message for mark in marks))
    return next(told, case.get("name").partition("[")[0])


@pytest.mark.parametrize("suite", SUITES)
def test_scikit_learns_tests(suite, tmp_path, figure):
    (files, chosen, min_passed), results = SUITES[suite], tmp_path / "results.xml"
    path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    command = [sys.executable, "-m", "pytest", "-p", "sklearn_plugin", "-p", "no:cacheprovider"]
    command += ["-c", os.devnull, "-k", chosen, "--tb=line", f"--junitxml={results}"]
    subprocess.run(
        [*command, *(Path(sklearn.__file__).parent / name for name in files)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
        capture_output=True,
        check=False,
    )
    cases = list(ElementTree.parse(results).iter("testcase"))
    others = Counter(cause_of(case) for case in cases if len(case))
    n_passed, title = len(cases) - others.total(), f"{suite} tests"
    figure(
        f"{title} of scikit-learn {sklearn.__version__}", "passed", f"{n_passed} of {len(cases)}"
    )
    for cause, count in others.most_common():
        figure(f"{title} that fail or skip", cause, str(count))
    assert n_passed >= min_passed
