"""Puts the records of all threads in depth-first order, as the arrays of a `Tree`.

No links are needed. Before a node come its ancestors, and the whole left subtree at each right
turn on its path. A subtree of k leaves has 2k - 1 nodes, so the node's index is twice the leaves
before it, plus its left turns.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t

from fasttree._core.common.buffers cimport new_array
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.growth.records cimport NodeRecord, Records, SlopeRecord, SplitRecord, TermRecord
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.request cimport NO_ROW

import numpy as np

cdef enum:
    UNDEFINED = -2
    PREFETCH_SPLITS = 12


cdef inline double threshold_between(double below, double above) noexcept nogil:
    cdef double middle = below / 2 + above / 2
    if above != above:
        return INFINITY  # only missing values go right
    return middle if below <= middle < above else below


cdef inline double canonical(double value) noexcept nogil:
    """Zeros and NaNs have several forms, and which one a search finds depends on its kind."""
    return value + 0.0 if value == value else NAN


def threshold_of(double below, double above):
    return threshold_between(canonical(below), canonical(above))


cdef inline Py_ssize_t count_bits(uint64_t bits) noexcept nogil:
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


@cython.final
cdef class Assembly:
    cdef TreeRows rows
    cdef list records
    cdef uint64_t[::1] leaf_starts  # a bit for each position at which a leaf starts
    cdef int32_t[::1] leaves_before_word
    cdef Py_ssize_t n_leaves
    cdef readonly dict arrays  # those that `Tree.from_stored` takes, less the values

    def __cinit__(self, TreeRows rows not None, list records not None):
        cdef const NodeRecord[::1] nodes
        cdef Py_ssize_t i, n_nodes = 0, n_words = rows.n_rows // 64 + 1
        self.rows, self.records, self.arrays = rows, records, {}
        self.leaf_starts = np.zeros(n_words, np.uint64)
        self.leaves_before_word = new_array(n_words, "i4")
        for own in records:
            for nodes in (<Records?>own).filled_nodes():
                n_nodes += nodes.shape[0]
                for i in range(nodes.shape[0]):  # a split starts where its first leaf does
                    self.leaf_starts[nodes[i].start // 64] |= <uint64_t>1 << nodes[i].start % 64
        for i in range(n_words):
            self.leaves_before_word[i] = self.n_leaves
            self.n_leaves += count_bits(self.leaf_starts[i])
        if n_nodes != 2 * self.n_leaves - 1:
            raise ValueError("some nodes are neither split nor leaves yet")

    cdef inline Py_ssize_t leaves_before(self, Py_ssize_t start) noexcept nogil:
        return self.leaves_before_word[start >> 6] + count_bits(
            self.leaf_starts[start >> 6] & ((<uint64_t>1 << (start & 63)) - 1)
        )

    cdef object add(self, str name, Py_ssize_t n, dtype):
        array = self.arrays[name] = new_array(n, dtype)
        return array

    def place_nodes(self):
        """Adds the nodes' arrays. Returns their means in regression."""
        cdef Py_ssize_t i, index, n = 2 * self.n_leaves - 1
        cdef uint8_t[::1] is_split = self.add("is_split", n, "?")
        cdef double[::1] impurity = self.add("impurity", n, "f8")
        cdef double[::1] weight = self.add("weighted_n_node_samples", n, "f8")
        cdef Py_ssize_t[::1] n_rows = self.add("n_node_samples", n, np.intp)
        means = new_array(n * self.rows.is_regression, "f8")
        cdef double[::1] mean = means
        cdef const NodeRecord[::1] nodes
        for own in self.records:
            for nodes in (<Records>own).filled_nodes():
                with nogil:
                    for i in range(nodes.shape[0]):
                        index = 2 * self.leaves_before(nodes[i].start) + nodes[i].n_left_turns
                        is_split[index], impurity[index] = nodes[i].is_split, nodes[i].impurity
                        weight[index], n_rows[index] = nodes[i].weight, nodes[i].n_rows
                        if self.rows.is_regression:
                            mean[index] = nodes[i].mean
        return means

    def place_splits(self, FeatureMatrix matrix not None, bint wants_priorities):
        """Adds the splits' arrays. Returns each one's priority and path priority, if wanted."""
        cdef Py_ssize_t i, index, n = self.n_leaves - 1
        cdef int32_t[::1] feature = self.add("feature", n, "i4")
        cdef double[::1] threshold = self.add("threshold", n, "f8")
        cdef double[::1] below = self.add("value_below", n, "f8")
        cdef double[::1] above = self.add("value_above", n, "f8")
        cdef uint8_t[::1] missing_left = self.add("missing_go_to_left", n, "?")
        cdef uint8_t[::1] saw_missing = self.add("saw_missing", n, "?")
        cdef uint16_t[::1] n_levels = self.add("n_levels", n, "u2")
        both = np.empty((2, n * wants_priorities))
        cdef double[:, ::1] priorities = both
        cdef const SplitRecord[::1] splits
        cdef const SplitRecord* split
        cdef double values[2]
        if matrix.n_rows != self.rows.n_table_rows:
            raise ValueError("the matrix is another table's")
        for own in self.records:
            for splits in (<Records>own).filled_splits():
                with nogil:
                    for i in range(splits.shape[0]):
                        split = &splits[min(i + PREFETCH_SPLITS, splits.shape[0] - 1)]
                        if split.rows[0] != NO_ROW:
                            matrix.prefetch_cell(split.column, split.rows[0])
                            matrix.prefetch_cell(split.column, split.rows[1])
                        split = &splits[i]
                        values[0], values[1] = split.below, split.above
                        if split.rows[0] != NO_ROW:
                            matrix.gather(split.column, split.rows, 2, values)
                        index = self.leaves_before(split.start) + split.n_left_turns
                        feature[index], n_levels[index] = split.column, split.n_levels
                        missing_left[index] = split.missing_left
                        saw_missing[index] = split.saw_missing
                        below[index], above[index] = canonical(values[0]), canonical(values[1])
                        threshold[index] = threshold_between(below[index], above[index])
                        if split.n_levels:
                            threshold[index] = below[index] = above[index] = UNDEFINED
                        if wants_priorities:
                            priorities[0, index] = split.priority
                            priorities[1, index] = split.path_priority
        self.place_levels()
        return both

    cdef int place_levels(self) except -1:
        cdef Py_ssize_t i, k, end, done, n = sum([(<Records>own).n_levels for own in self.records])
        self.add("level_codes", n, "u2"), self.add("level_goes_left", n, "?")
        if n == 0:
            return 0
        cdef uint16_t[::1] codes = self.arrays["level_codes"]
        cdef uint8_t[::1] goes_left = self.arrays["level_goes_left"]
        cdef Py_ssize_t[::1] ends = self.arrays["n_levels"].cumsum(dtype=np.intp)
        cdef const SplitRecord[::1] splits
        cdef Records records
        for records in self.records:
            done = 0
            for splits in records.filled_splits():
                for i in range(splits.shape[0]):
                    end = ends[self.leaves_before(splits[i].start) + splits[i].n_left_turns]
                    for k in range(end - splits[i].n_levels, end):
                        codes[k], goes_left[k] = records.levels[done] >> 1, records.levels[done] & 1
                        done += 1
        return 0

    def place_terms(self):
        """The arrays of the splits' `Terms`."""
        cdef Py_ssize_t i, node, at, n = sum([(<Records>own).n_terms for own in self.records])
        arrays = (
            np.zeros(2 * self.n_leaves + 1, np.intp), new_array(n, "i4"), new_array(n, "i4"),
            new_array(n, "f8"), new_array(n, "f4"),
        )
        cdef Py_ssize_t[::1] offsets = arrays[0]
        cdef int32_t[::1] feature = arrays[1], level = arrays[2]
        cdef double[::1] weight = arrays[3]
        cdef float[::1] share = arrays[4]
        cdef const TermRecord* record
        cdef Records records
        for records in self.records:
            for i in range(records.n_terms):
                record = &records.terms[i]
                offsets[2 * self.leaves_before(record.start) + record.n_left_turns + 2] += 1
        arrays[0].cumsum(out=arrays[0])
        for records in self.records:  # this moves each node's offset one place down
            for i in range(records.n_terms):
                record = &records.terms[i]
                node = 2 * self.leaves_before(record.start) + record.n_left_turns
                at = offsets[node + 1]
                offsets[node + 1] += 1
                feature[at], level[at] = record.column, record.level
                weight[at], share[at] = record.weight, record.share
        return arrays[0][:2 * self.n_leaves], *arrays[1:]

    def place_slopes(self):
        """The `by_split` of `Slopes`."""
        by_split = np.zeros((self.n_leaves - 1, 4))
        cdef double[:, ::1] slopes = by_split
        cdef const SlopeRecord* record
        cdef Py_ssize_t i, at
        cdef Records records
        for records in self.records:
            for i in range(records.n_slopes):
                record = &records.slopes[i]
                at = self.leaves_before(record.start) + record.n_left_turns
                slopes[at, 0], slopes[at, 1] = record.slope.weight, record.slope.centre
                slopes[at, 2], slopes[at, 3] = record.slope.low, record.slope.high
        return by_split

    def weigh_classes(self):
        """After `place_nodes`: the leaves' class weights, as (offsets, classes, weights)."""
        cdef const uint8_t[::1] is_split = self.arrays["is_split"]
        cdef const Py_ssize_t[::1] n_rows = self.arrays["n_node_samples"]
        cdef Py_ssize_t node, end, stop, start = 0, n = 0, leaf = 0
        cdef Py_ssize_t most = min(self.rows.n_rows, self.n_leaves * self.rows.n_classes)
        arrays = new_array(self.n_leaves + 1, np.intp), new_array(most, "u2"), new_array(most, "f8")
        cdef Py_ssize_t[::1] offsets = arrays[0]
        cdef uint16_t[::1] classes = arrays[1]
        cdef double[::1] weights = arrays[2]
        with nogil:
            offsets[0] = 0
            for node in range(is_split.shape[0]):
                if is_split[node]:
                    continue
                stop = start + n_rows[node]
                while start < stop:
                    end = self.rows.class_end(start, stop)
                    classes[n] = self.rows.labels[start]
                    weights[n] = self.rows.weight_of(start, end)
                    start, n = end, n + 1
                leaf += 1
                offsets[leaf] = n
        return arrays[0], arrays[1][:n].copy(), arrays[2][:n].copy()
