"""From predictions to a score."""

from fasttree.harness.metrics.scorers import Metric

__all__ = ["Metric"]
