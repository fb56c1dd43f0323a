"""A process that fits trees on request, with the fasttree of a given folder."""

import os
import pickle
import subprocess
import sys
import time
import zlib
from pathlib import Path

ARRAYS = (
    *("children_left", "children_right", "feature", "threshold", "missing_go_to_left", "impurity"),
    *("n_node_samples", "weighted_n_node_samples", "value", "level_codes", "level_goes_left"),
)


class FitProcess:
    def __init__(self, package_folder):
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=os.environ | {"PYTHONPATH": str(package_folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert Path(self.ask("location")).resolve().is_relative_to(package_folder.resolve())

    def ask(self, method, *arguments):
        """Calls that method of `Fitter` in the process."""
        pickle.dump((method, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def close(self):
        self._process.communicate()


class Fitter:
    def __init__(self):
        import fasttree

        self.package = fasttree

    def location(self):
        return self.package.__file__

    def load(self, X, y):
        self.table = X, y

    def fit(self, estimator, settings):
        """The seconds that it took."""
        self.model = getattr(self.package, estimator)(n_jobs=1, **settings)
        start = time.perf_counter()
        self.model.fit(*self.table)
        return time.perf_counter() - start

    def predict(self, n_rows):
        """The seconds that the first rows took, and a digest of their predictions."""
        X = self.table[0][:n_rows]
        start = time.perf_counter()
        predicted = self.model.predict(X)
        return time.perf_counter() - start, zlib.crc32(predicted.tobytes())

    def pickled(self):
        return pickle.dumps(self.model)

    def unpickle(self, content):
        self.model = pickle.loads(content)

    def arrays(self):
        return {name: getattr(self.model.trees_[-1], name) for name in ARRAYS}


if __name__ == "__main__":
    fitter = Fitter()
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(fitter, method)(*arguments), sys.stdout.buffer)
        sys.stdout.buffer.flush()
