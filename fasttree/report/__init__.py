"""Results and trees as HTML: a file to pass on, and the display in a notebook."""

from fasttree.report.page import write_report

__all__ = ["write_report"]
