"""A pytest plugin that puts our trees in place of scikit-learn's, before its tests import them."""

import sklearn.ensemble  # its forests must keep its own trees, so it is imported first
import sklearn.tree

import fasttree as ft

sklearn.tree.DecisionTreeClassifier = ft.DecisionTreeClassifier
sklearn.tree.DecisionTreeRegressor = ft.DecisionTreeRegressor
