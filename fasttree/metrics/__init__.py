"""From predictions to a score."""

from fasttree.metrics.scorers import Metric

__all__ = ["Metric"]
