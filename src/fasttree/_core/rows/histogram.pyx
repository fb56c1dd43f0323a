"""Builds and keeps histograms: a node's rows summed up by column, bin and class."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memmove, memset

from fasttree._core.common.buffers cimport dtype_of, enlarged, new_array
from fasttree._core.rows.counting cimport JOB_COLUMNS, count_rows
from fasttree._core.search.node_stats cimport REGRESSION_STATS

import numpy as np

cdef enum:
    MIN_SPARSE = 6  # columns; fewer are counted faster than they are skipped
    LINE_WORDS = 8
    FIRST_WORDS = 1 << 19  # the pool starts with about this many, and doubles at need

cdef FixedPointScale probe
cdef object SCALE = dtype_of(<FixedPointScale[:1]>&probe)

ctypedef fused cell_t:
    uint32_t
    sum_t

ctypedef fused word_t:
    uint32_t
    uint64_t


cdef struct Reading:
    # The arguments of `read`'s inner loop.
    const void* cells
    Py_ssize_t class_cells, n_sets, n_bins, step
    sum_t* sums
    Py_ssize_t sums_stride
    bint is_32_bit, is_regression, counts_rows


cdef struct Merging:
    void* whole
    const void* part
    Py_ssize_t n_words
    int sign
    bint is_32_bit


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_read)
    FT_FOR_EACH_SIMD_LEVEL(ft_merge)
    """
    void read_on "ft_read_on"(int simd_level, Reading* job)
    void merge_on "ft_merge_on"(int simd_level, Merging* job)


cdef inline void merge_cells(
    word_t* whole, const word_t* part, Py_ssize_t n, int sign
) noexcept nogil:
    """Unsigned, since the cells of constant columns are stale, and may wrap."""
    cdef Py_ssize_t i
    for i in range(n):
        whole[i] = whole[i] + part[i] if sign > 0 else whole[i] - part[i]


cdef inline void merge_job "ft_merge"(void* pointer) noexcept nogil:
    cdef Merging job = (<Merging*>pointer)[0]
    if job.is_32_bit:
        merge_cells(<uint32_t*>job.whole, <const uint32_t*>job.part, 2 * job.n_words, job.sign)
    else:
        merge_cells(<uint64_t*>job.whole, <const uint64_t*>job.part, job.n_words, job.sign)


