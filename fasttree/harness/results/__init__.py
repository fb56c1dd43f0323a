"""What a run measured, as objects, verdicts and text."""

from fasttree.harness.results.comparison import Comparison
from fasttree.harness.results.evaluation import Evaluation
from fasttree.harness.statistics.significance import Difference

__all__ = ["Comparison", "Difference", "Evaluation"]
