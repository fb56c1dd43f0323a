# One term of a weighted sum of columns. fasttree/tree/linear.py describes the fields.

from libc.stdint cimport int32_t

cdef enum:
    NO_LEVEL = -1
    MAX_TERMS = 32


cdef struct Term:
    double weight
    int32_t column
    int32_t level
    float share


cdef inline double term_value(double cell, int32_t level, double fill) noexcept nogil:
    """What the weight is multiplied by."""
    if level != NO_LEVEL:
        return cell == level
    return cell if cell == cell else fill
