"""Upper bounds on the gains of thousands of splits at once, in single precision.

They only choose which splits get an exact score, so they may differ between SIMD levels.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fasttree._core.common.cpu cimport lowest_bit

import numpy as np


cdef extern from "vector_between.h" nogil:
    unsigned lanes_between "ft_lanes_between"(
        int simd_level, const int32_t* block, int32_t lowest, int32_t highest
    )


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_list_between)
    """
    void list_between_on "ft_list_between_on"(int simd_level, void* screen)


cdef inline void fill_shortlist(Screen screen) noexcept nogil:
    cdef const int32_t* bounds = &screen.bounds[0]
    cdef int32_t lowest = screen.lowest, highest = screen.highest
    cdef int simd_level = screen.simd_level
    cdef Py_ssize_t block, n = 0
    cdef unsigned lanes
    for block in range(whole_blocks(screen.n) // SCREEN_BLOCK):
        lanes = lanes_between(simd_level, bounds + block * SCREEN_BLOCK, lowest, highest)
        while lanes:
            screen.shortlist[n] = block * SCREEN_BLOCK + lowest_bit(lanes)
            n, lanes = n + 1, lanes & (lanes - 1)
    screen.n_listed = n


cdef inline void list_between_job "ft_list_between"(void* screen) noexcept nogil:
    fill_shortlist(<Screen>screen)


@cython.final
cdef class Screen:
    """Fill in `n` splits, have the criterion take each step, and call `list_between`."""

    def __cinit__(self, NodeStats stats not None, int simd_level):
        self.stats, self.simd_level = stats, simd_level
        self.is_rounded = True

    cdef int reserve(self, Py_ssize_t n) except -1 nogil:
        """Makes room for `n` splits, and forgets those that it held."""
        if n >= self.capacity:
            with gil:
                size = n + n // 4 + 2 * SCREEN_BLOCK
                self.firsts, self.seconds = np.zeros(size, "i4"), np.zeros(size, "i4")
                self.weights, self.bounds = np.zeros(size, "i4"), np.zeros(size, "i4")
                self.left_terms, self.right_terms = np.zeros(size, "f4"), np.zeros(size, "f4")
                self.ids, self.shortlist = np.empty(size, "u4"), np.empty(size, "i4")
                self.capacity = n + n // 4
        return 0

    cdef void begin_pair(self, Py_ssize_t stat, int32_t first, int32_t second) noexcept nogil:
        """The pair is this statistic and the next; `first` and `second` are their totals."""
        self.step, self.first_total, self.second_total = ADD_PAIR, first, second
        self.is_first_pair, self.is_last_pair = stat == 0, stat + 2 >= self.stats.n_weights
        if not self.stats.is_regression:
            self.total_weight = first + second + (0 if stat == 0 else self.total_weight)

    cdef void pass_all(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n):
            self.bounds[i] = INT32_MAX - 1
        find_top(self)

    cdef void list_between(self, int32_t lowest, int32_t highest) noexcept nogil:
        """Shortlists the splits with `lowest <= bound < highest`, in order."""
        self.lowest, self.highest, self.n_listed = max(lowest, 0), highest, 0
        if self.lowest <= self.top and self.lowest < highest:
            list_between_on(self.simd_level, <void*>self)
