"""How many of scikit-learn's own tree tests pass with our trees. They run where they lie."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import sklearn.tree

FILES = ["test_tree.py", "test_monotonic_tree.py"]
MIN_PASSED = 250


def test_scikit_learns_tree_tests(tmp_path, figure):
    folder, results = Path(sklearn.tree.__file__).parent / "tests", tmp_path / "results.xml"
    path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    command = [sys.executable, "-m", "pytest", "-p", "sklearn_plugin", "-p", "no:cacheprovider"]
    command += ["-c", os.devnull, "-k", "not Extra and not Forest", "--tb=line"]
    subprocess.run(
        [*command, f"--junitxml={results}", *(folder / name for name in FILES)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
        capture_output=True,
        check=False,
    )
    cases = list(ElementTree.parse(results).iter("testcase"))
    others = Counter(case.get("name").partition("[")[0] for case in cases if len(case))
    n_passed = len(cases) - others.total()
    figure(
        f"Tree tests of scikit-learn {sklearn.__version__}", "passed", f"{n_passed} of {len(cases)}"
    )
    for name, count in others.most_common():
        figure("Tree tests that fail or skip", name, str(count))
    assert n_passed >= MIN_PASSED
