"""Growth, pruning and the flat tree: everything below the estimators."""
