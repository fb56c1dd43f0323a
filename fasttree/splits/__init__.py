"""Which rows train and which are tested, in the outer and the inner folds."""
