"""The `fasttree` command: arguments in, report out.

Its modules import the library inside their functions, so that `--help` answers at once.
"""

from fasttree.cli.entry import main

__all__ = ["main"]
