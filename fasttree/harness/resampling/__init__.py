"""Which rows train and which are tested."""

from fasttree.harness.resampling.methods import Bootstrap, HoldOut, KFold, LeaveOneOut, TimeSplit

__all__ = ["Bootstrap", "HoldOut", "KFold", "LeaveOneOut", "TimeSplit"]
