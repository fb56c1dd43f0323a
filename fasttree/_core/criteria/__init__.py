"""One module for each criterion: its impurity, gain and bounds."""
