"""A node's random draws, for a caller in Python."""

from libc.stdint cimport int32_t, uint64_t

from fasttree._core.common.draws cimport (
    LEFT_SEED, RIGHT_SEED, drawn_place, drawn_threshold, is_missing_drawn_left, random_bits,
    split_seed,
)

import numpy as np


def child_seeds(uint64_t seed):
    return random_bits(seed, LEFT_SEED), random_bits(seed, RIGHT_SEED)


def shuffled_columns(uint64_t seed, Py_ssize_t n_columns):
    """The node searches the first of these that vary in it."""
    cdef int32_t[::1] columns = np.arange(n_columns, dtype=np.int32)
    cdef Py_ssize_t step, other
    for step in range(n_columns):
        other = drawn_place(seed, step, n_columns)
        columns[step], columns[other] = columns[other], columns[step]
    return columns.base.tolist()


def drawn_split(uint64_t seed, uint64_t column, double lowest, double highest):
    """The threshold for a column with these ends, and whether any missing values go left."""
    seed = split_seed(seed, column)
    return drawn_threshold(seed, lowest, highest), is_missing_drawn_left(seed, lowest, highest)
