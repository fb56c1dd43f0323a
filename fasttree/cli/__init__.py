"""The `fasttree` command: arguments in, report out.

The commands import the library inside their functions, so that `--help` answers at once. So they
do with `evaluating`, `loading`, `results` and `training`, which need it throughout.
"""

from fasttree.cli.entry import main

__all__ = ["main"]
