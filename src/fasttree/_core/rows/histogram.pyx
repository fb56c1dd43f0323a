"""A node's rows summed up by column, bin and class."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from fasttree._core.rows.counting cimport TILE_COLUMNS, count_tile
from fasttree._core.common.memory cimport allocate
from fasttree._core.search.node_stats cimport REGRESSION_PLANES

cdef enum:
    FEWEST_SPARSE = 6  # columns; fewer are counted sooner than they are skipped

ctypedef fused sum_t:
    uint32_t
    amount_t


cdef inline void take_away(sum_t* whole, const sum_t* part, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        whole[i] -= part[i]


cdef inline void sum_steps(
    const sum_t* cells, Py_ssize_t stride, int n_bins, int step, amount_t* sums
) noexcept nogil:
    cdef Py_ssize_t i, k, n_groups = n_bins // GROUP if step == GROUP else 0
    cdef sum_t total
    if step == 1:
        for i in range(n_bins):
            sums[i] = cells[i * stride]
        return
    for i in range(n_groups):
        total = 0
        for k in range(GROUP):
            total += cells[(i * GROUP + k) * stride]
        sums[i] = total
    total = 0
    for i in range(n_groups * GROUP, n_bins):
        total += cells[i * stride]
    sums[n_groups] = total


cdef Histogram* without_sheets(const Histogram* histogram) except NULL nogil:
    """A copy of only what the children's histograms inherit."""
    cdef size_t n_bytes = histogram.n_columns * sizeof(int32_t)
    cdef Histogram* copy = <Histogram*>allocate(sizeof(Histogram) + n_bytes)
    copy[0] = Histogram(histogram.basis, histogram.n_columns, 0, <int32_t*>(copy + 1), NULL, NULL)
    memcpy(copy.columns, histogram.columns, n_bytes)
    return copy


