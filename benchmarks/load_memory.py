"""Run in a fresh process: prints the bytes that loading a forest adds to the peak, and then holds.

Arguments: the model file, a small one that loads the modules, and the pickled rows to predict.
"""

import pickle
import sys
import tracemalloc
from pathlib import Path

import fasttree as ft
from benchmarks.peak_memory import status

if __name__ == "__main__":
    X = pickle.loads(Path(sys.argv[3]).read_bytes())
    ft.load_model(sys.argv[2]).predict(X)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = status("VmRSS")
    ft.load_model(sys.argv[1])
    peak = status("VmHWM") - before
    tracemalloc.start()  # the process's size would count what the allocator keeps for later
    forest = ft.load_model(sys.argv[1])
    forest.predict(X)
    print(peak, tracemalloc.get_traced_memory()[0])
