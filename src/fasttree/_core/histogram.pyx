"""A node's rows summed up by column, bin and class."""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memmove, memset

from fasttree._core.cpu cimport prefetch
from fasttree._core.memory cimport allocate
from fasttree._core.tally cimport REGRESSION_PLANES, add_target, mass_of
from fasttree._core.types cimport bin_t, row_t

cdef enum:
    ROWS_AT_ONCE = 256
    COLUMNS_AT_ONCE = 64  # a cache line of each row
    LOOKAHEAD = 16


cdef struct Quad:
    amount_t planes[4]

ctypedef fused cell_t:
    uint32_t  # unweighted classes
    amount_t  # weighted classes
    Quad  # regression

ctypedef fused sum_t:
    uint32_t
    amount_t


cdef struct Tile:
    # Some columns of some rows of one class.
    const bin_t* codes
    Py_ssize_t width
    const row_t* rows
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    const int32_t* columns
    int32_t offsets[COLUMNS_AT_ONCE]
    char* sheet
    int sign
    const Basis* basis
    const double* weights  # NULL to count rows
    const double* targets  # NULL for classes
    bint is_narrow


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_PATH(ft_count_tile)
    """
    void count_tile_on "ft_count_tile_on"(int path, Tile* job)


cdef inline void add(cell_t* cell, cell_t amount) noexcept nogil:
    cdef int plane
    if cell_t is Quad:
        for plane in range(4):
            cell.planes[plane] += amount.planes[plane]
    else:
        cell[0] += amount


cdef inline void add_rows(
    const Tile* tile, Py_ssize_t start, Py_ssize_t n, const cell_t* amounts, Py_ssize_t step
) noexcept nogil:
    """Four rows at a time share the work of finding a column. `step` is 0 for equal amounts."""
    cdef const row_t* rows = tile.rows + start
    cdef const bin_t* codes = tile.codes
    cdef const int32_t* columns = tile.columns
    cdef Py_ssize_t width = tile.width, n_columns = tile.n_columns, i, j, k, column
    cdef Py_ssize_t first = columns[0], last = columns[n_columns - 1]
    cdef const bin_t* row[4]
    cdef cell_t amount[4]
    cdef cell_t* cells
    for i in range(0, n - 3, 4):
        if start + i + LOOKAHEAD + 4 <= tile.n_rows:
            for k in range(4):
                prefetch(codes + rows[i + k + LOOKAHEAD] * width + first)
                prefetch(codes + rows[i + k + LOOKAHEAD] * width + last)
        for k in range(4):
            row[k], amount[k] = codes + rows[i + k] * width, amounts[(i + k) * step]
        for j in range(n_columns):
            column, cells = columns[j], <cell_t*>tile.sheet + tile.offsets[j]
            for k in range(4):
                add(cells + row[k][column], amount[k])
    for i in range(n - n % 4, n):
        for j in range(n_columns):
            cells = <cell_t*>tile.sheet + tile.offsets[j]
            add(cells + codes[rows[i] * width + columns[j]], amounts[i * step])


cdef inline void count_tile "ft_count_tile"(void* job) noexcept nogil:
    cdef const Tile* tile = <Tile*>job
    cdef uint32_t one_row = tile.sign
    cdef amount_t masses[ROWS_AT_ONCE]
    cdef Quad quads[ROWS_AT_ONCE]
    cdef Py_ssize_t start = 0, n = 0, i, plane
    cdef row_t row
    if tile.is_narrow:
        add_rows(tile, 0, tile.n_rows, <const uint32_t*>&one_row, 0)
        return
    while start + n < tile.n_rows:
        start += n
        n = min(ROWS_AT_ONCE, tile.n_rows - start)
        if tile.targets == NULL:
            for i in range(n):
                masses[i] = tile.sign * (
                    mass_of(tile.basis, tile.weights[tile.rows[start + i]]) if tile.weights else 1
                )
            add_rows(tile, start, n, <const amount_t*>masses, 1)
            continue
        memset(quads, 0, n * sizeof(Quad))
        for i in range(n):
            row = tile.rows[start + i]
            add_target(tile.basis, quads[i].planes, tile.targets, tile.weights, row)
            for plane in range(4):
                quads[i].planes[plane] *= tile.sign
        add_rows(tile, start, n, <const Quad*>quads, 1)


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


@cython.final
cdef class Counter:
    def __cinit__(self, Bins bins not None, Tally tally not None):
        self.bins, self.tally, self.sample = bins, tally, tally.sample
        self.has_row_sheet = tally.counts_rows and not self.sample.is_regression
        self.sheet_bytes = bins.n_bins * (
            sizeof(Quad) if self.sample.is_regression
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

    cdef void count(
        self, Histogram* histogram, const Node* node, int sign, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        """Adds the node's rows to a range of the histogram's columns, or takes them away."""
        cdef Tile tile
        cdef Py_ssize_t j, sheet, start, end, node_end = node.start + node.n_rows
        cdef Py_ssize_t n_tiles = (stop - first + COLUMNS_AT_ONCE - 1) // COLUMNS_AT_ONCE
        tile.codes, tile.width = &self.bins.by_row[0, 0], self.bins.by_row.shape[1]
        tile.sign, tile.basis = sign, &histogram.basis
        tile.targets = &self.sample.targets[0] if self.sample.is_regression else NULL
        tile.is_narrow = not (self.sample.is_regression or self.sample.is_weighted)
        while first < stop:
            tile.columns, tile.n_columns = histogram.columns + first, (stop - first) // n_tiles
            first, n_tiles = first + tile.n_columns, n_tiles - 1
            for j in range(tile.n_columns):
                tile.offsets[j] = self.bins.offsets[tile.columns[j]]
            tile.weights = self.sample.weights_or_null()
            sheet, start = 0, node.start
            while start < node_end:
                end = self.sample.class_end(start, node_end)
                while histogram.classes[sheet] != self.sample.class_at(start):
                    sheet += 1
                tile.rows, tile.n_rows = &self.sample.rows[start], end - start
                tile.sheet = histogram.sheets + sheet * self.sheet_bytes
                count_tile_on(self.bins.path, &tile)
                start = end
            if self.has_row_sheet:
                tile.rows, tile.n_rows = &self.sample.rows[node.start], node.n_rows
                tile.sheet = histogram.sheets + histogram.n_classes * self.sheet_bytes
                tile.weights = NULL
                count_tile_on(self.bins.path, &tile)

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
