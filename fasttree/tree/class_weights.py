"""Class weights as sparse rows, so that a tree of many classes stays as small as its data."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class ClassWeights(NamedTuple):
    """A CSR matrix: row `i` owns `offsets[i]:offsets[i + 1]` of `classes` and `weights`."""

    offsets: NDArray[np.intp]
    classes: NDArray[np.uint16]  # ascending within a row
    weights: NDArray[np.float64]
    n_classes: int

    @classmethod
    def from_dense(cls, matrix: NDArray[np.float64]) -> "ClassWeights":
        offsets = np.append(0, np.count_nonzero(matrix, axis=1)).cumsum(dtype=np.intp)
        held = matrix.nonzero()
        return cls(offsets, held[1].astype(np.uint16), matrix[held], matrix.shape[1])

    def divided_by(self, totals: NDArray[np.float64]) -> "ClassWeights":
        """Each weight over its row's total."""
        return self._replace(weights=self.weights / np.repeat(totals, np.diff(self.offsets)))

    def take(self, rows: NDArray[np.intp]) -> "ClassWeights":
        starts = self.offsets[:-1][rows]
        counts = self.offsets[1:][rows] - starts
        offsets = np.append(0, counts).cumsum(dtype=np.intp)
        entries = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)
        return ClassWeights(offsets, self.classes[entries], self.weights[entries], self.n_classes)

    def entry_rows(self) -> NDArray[np.intp]:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def shares(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The dense matrix of each weight over its row's total."""
        rows, dense = self.entry_rows(), np.zeros((len(totals), self.n_classes))
        dense[rows, self.classes] = self.weights / totals[rows]
        return dense
