"""Which rows train and which are tested. Older pickled searches name the splitters by this path."""

from fasttree.harness.resampling.methods import Bootstrap, HoldOut, KFold, LeaveOneOut, TimeSplit

__all__ = ["Bootstrap", "HoldOut", "KFold", "LeaveOneOut", "TimeSplit"]
