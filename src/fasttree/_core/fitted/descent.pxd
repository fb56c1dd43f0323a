from libc.stdint cimport uint8_t, uint16_t

cdef enum:
    MAX_LANES = 256
    GROUP_LANES = 8  # that take their steps in turn; more would not fit the registers

# What the steps must be ready for. Each mode is right for missing values.
cdef enum Mode:
    FEW_MISSING
    MANY_MISSING
    LEVELS  # the cells are doubles, and those of a categorical column come from `level_cell`


# A lane is one row on its way down one tree.
cdef struct Lanes:
    Py_ssize_t n
    Py_ssize_t column_stride
    Mode mode
    bint is_float32, is_wide
    const char* coming  # cells to fetch meanwhile
    const char* coming_end
    const char* rows[MAX_LANES + GROUP_LANES]
    const char* nodes[MAX_LANES + GROUP_LANES]  # the roots; afterwards, the leaves' parents
    uint8_t sides[MAX_LANES + GROUP_LANES]  # afterwards, 1 for a right leaf


cdef void descend(Lanes* lanes) noexcept nogil
cdef void make_level_cells(double* cells, Py_ssize_t n) noexcept nogil
