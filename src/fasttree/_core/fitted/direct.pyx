"""Reads a tile's cells as numbers. One tree visits too few of them to pay for keys.

So that a step is short, the packed nodes are spelled out in the cells' own type:

    next = first_child + (not threshold >= sign * cell)

A missing cell fails the comparison and takes the second child. So where missing values go left,
the children are swapped, and the sign and the threshold are negated. A leaf's sign is NaN and its
"second child" is itself, so a row that has arrived stays while the others go on.
"""

cimport cython
from cython cimport floating
from libc.math cimport INFINITY, NAN, fmin
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from fasttree._core.common.cpu cimport from_bits, prefetch
from fasttree._core.data.matrix cimport FLOAT32, FLOAT64, ColumnBuffer, load
from fasttree._core.fitted.keys cimport flipped, number_of, order_of
from fasttree._core.fitted.packed cimport (
    FLAG_BITS, MISSING_GOES_LEFT, NarrowNode, jump_of, node_at, threshold_of,
)
from fasttree._core.fitted.tiles cimport MAX_FETCHED_BYTES, MAX_TILE_ROWS

import numpy as np

cdef enum:
    GROUP_ROWS = 10  # that take their steps in turn; more would not fit the registers
    STEPS_PER_PASS = 3  # after the first, which is as long as the last tile's mean path
    AHEAD_ROWS = 48  # that lie between those that move and those that are fetched
    COLUMNS_PER_STEP = 5  # if a tree splits more, it reads too little of them to fetch them
    MAX_CONVERTED_CELLS = 1 << 20


# A node is known by the index of its first word, and a word is as wide as a cell. Siblings are
# interleaved, so that the second is the first plus one.
#
#     float32:  threshold threshold | sign sign | column column | child child
#     float64:  threshold threshold | sign sign | column,child column,child

cdef enum Field:
    LEAF  # in place of the threshold
    COLUMN
    CHILD


cdef inline uint32_t* field_of(const floating* node, Field field) noexcept nogil:
    if floating is float:
        return <uint32_t*>node + (0 if field == LEAF else 4 if field == COLUMN else 6)
    else:
        return <uint32_t*>node + (0 if field == LEAF else 8 if field == COLUMN else 9)


cdef inline uint32_t read_field(const floating* node, Field field) noexcept nogil:
    return load(<const uint32_t*>field_of(node, field))


cdef inline void write_field(floating* node, Field field, uint32_t value) noexcept nogil:
    memcpy(field_of(node, field), &value, sizeof(value))


cdef inline void write_split(floating* node, const NarrowNode* split, size_t child) noexcept nogil:
    cdef floating last_left, first_right  # the latter is NaN after infinity
    if floating is float:
        last_left, first_right = number_of(split.key - 1), number_of(split.key)
    else:
        last_left = fmin(threshold_of(split), INFINITY) + 0.0
        first_right = from_bits(flipped(order_of(last_left) + 1))
    node[0] = -first_right if split.column & MISSING_GOES_LEFT else last_left
    node[2] = -1 if split.column & MISSING_GOES_LEFT else 1
    write_field(node, COLUMN, split.column >> FLAG_BITS)
    write_field(node, CHILD, child)


cdef void spell_out(floating* words, const Parts* tree, Py_ssize_t[:, ::1] stack) noexcept nogil:
    """Depth first, so that the end of a path lies together. `stack` has splits and their places."""
    cdef Py_ssize_t i, index, side, jump, at, pair, top = 0
    cdef uint32_t column
    stack[0, 0], stack[0, 1] = tree.root, 0
    for i in range(tree.n_splits):
        index, at, pair = stack[top, 0], stack[top, 1], (i + 1) * (8 if floating is float else 6)
        column, top = node_at(tree, index).column, top - 1
        write_split(words + at, node_at(tree, index), pair)
        for side in range(1, -1, -1):
            at, jump = pair + (side ^ column & MISSING_GOES_LEFT), jump_of(tree, index, side)
            if jump:
                top += 1
                stack[top, 0], stack[top, 1] = index + jump, at
            else:
                words[at + 2] = NAN
                write_field(words + at, LEAF, index + side)
                write_field(words + at, COLUMN, column >> FLAG_BITS)
                write_field(words + at, CHILD, at - 1)


cdef uint8_t[::1] spelled_out(const Parts* tree, bint is_float32):
    cdef Py_ssize_t n_bytes = (<Py_ssize_t>tree.n_splits + 1) * (32 if is_float32 else 48)
    cdef uint8_t[::1] memory = np.zeros(n_bytes + 64, np.uint8)
    cdef Py_ssize_t[:, ::1] stack = np.empty((tree.n_splits, 2), np.intp)
    memory = memory[-<size_t>&memory[0] % 64:]  # so that no pair of floats spans two cache lines
    if is_float32:
        spell_out(<float*>&memory[0], tree, stack)
    else:
        spell_out(<double*>&memory[0], tree, stack)
    return memory


