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


cdef struct Slope:
    # What a split adds to a prediction. `Slopes`, in the same file, describes it.
    double weight
    double centre
    double low
    double high


cdef inline double slope_part(Slope slope, double value) noexcept nogil:
    cdef double held = value if value > slope.low else slope.low
    held = slope.weight * ((held if held < slope.high else slope.high) - slope.centre)
    return held if value == value else 0


cdef inline double term_value(double cell, int32_t level, double fill) noexcept nogil:
    """What the weight is multiplied by."""
    if level != NO_LEVEL:
        return cell == level
    return cell if cell == cell else fill
