"""Drift: which columns of a new table differ from those that a model was trained on."""

from fasttree.harness.drift.result import Drift, drift_notes, drift_of
from fasttree.harness.drift.sampling import RowSample

__all__ = ["Drift", "RowSample", "drift_notes", "drift_of"]
