"""Drift: which columns of a new table differ from those that a model was trained on."""

from fasttree.models.drift.result import Drift, drift_notes, drift_of
from fasttree.models.drift.sampling import RowSample

__all__ = ["Drift", "RowSample", "drift_notes", "drift_of"]
