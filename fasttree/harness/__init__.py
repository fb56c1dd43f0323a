"""The test harness: any algorithm, resampling and metric, always beside Zero Rule."""

from fasttree.harness.evaluation import compare, evaluate, fit_all_rows
from fasttree.harness.execution.trial import AlgorithmError
from fasttree.harness.resampling.methods import Bootstrap, HoldOut, KFold, LeaveOneOut, TimeSplit
from fasttree.harness.results.comparison import Comparison
from fasttree.harness.results.evaluation import Evaluation
from fasttree.harness.scoring import score, score_all
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.wording import EvaluationWarning
from fasttree.metrics.given import Metric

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
    "fit_all_rows",
    "score",
    "score_all",
]