cdef struct Lanes:
    Py_ssize_t n, n_first_steps
    Py_ssize_t n_moves  # of the first row of each group
    const char** cells
    uint32_t* leaves
    size_t rows[MAX_TILE_ROWS + GROUP_ROWS]  # addresses, or else offsets in a column
    # The rows that have not arrived, and their nodes.
    uint32_t moving[MAX_TILE_ROWS + GROUP_ROWS]
    uint32_t places[MAX_TILE_ROWS + GROUP_ROWS]
    # Each step of the first pass fetches `n_bytes` of coming cells: the next from `coming` on, or
    # if that is 0, those at the next of the `runs`.
    size_t coming, n_bytes
    Py_ssize_t n_runs
    size_t runs[MAX_TILE_ROWS]


cdef inline size_t step(
    const floating* node, size_t row, const char** cells, bint lies_by_row
) noexcept nogil:
    cdef size_t column = read_field(node, COLUMN)
    cdef floating cell = load(
        <const floating*>row + column if lies_by_row else <const floating*>(cells[column] + row)
    )
    return read_field(node, CHILD) + <size_t>(not node[0] >= node[2] * cell)


cdef inline void fetch(size_t start, size_t n_bytes) noexcept nogil:
    cdef size_t line
    for line in range((n_bytes + 63) // 64):
        prefetch(<const char*>(start + 64 * line))


cdef inline Py_ssize_t take_steps(
    const floating* words, Lanes* lanes, Py_ssize_t n, bint is_first, bint lies_by_row
) noexcept nogil:
    """One pass over `n` rows. Returns how many it lists for the next."""
    cdef size_t at[GROUP_ROWS]
    cdef size_t rows[GROUP_ROWS]
    cdef uint32_t* leaves = lanes.leaves
    cdef const char** cells = lanes.cells
    cdef Py_ssize_t k, _step, lane, n_due, first = 0, n_kept = 0, n_moves = 0, n_fetched = 0
    cdef size_t before, coming = lanes.coming, n_bytes = lanes.n_bytes
    while first < n:
        for k in range(GROUP_ROWS):
            at[k] = 0 if is_first else lanes.places[first + k]
            rows[k] = lanes.rows[first + k if is_first else lanes.moving[first + k]]
        n_due = min(first + GROUP_ROWS, lanes.n_runs) if lies_by_row else lanes.n_runs
        for _step in range(lanes.n_first_steps if is_first else STEPS_PER_PASS):
            if is_first and coming:
                fetch(coming, n_bytes)
                coming += n_bytes
            elif is_first and n_fetched < n_due:
                fetch(lanes.runs[n_fetched], n_bytes)
                n_fetched += 1
            before = at[0]
            for k in range(GROUP_ROWS):
                at[k] = step(words + at[k], rows[k], cells, lies_by_row)
            n_moves += at[0] != before
        while is_first and lies_by_row and n_fetched < n_due:  # short paths leave some
            fetch(lanes.runs[n_fetched], n_bytes)
            n_fetched += 1
        for k in range(min(n - first, <Py_ssize_t>GROUP_ROWS)):
            lane = first + k if is_first else lanes.moving[first + k]
            leaves[lane] = read_field(words + at[k], LEAF)
            lanes.moving[n_kept], lanes.places[n_kept] = lane, at[k]
            n_kept += read_field(words + at[k], CHILD) + 1 != <uint32_t>at[k]
        first += GROUP_ROWS
    lanes.n_moves += n_moves
    return n_kept


cdef inline void descend_all(const floating* words, Lanes* lanes, bint lies_by_row) noexcept nogil:
    """The first row, at the root, fills the last group of each pass."""
    cdef Py_ssize_t k, n = lanes.n
    for k in range(GROUP_ROWS):
        lanes.rows[n + k] = lanes.rows[0]
    n = take_steps(words, lanes, n, True, lies_by_row)
    while n:
        for k in range(GROUP_ROWS):
            lanes.moving[n + k] = lanes.places[n + k] = 0
        n = take_steps(words, lanes, n, False, lies_by_row)


cdef void descend_words(const floating* words, Lanes* lanes, bint lies_by_row) noexcept nogil:
    """A constant argument gives each case a loop of its own."""
    if lies_by_row:
        descend_all(words, lanes, True)
    else:
        descend_all(words, lanes, False)


cdef inline Py_ssize_t steps_for(double mean_depth) noexcept nogil:
    return max(1, <Py_ssize_t>(mean_depth + 0.75))


cdef bint are_uniform(FeatureMatrix table, const Py_ssize_t* columns, Py_ssize_t n) noexcept:
    """Floats of one type and one stride are read where they lie. Others are converted."""
    cdef const ColumnBuffer* first = table.columns + columns[0]
    cdef bint is_uniform = first.cell_type == FLOAT32 or first.cell_type == FLOAT64
    cdef Py_ssize_t i
    for i in range(n):
        is_uniform &= table.columns[columns[i]].cell_type == first.cell_type
        is_uniform &= table.columns[columns[i]].stride == first.stride
    return is_uniform


@cython.final
cdef class DirectReader:
    """For one thread, one table and one tree, which has splits but none of levels."""

    cdef int prepare(
        self, const Parts* tree, FeatureMatrix table, const Py_ssize_t[::1] columns, dict layouts
    ) except -1:
        """`columns` are those that the tree splits, and `layouts` keeps its spelled-out nodes."""
        cdef Py_ssize_t n = columns.shape[0]
        cdef bint is_uniform = are_uniform(table, &columns[0], n)
        self.is_float32 = is_uniform and table.columns[columns[0]].cell_type == FLOAT32
        self.lies_by_row = (
            is_uniform and table.n_views == 1 and table.views.strides[1] == table.views.itemsize
        )
        self.columns, self.n_first_steps = columns, steps_for(tree.mean_depth)
        self.height = MAX_TILE_ROWS if is_uniform else min(
            <Py_ssize_t>MAX_TILE_ROWS, MAX_CONVERTED_CELLS // n + 1
        )
        cdef Py_ssize_t[::1] cells = np.empty(columns[n - 1] + 1, np.intp)
        cdef double[::1] converted = None if is_uniform else np.empty(n * (self.height + 8))
        self.cells, self.converted = <const char**>&cells[0], NULL if is_uniform else &converted[0]

        if self.is_float32 not in layouts:
            layouts[self.is_float32] = spelled_out(tree, self.is_float32)
        cdef uint8_t[::1] nodes = layouts[self.is_float32]
        self.nodes, self.owners = <const char*>&nodes[0], (cells, converted, nodes)
        return 0

    cdef void descend(
        self, const Tile* tile, Py_ssize_t n_after, FeatureMatrix table, uint32_t* leaves
    ) noexcept nogil:
        """`n_after` rows are yet to come after the tile's."""
        cdef Lanes lanes
        cdef Py_ssize_t i, column, n = tile.n_rows, stride = table.columns[self.columns[0]].stride
        cdef size_t origin = <size_t>table.columns.data if self.lies_by_row else 0
        cdef double* out
        lanes.n, lanes.n_first_steps, lanes.cells = n, self.n_first_steps, self.cells
        lanes.leaves, lanes.n_moves = leaves, 0
        for i in range(0 if self.lies_by_row else self.columns.shape[0]):
            column = self.columns[i]
            self.cells[column] = table.columns[column].data
            if self.converted:
                out = self.converted + i * (self.height + 8)  # not all in one cache set
                self.cells[column] = <const char*>out
                if tile.rows:
                    table.gather(column, tile.rows, n, out)
                else:
                    table.read_doubles(column, tile.start, n, out)
        if self.converted:
            for i in range(n):
                lanes.rows[i] = i * sizeof(double)
        elif tile.rows:
            for i in range(n):
                lanes.rows[i] = origin + tile.rows[i] * stride
        else:
            for i in range(n):
                lanes.rows[i] = origin + (tile.start + i) * stride
        plan_fetching(self, &lanes, tile, n_after, origin, stride)
        if self.is_float32:
            descend_words(<const float*>self.nodes, &lanes, self.lies_by_row)
        else:
            descend_words(<const double*>self.nodes, &lanes, self.lies_by_row)
        self.n_first_steps = steps_for(lanes.n_moves / <double>((n - 1) // GROUP_ROWS + 1))


cdef inline void plan_fetching(
    DirectReader reader, Lanes* lanes, const Tile* tile, Py_ssize_t n_after, size_t origin,
    Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t i, n_columns = reader.columns.shape[0]
    lanes.coming = lanes.n_bytes = lanes.n_runs = 0
    if reader.converted or not 0 < stride <= MAX_FETCHED_BYTES:
        return
    if tile.rows:
        if reader.lies_by_row:
            lanes.n_runs = lanes.n + min(n_after - AHEAD_ROWS, 0)
            lanes.n_bytes = stride + 32  # a row seldom starts a cache line
            for i in range(lanes.n_runs):
                lanes.runs[i] = origin + tile.rows[AHEAD_ROWS + i] * stride
    elif reader.lies_by_row:
        lanes.coming = lanes.rows[0] + AHEAD_ROWS * stride
        lanes.n_bytes = GROUP_ROWS * stride // lanes.n_first_steps
    elif stride <= <Py_ssize_t>sizeof(double) and (
        n_columns <= COLUMNS_PER_STEP * lanes.n_first_steps
    ):
        lanes.n_runs, lanes.n_bytes = min(n_columns, <Py_ssize_t>MAX_TILE_ROWS), lanes.n * stride
        for i in range(lanes.n_runs):  # the next tile's part of each column
            lanes.runs[i] = <size_t>lanes.cells[reader.columns[i]] + (tile.start + lanes.n) * stride
