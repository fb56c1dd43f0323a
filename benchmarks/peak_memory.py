"""Run in a fresh process: prints the bytes that one fit adds to the peak, as Linux counts them.

Arguments: the saved X, the saved y, and the depth or "None".
"""

import ast
import re
import sys
from pathlib import Path

import numpy as np

from fasttree import DecisionTreeClassifier


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    X, y, depth = np.load(sys.argv[1]), np.load(sys.argv[2]), ast.literal_eval(sys.argv[3])
    before = status("VmRSS")
    DecisionTreeClassifier(max_depth=depth).fit(X, y)
    print(status("VmHWM") - before)
