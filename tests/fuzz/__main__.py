"""Runs a fuzzer for a time, and prints the first seed of each kind of fault."""

import argparse
import itertools
import random
import sys
import time
import traceback
from collections import Counter
from importlib import import_module

parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
parser.add_argument("fuzzer", choices=["inputs", "model_file"])
parser.add_argument("--seconds", type=float, default=600, help="0 runs a single case")
parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first case")
options = parser.parse_args()

try_case = import_module(f"tests.fuzz.{options.fuzzer}").try_case
outcomes, faults, end = Counter(), Counter(), time.monotonic() + options.seconds
for seed in itertools.count(options.seed):
    print(f"seed {seed}", end="\r", file=sys.stderr)  # a crash leaves its seed on the screen
    try:
        outcomes[try_case(seed)] += 1
    except Exception as fault:
        frame = traceback.extract_tb(fault.__traceback__)[-1]
        kind = f"{type(fault).__name__} at {frame.filename}:{frame.lineno}"
        if kind not in faults:
            print(f"\nseed {seed}: {traceback.format_exc()}", flush=True)
        faults[kind] += 1
    if time.monotonic() > end:
        break
print(f"\n{options.fuzzer}, seeds {options.seed} to {seed}: {faults.total():,} failed")
for name, count in [*outcomes.most_common(), *faults.most_common()]:
    print(f"{count:9,} {name}")
sys.exit(bool(faults))
