"""The kinds of array that all layers pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]  # indexes of a table's rows
Indices = NDArray[np.intp]  # of nodes, columns or classes
Codes = NDArray[np.integer]  # indexes into a list of distinct values, in the smallest type
