"""A pytest plugin that puts our classes in place of scikit-learn's, before its tests load them."""

import sklearn.ensemble  # its other ensembles must keep its own trees, so it is imported first
import sklearn.tree

import fasttree.sklearn

for module in sklearn.tree, sklearn.ensemble:
    for name in set(module.__all__) & set(fasttree.sklearn.__all__):
        setattr(module, name, getattr(fasttree.sklearn, name))
