"""The test harness: any algorithm, resampling and metric, always beside Zero Rule."""

from fasttree.harness.evaluation import compare, evaluate
from fasttree.harness.metrics import Metric
from fasttree.harness.resampling import Bootstrap, HoldOut, KFold, LeaveOneOut, TimeSplit
from fasttree.harness.results import Comparison, Evaluation
from fasttree.harness.significance import Difference
from fasttree.harness.trial import AlgorithmError
from fasttree.harness.wording import EvaluationWarning

__all__ = [
    "AlgorithmError",
    "Bootstrap",
    "Comparison",
    "Difference",
    "Evaluation",
    "EvaluationWarning",
    "HoldOut",
    "KFold",
    "LeaveOneOut",
    "Metric",
    "TimeSplit",
    "compare",
    "evaluate",
]
