"""Running Python in a fresh process, for the time and memory that a user would see."""

import subprocess
import sys

_PRINT_PEAK = """
import atexit, re
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status())[1]))
"""


def command(*arguments):
    """The code that runs a fasttree command."""
    return f"from fasttree.cli import main; main({list(map(str, arguments))})"


def run(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


def peak_megabytes(code):
    """As Linux counts it, the interpreter and its libraries included."""
    return int(run(_PRINT_PEAK + code).split()[-1]) * 1024 / 1e6
