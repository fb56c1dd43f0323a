# A key is a float32 as an integer, in the same order, so that the next number is the next integer.
#
# A cell is rounded up to its key, and a node holds the first key above its threshold. So a lower
# key goes left and a higher one right, whatever the cell's type. Only an equal one needs the
# exact numbers.

from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t

from fasttree._core.common.cpu cimport bits_of, bits_of_float, float_from_bits

cdef enum:
    MISSING_KEY = 0x7FFFFFFF  # one more makes it the lowest, which is how missing values go left
    INFINITE_KEY = 0x7F800000
    # A level's key is its code, shifted, and below that its bit of a node's mask.
    CODE_SHIFT = 8
    LAST_MASK_BIT = 63
    NO_LEVEL = 0xFFFF


cdef inline int32_t key_of_bits(int32_t bits) noexcept nogil:
    cdef int32_t size = bits & INT32_MAX, sign = bits >> 31, is_nan = -<int32_t>(size > 0x7F800000)
    return ((size ^ sign) - sign) & ~is_nan | is_nan & INT32_MAX


cdef inline int32_t key_above(double cell) noexcept nogil:
    return key_of_bits(bits_of_float(<float>cell)) + (<float>cell < cell)


cdef inline int32_t key_below(double threshold) noexcept nogil:
    return key_of_bits(bits_of_float(<float>threshold)) - (<float>threshold > threshold)


cdef inline int32_t key_of_level(double cell) noexcept nogil:
    cdef int32_t code = <int32_t>(cell if (cell >= 0) & (cell < NO_LEVEL) else <double>NO_LEVEL)
    return code << CODE_SHIFT | min(code, <int32_t>LAST_MASK_BIT)


cdef inline double number_of(int32_t key) noexcept nogil:
    return float_from_bits(key if key >= 0 else -key | ~INT32_MAX)


cdef inline int64_t order_of(double number) noexcept nogil:
    return flipped(bits_of(number))


cdef inline int64_t flipped(int64_t bits) noexcept nogil:
    """Turns a double's bits into its place in the order of all doubles, and back."""
    return bits ^ (bits >> 63 & INT64_MAX)
