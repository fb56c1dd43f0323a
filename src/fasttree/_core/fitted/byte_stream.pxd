# Numbers in as few bytes as they need, read back in the order in which they were written.
# Each function moves `at[0]` on. It may touch SLACK_BYTES beyond what it moves over.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from fasttree._core.common.cpu cimport bits_of, from_bits, lowest_bit

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define ft_zeros_above(bits) __builtin_clzll(bits)
    #else
    static int ft_zeros_above(uint64_t bits) { int n = 63; while (bits >>= 1) n--; return n; }
    #endif
    """
    int zeros_above "ft_zeros_above"(uint64_t bits)

cdef enum:
    SLACK_BYTES = 8


cdef inline void write_count(uint8_t** at, uint64_t count) noexcept nogil:
    """Seven bits to a byte; the eighth says that more follow."""
    while count >= 128:
        at[0][0], count = count & 127 | 128, count >> 7
        at[0] += 1
    at[0][0] = count
    at[0] += 1


cdef inline uint64_t read_count(const uint8_t** at) noexcept nogil:
    cdef uint64_t count = 0, byte = 128
    cdef int shift = 0
    while byte >= 128:
        byte = at[0][0]
        count |= (byte & 127) << shift
        at[0], shift = at[0] + 1, shift + 7
    return count


cdef inline void write_number(uint8_t** at, double number, double guess) noexcept nogil:
    """The bytes in which it differs from the guess, after one that says which those are."""
    cdef uint64_t bits = bits_of(number) ^ bits_of(guess)
    cdef uint8_t* out = at[0]
    cdef int k, first = lowest_bit(bits | 1ULL << 63) >> 3
    bits >>= 8 * first
    cdef int n = (71 - zeros_above(bits | 1) >> 3) - (bits == 0)
    out[0] = first << 4 | n
    for k in range(8):  # compilers make one store of it
        out[1 + k] = <uint8_t>(bits >> 8 * k)
    at[0] = out + 1 + n


cdef inline double read_number(const uint8_t** at, double guess) noexcept nogil:
    cdef const uint8_t* start = at[0]
    cdef int k, first = start[0] >> 4, n = start[0] & 15
    cdef uint64_t bits = 0
    for k in range(8):
        bits |= <uint64_t>start[1 + k] << 8 * k
    bits &= (1ULL << 4 * n << 4 * n) - 1
    at[0] = start + 1 + n
    return from_bits(bits << 8 * first ^ bits_of(guess))


cdef inline void write_double(uint8_t** at, double number) noexcept nogil:
    memcpy(at[0], &number, sizeof(number))
    at[0] += sizeof(number)


cdef inline double read_double(const uint8_t** at) noexcept nogil:
    cdef double number
    memcpy(&number, at[0], sizeof(number))
    at[0] += sizeof(number)
    return number