cdef inline void sum_class(
    const cell_t* cells, Py_ssize_t n_bins, Py_ssize_t step, sum_t* sums
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef cell_t total
    if step == 1:
        for i in range(n_bins):
            sums[i] = cells[i]
        return
    for i in range(n_bins // GROUP):
        total = 0
        for k in range(GROUP):
            total += cells[i * GROUP + k]
        sums[i] = total
    total = 0
    for i in range(n_bins - n_bins % GROUP, n_bins):
        total += cells[i]
    sums[n_bins // GROUP] = total


cdef inline void sum_targets(const Reading* job, Py_ssize_t n) noexcept nogil:
    cdef const sum_t* cells = <const sum_t*>job.cells
    cdef sum_t total[REGRESSION_STATS]
    cdef Py_ssize_t i, k, stat
    for i in range(n):
        total[:] = [0, 0, 0, 0]
        for k in range(i * job.step, min((i + 1) * job.step, job.n_bins)):
            for stat in range(REGRESSION_STATS):
                total[stat] += cells[k * REGRESSION_STATS + stat]
        for stat in range(REGRESSION_STATS):
            job.sums[stat * job.sums_stride + i] = total[stat]


cdef inline void read_job "ft_read"(void* pointer) noexcept nogil:
    cdef Reading job = (<Reading*>pointer)[0]
    cdef Py_ssize_t index, i, n = job.n_bins if job.step == 1 else (job.n_bins + GROUP - 1) // GROUP
    cdef sum_t* sizes = job.sums + job.n_sets * job.sums_stride
    cdef sum_t* sums
    cdef Py_ssize_t first
    if job.is_regression:
        sum_targets(&job, n)
        return
    for index in range(job.n_sets):
        sums = job.sums + index * job.sums_stride
        first = index * job.class_cells
        if job.is_32_bit:
            sum_class(<const uint32_t*>job.cells + first, job.n_bins, job.step, sums)
        else:
            sum_class(<const sum_t*>job.cells + first, job.n_bins, job.step, sums)
        if not job.counts_rows:
            for i in range(n):
                sizes[i] = sums[i] + (sizes[i] if index else 0)


@cython.final
cdef class Histograms:
    """One thread's pool of histograms. `claim` and `create` give a slot; `is_used` frees it."""

    def __cinit__(self, Bins bins not None, RowSums row_sums not None):
        self.bins, self.row_sums, self.returned = bins, row_sums, []
        self.rows, self.stats = row_sums.rows, row_sums.stats
        self.is_32_bit = self.rows.is_whole and not self.stats.is_regression
        self.has_row_counts = self.stats.counts_rows and not self.stats.is_regression
        cdef Py_ssize_t n_classes = max(self.rows.n_classes, 1), n_words = bins.n_bins
        if self.stats.is_regression:
            n_words *= REGRESSION_STATS
        elif self.is_32_bit:
            n_words = (n_words + 1) // 2
        self.class_words = (n_words + LINE_WORDS - 1) // LINE_WORDS * LINE_WORDS
        self.slot_words = (n_classes + self.has_row_counts) * self.class_words
        self.is_used, self.scales = new_array(0, "u1"), new_array(0, SCALE)
        self.n_classes, self.classes = new_array(0, "i4"), np.empty((0, n_classes), np.int32)
        self.enlarge(min(max(FIRST_WORDS // self.slot_words, 2), 24))

    cdef int enlarge(self, Py_ssize_t n_slots) except -1:
        cdef Py_ssize_t slot, n_old = self.is_used.shape[0]
        array = new_array(n_slots * self.slot_words + LINE_WORDS, "i8")
        cdef sum_t[::1] sums = array
        cdef Py_ssize_t first = -(<size_t>&sums[0] // 8) % LINE_WORDS  # cells align with the cache
        for slot in range(n_old):
            memcpy(
                &sums[first + slot * self.slot_words], &self.sums[self.word_of(slot, 0)],
                self.is_used[slot] * (self.n_classes[slot] + self.has_row_counts)
                * self.class_words * sizeof(sum_t),
            )
        self.sums, self.counts, self.first_word = sums, array.view(np.uint32), first
        self.scales = enlarged(self.scales.base, n_slots)
        self.n_classes = enlarged(self.n_classes, n_slots)
        self.classes = enlarged(self.classes, n_slots)
        self.is_used = enlarged(self.is_used, n_slots)
        self.is_used[n_old:] = 0
        return 0

    cdef int free_returned(self) except -1:
        """Only the pool's own thread may write `is_used`, which it reads without the GIL."""
        while self.returned:
            self.is_used[<Py_ssize_t>self.returned.pop()] = False
        return 0

    cdef int claim(self) except -1 nogil:
        cdef int slot = 0
        while slot < self.is_used.shape[0] and self.is_used[slot]:
            slot += 1
        if slot == self.is_used.shape[0]:
            with gil:
                self.enlarge(2 * slot)
        self.is_used[slot] = True
        return slot

    cdef int create(
        self, const Node* node, FixedPointScale scale, SearchRequest columns
    ) except -1 nogil:
        """A slot for the node's classes, in which these columns' cells are 0."""
        cdef int slot = self.claim()
        cdef Py_ssize_t index, j, column, n = 0, position = node.start
        cdef Py_ssize_t cell_bytes = 4 if self.is_32_bit else 32 if self.stats.is_regression else 8
        while position < node.start + node.n_rows:
            self.classes[slot, n] = self.rows.class_at(position)
            position, n = self.rows.class_end(position, node.start + node.n_rows), n + 1
        self.scales[slot], self.n_classes[slot] = scale, n
        n += self.has_row_counts
        if 2 * columns.n_columns > self.bins.matrix.n_columns:
            memset(&self.sums[self.word_of(slot, 0)], 0, n * self.class_words * sizeof(sum_t))
            return slot
        for index in range(n):
            for j in range(columns.n_columns):
                column = columns.columns[j]
                memset(
                    <char*>&self.sums[self.word_of(slot, index)]
                    + self.bins.offsets[column] * cell_bytes,
                    0, (self.bins.edges.n_bins[column] + 1) * cell_bytes,
                )
        return slot

    cdef int move_from(self, Histograms other, int slot) except -1:
        """Takes over a histogram of another thread. The GIL keeps that pool where it is."""
        cdef int own = self.claim()
        cdef Py_ssize_t index, n = other.n_classes[slot]
        self.scales[own], self.n_classes[own] = other.scales[slot], n
        for index in range(n):
            self.classes[own, index] = other.classes[slot, index]
        memcpy(
            &self.sums[self.word_of(own, 0)], &other.sums[other.word_of(slot, 0)],
            (n + self.has_row_counts) * self.class_words * sizeof(sum_t),
        )
        other.returned.append(slot)
        return own

    cdef void count(
        self, int slot, SearchRequest columns, Py_ssize_t start, Py_ssize_t stop, int sign
    ) noexcept nogil:
        """Adds the rows at these positions of one node, or takes them away. Columns ascend."""
        cdef CountingJob job
        cdef Py_ssize_t index, done = 0
        job.simd_level, job.width = self.bins.simd_level, self.bins.by_row.shape[1]
        job.sign, job.scale, job.is_32_bit = sign, &self.scales[slot], self.is_32_bit
        job.rows, job.targets = &self.rows.indices[0], self.rows.targets_from(0)
        while done < columns.n_columns:
            done += self.choose_columns(&job, &columns.columns[done], columns.n_columns - done)
            index, job.start, job.weights = 0, start, self.rows.weights_from(0)
            while job.start < stop:
                while self.classes[slot, index] != self.rows.class_at(job.start):
                    index += 1
                job.stop = self.rows.class_end(job.start, stop)
                job.cells = &self.sums[self.word_of(slot, index)]
                count_rows(&job)
                job.start = job.stop
            if self.has_row_counts:
                job.start, job.stop, job.weights = start, stop, NULL
                job.cells = &self.sums[self.word_of(slot, self.n_classes[slot])]
                count_rows(&job)

    cdef Py_ssize_t choose_columns(
        self, CountingJob* job, const int32_t* columns, Py_ssize_t most
    ) noexcept nogil:
        """Gives the job those that lie close to the first, and returns their number."""
        cdef Py_ssize_t j, n = 0, n_sparse = 0, first = columns[0] - columns[0] % 8
        while n < most and columns[n] < first + JOB_COLUMNS:
            n_sparse += self.bins.is_sparse[columns[n]]
            n += 1
        job.bins, job.usual_bins = &self.bins.by_row[0, first], &self.bins.usual_bins[first]
        job.offsets, job.last = &self.bins.offsets[first], columns[n - 1] - first
        job.n_dense = job.sparse = 0
        for j in range(n):
            if n_sparse >= MIN_SPARSE and self.bins.is_sparse[columns[j]]:
                job.sparse |= <uint64_t>1 << (columns[j] - first)
            else:
                job.dense[job.n_dense] = columns[j] - first
                job.n_dense += 1
        return n

    cdef void merge(self, int slot, Histograms other, int other_slot, int sign) noexcept nogil:
        """Adds a histogram that has no further classes, or takes it away."""
        cdef Py_ssize_t index, own = 0, n = other.n_classes[other_slot]
        cdef Merging job
        job.n_words, job.sign, job.is_32_bit = self.class_words, sign, self.is_32_bit
        for index in range(n + self.has_row_counts):
            if index == n:
                own = self.n_classes[slot]
            else:
                while self.classes[slot, own] != other.classes[other_slot, index]:
                    own += 1
            job.whole = &self.sums[self.word_of(slot, own)]
            job.part = &other.sums[other.word_of(other_slot, index)]
            merge_on(self.bins.simd_level, &job)

    cdef void load(self, const Node* node, int32_t any_column, Ranges ranges) noexcept nogil:
        """Describes the node in `stats`, and drops the classes that it lacks from its slot."""
        cdef int slot = node.histogram
        self.row_sums.load(node, self.scales[slot])
        cdef Py_ssize_t stat, i, index = 0, n = self.stats.n_weights
        for stat in range(n + self.has_row_counts):
            if stat == n:
                index = self.n_classes[slot]
            else:
                while self.classes[slot, index] != self.stats.classes[stat]:
                    index += 1
                self.classes[slot, stat] = self.stats.classes[stat]
            if index != stat:
                memmove(
                    &self.sums[self.word_of(slot, stat)], &self.sums[self.word_of(slot, index)],
                    self.class_words * sizeof(sum_t),
                )
        self.n_classes[slot] = n

        self.read(slot, any_column, 0, self.bins.edges.n_bins[any_column] + 1, GROUP, ranges)
        for stat in range(self.stats.n_stats):
            self.stats.totals[stat] = 0
            for i in range(ranges.n):
                self.stats.totals[stat] += ranges.sums[stat, i]
        self.stats.set_units(self.rows.criterion.scale_of(node))

    cdef void read(
        self, int slot, int32_t column, int first, int stop, int step, Ranges ranges
    ) noexcept nogil:
        """Makes ranges of a loaded slot's bins from `first` to `stop`, 1 or GROUP to a range."""
        cdef Py_ssize_t cell = self.bins.offsets[column] + first, word = self.word_of(slot, 0)
        cdef Reading job
        job.is_32_bit, job.is_regression = self.is_32_bit, self.stats.is_regression
        job.counts_rows, job.n_bins, job.step = self.stats.counts_rows, stop - first, step
        job.n_sets = self.stats.n_weights + self.has_row_counts
        job.sums, job.sums_stride = &ranges.sums[0, 0], ranges.sums.shape[1]
        if self.is_32_bit:
            job.cells, job.class_cells = &self.counts[2 * word + cell], 2 * self.class_words
        else:
            job.cells = &self.sums[word + cell * (REGRESSION_STATS if job.is_regression else 1)]
            job.class_cells = self.class_words
        read_on(self.bins.simd_level, &job)
        if step == 1:
            ranges.n = stop - first
            memcpy(ranges.is_mixed, &self.bins.edges.is_mixed[column, first], ranges.n)
        else:
            ranges.n = (stop - first + GROUP - 1) // GROUP
            memset(ranges.is_mixed, True, ranges.n)

    cdef bint has_other_bins(self, int slot, int32_t column, int number) noexcept nogil:
        """Whether any row lies outside this bin of the column."""
        cdef Py_ssize_t index, word, cell, first = self.bins.offsets[column]
        cdef Py_ssize_t cell_words = REGRESSION_STATS if self.stats.is_regression else 1
        for index in range(self.n_classes[slot]):
            word = self.word_of(slot, index)
            for cell in range(first, first + self.bins.edges.n_bins[column] + 1):
                if cell != first + number and (
                    self.counts[2 * word + cell] if self.is_32_bit
                    else self.sums[word + cell * cell_words]
                ):
                    return True
        return False

    cdef sum_t read_bin(self, int slot, int32_t column, int number, sum_t* sums) noexcept nogil:
        """The statistics of one bin of a loaded slot. Returns its size."""
        cdef Py_ssize_t stat, cell = self.bins.offsets[column] + number
        cdef Py_ssize_t size = self.stats.n_stats - 1
        if self.stats.is_regression:
            for stat in range(REGRESSION_STATS):
                sums[stat] = self.sums[self.word_of(slot, 0) + cell * REGRESSION_STATS + stat]
            return sums[size]
        sums[size] = 0
        for stat in range(size + self.has_row_counts):
            sums[stat] = (
                self.counts[2 * self.word_of(slot, stat) + cell] if self.is_32_bit
                else self.sums[self.word_of(slot, stat) + cell]
            )
            if not self.has_row_counts:
                sums[size] += sums[stat]
        return sums[size]