@cython.final
cdef class Counter:
    def __cinit__(self, Bins bins not None, Tally tally not None):
        self.bins, self.tally, self.sample = bins, tally, tally.sample
        self.has_row_sheet = tally.counts_rows and not self.sample.is_regression
        self.sheet_bytes = bins.n_bins * (
            REGRESSION_PLANES * sizeof(amount_t) if self.sample.is_regression
            else sizeof(amount_t) if self.sample.is_weighted
            else sizeof(uint32_t)
        )

    cdef Histogram* create(
        self, Node* node, Basis basis, const Histogram* parent
    ) except NULL nogil:
        """An empty histogram for the node's classes and the parent's columns, or all columns."""
        self.tally.load(node, basis)
        cdef Py_ssize_t n_columns = parent.n_columns if parent else self.bins.table.n_columns
        cdef Py_ssize_t n_classes = self.tally.n_masses, j
        cdef size_t n_bytes = (n_classes + self.has_row_sheet) * self.sheet_bytes
        cdef size_t head = sizeof(Histogram) + (n_columns + n_classes) * sizeof(int32_t) + 64
        cdef Histogram* histogram = <Histogram*>allocate(head + n_bytes)
        histogram.basis, histogram.n_columns, histogram.n_classes = basis, n_columns, n_classes
        histogram.columns = <int32_t*>(histogram + 1)
        histogram.classes = histogram.columns + n_columns
        histogram.sheets = <char*>histogram + head - (<size_t>histogram + head) % 64
        for j in range(n_columns):
            histogram.columns[j] = parent.columns[j] if parent else j
        memcpy(histogram.classes, self.tally.classes, n_classes * sizeof(int32_t))
        memset(histogram.sheets, 0, n_bytes)
        return histogram

    cdef void count(self, Histogram* histogram, const Node* node, int sign) noexcept nogil:
        """Adds the node's rows to the histogram, or takes them away."""
        cdef Tile tile
        cdef Py_ssize_t sheet, first = 0, stop = histogram.n_columns
        cdef Py_ssize_t node_end = node.start + node.n_rows
        tile.path, tile.width = self.bins.path, self.bins.by_row.shape[1]
        tile.sign, tile.basis = sign, &histogram.basis
        tile.rows, tile.targets = self.sample.rows, self.sample.targets
        tile.is_narrow = not (self.sample.is_regression or self.sample.is_weighted)
        while first < stop:
            first += self.choose_columns(&tile, histogram.columns + first, stop - first)
            sheet, tile.start, tile.weights = 0, node.start, self.sample.weights
            while tile.start < node_end:
                while histogram.classes[sheet] != self.sample.class_at(tile.start):
                    sheet += 1
                tile.stop = self.sample.class_end(tile.start, node_end)
                tile.sheet = histogram.sheets + sheet * self.sheet_bytes
                count_tile(&tile)
                tile.start = tile.stop
            if self.has_row_sheet:
                tile.start, tile.weights = node.start, NULL
                tile.sheet = histogram.sheets + histogram.n_classes * self.sheet_bytes
                count_tile(&tile)

    cdef Py_ssize_t choose_columns(
        self, Tile* tile, const int32_t* columns, Py_ssize_t most
    ) noexcept nogil:
        """Gives the tile those that lie close to the first, and returns their number."""
        cdef Py_ssize_t j, n = 0, n_sparse = 0, first = columns[0] - columns[0] % 8
        while n < most and columns[n] < first + TILE_COLUMNS:
            n_sparse += self.bins.edges[columns[n]].is_sparse
            n += 1
        tile.codes, tile.usual_bins = &self.bins.by_row[0, first], &self.bins.usual_bins[first]
        tile.offsets, tile.last = &self.bins.offsets[first], columns[n - 1] - first
        tile.n_dense = tile.sparse = 0
        for j in range(n):
            if n_sparse >= FEWEST_SPARSE and self.bins.edges[columns[j]].is_sparse:
                tile.sparse |= <uint64_t>1 << (columns[j] - first)
            else:
                tile.dense[tile.n_dense] = columns[j] - first
                tile.n_dense += 1
        return n

    cdef void subtract(self, Histogram* whole, const Histogram* part) noexcept nogil:
        cdef Py_ssize_t sheet, own = 0
        cdef char* cells
        cdef const char* others
        for sheet in range(part.n_classes + self.has_row_sheet):
            if sheet == part.n_classes:
                own = whole.n_classes
            else:
                while whole.classes[own] != part.classes[sheet]:
                    own += 1
            cells = whole.sheets + own * self.sheet_bytes
            others = part.sheets + sheet * self.sheet_bytes
            if self.sample.is_regression or self.sample.is_weighted:
                take_away(<amount_t*>cells, <const amount_t*>others, self.sheet_bytes // 8)
            else:
                take_away(<uint32_t*>cells, <const uint32_t*>others, self.sheet_bytes // 4)

    cdef void keep_loaded_classes(self, Histogram* histogram) noexcept nogil:
        """Closes the gaps of classes that the tally's node lacks, so that sheets are planes."""
        cdef Py_ssize_t plane, sheet = 0, n = self.tally.n_masses
        for plane in range(n + self.has_row_sheet):
            if plane == n:
                sheet = histogram.n_classes
            else:
                while histogram.classes[sheet] != self.tally.classes[plane]:
                    sheet += 1
                histogram.classes[plane] = self.tally.classes[plane]
            if sheet != plane:
                memmove(
                    histogram.sheets + plane * self.sheet_bytes,
                    histogram.sheets + sheet * self.sheet_bytes, self.sheet_bytes,
                )
        histogram.n_classes = n

    cdef Py_ssize_t read(
        self, const Histogram* histogram, Py_ssize_t column, int first, int stop, int step,
        amount_t* sums,
    ) noexcept nogil:
        """Sums a range of bins into `sums[plane * STEP_STRIDE + i]`, and returns how many `i`.

        `step` is 1 or 16 bins to a sum, or 0 for a single sum.
        """
        cdef Py_ssize_t plane, i, n_steps = (stop - first + step - 1) // step if step else 1
        cdef Py_ssize_t cell = self.bins.offsets[column] + first, n_bins = self.bins.n_bins
        cdef amount_t* sizes = sums + (self.tally.n_planes - 1) * STEP_STRIDE
        cdef amount_t* out
        for plane in range(self.tally.n_planes - (not self.tally.counts_rows)):
            out = sums + plane * STEP_STRIDE
            if self.sample.is_regression:
                sum_steps(
                    <const amount_t*>histogram.sheets + cell * REGRESSION_PLANES + plane,
                    REGRESSION_PLANES, stop - first, step, out,
                )
            elif self.sample.is_weighted:
                sum_steps(
                    <const amount_t*>histogram.sheets + plane * n_bins + cell,
                    1, stop - first, step, out,
                )
            else:
                sum_steps(
                    <const uint32_t*>histogram.sheets + plane * n_bins + cell,
                    1, stop - first, step, out,
                )
            if not self.tally.counts_rows:
                for i in range(n_steps):
                    sizes[i] = out[i] + (sizes[i] if plane else 0)
        return n_steps
