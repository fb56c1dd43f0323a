"""The text that needs no judgement: lines without quotes, and plain numbers.

Arrow's cast to numbers stops at a marker such as NA, takes no decimal comma, and does not
tell which marks and leading zeros it met. With the passes that find those it took 1.4 to 2.3 times
as long on tables of 20 to 55 columns, and 5 times on one of 3,500.
"""

from libc.math cimport NAN, fma
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from fasttree._core.common.cpu cimport lowest_bit

ctypedef fused offset_t:
    int32_t
    int64_t

# What `parse_numbers` met, as bits.
cpdef enum Found:
    POINT = 1
    COMMA = 2
    NOT_THOUSANDS = 4  # a point or comma that cannot separate thousands
    LEADING_ZERO = 8  # as in 007
    OTHER_TEXT = 16  # a cell that is neither empty nor a number

cdef enum:
    WORD = 8
    RUN = 64  # bytes, each of which gets a bit of one word
    TILE_ROWS = 256  # stay in the cache while their columns are copied
    SHORT = 15  # digits, which a double holds exactly
    MAX_DIGITS = 18  # that fit 63 bits
    MAX_POWER = 22  # of ten that a double holds exactly

# The word that starts at `MASKS + n` keeps the last n - 8 bytes of another: none, some or all.
cdef const uint8_t* MASKS = (
    b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
)

cdef double POWERS[MAX_POWER + 1]
for _power in range(MAX_POWER + 1):
    POWERS[_power] = float(f"1e{_power}")


def parse_numbers(const uint8_t[::1] data, const offset_t[::1] offsets, double[::1] out):
    """Fills `out` with each cell's number, or NaN, and gives the bits of `Found`."""
    cdef Py_ssize_t row, start, end
    cdef int found = 0
    if offsets.shape[0] != out.shape[0] + 1:
        raise ValueError("the arrays differ in length")
    cdef const uint8_t* text = &data[0] if data.shape[0] else <const uint8_t*>b""
    with nogil:
        for row in range(out.shape[0]):
            start, end = offsets[row], offsets[row + 1]
            if end - start == 1 and _is_digit(text[start]):
                out[row] = text[start] & 15
            elif not _parse_short(text, start, end, &out[row], &found):
                found |= _parse(text, start, end, &out[row])
    return found


cdef inline bint _parse_short(
    const uint8_t* data, Py_ssize_t at, Py_ssize_t end, double* out, int* found
) noexcept nogil:
    """Reads the usual cell, such as -12.345, in half the time of `_parse`, or gives False."""
    cdef Py_ssize_t first_digit, n_fraction
    cdef uint64_t others = 0
    cdef int64_t digits = 0
    if not 0 < end - at <= SHORT or end < 2 * WORD:
        return False
    cdef int sign = 1 - 2 * (data[at] == b"-")  # a branch would mispredict
    first_digit = at = at + (sign < 0)
    while at < end and _is_digit(data[at]):
        digits = 10 * digits + (data[at] & 15)
        at += 1
    if at == first_digit:
        return False
    if at == end:
        out[0] = <double>digits * sign
        return data[first_digit] != b"0"
    n_fraction = end - at - 1
    digits *= <int64_t>POWERS[n_fraction]
    digits += _digits_before(data + end, n_fraction, &others)
    digits += _digits_before(data + end - WORD, n_fraction - WORD, &others) * 100_000_000
    if others or data[at] != b"." or (n_fraction == 3 and not found[0] & NOT_THOUSANDS):
        return False
    out[0] = digits / POWERS[n_fraction] * sign
    found[0] |= POINT | NOT_THOUSANDS
    return True


cdef inline int64_t _digits_before(
    const uint8_t* end, Py_ssize_t count, uint64_t* others
) noexcept nogil:
    """The number in the last `count` bytes, eight at most. Other bytes set bits of `others`."""
    cdef uint64_t word, mask
    memcpy(&word, end - WORD, WORD)  # the first byte is the lowest
    memcpy(&mask, &MASKS[WORD + count], WORD)
    word = (word ^ 0x3030303030303030ULL) & mask
    others[0] |= ((word + 0x7676767676767676ULL) | word) & 0x8080808080808080ULL
    word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FFULL  # pairs, then fours, then all
    word = (100 * word + (word >> 16)) & 0x0000FFFF0000FFFFULL
    return (10000 * word + (word >> 32)) & 0xFFFFFFFFULL


cdef inline int _parse(
    const uint8_t* data, Py_ssize_t at, Py_ssize_t end, double* out
) except -1 nogil:
    cdef Py_ssize_t start, first_digit, n_whole, n_fraction
    cdef uint64_t digits
    cdef int64_t exponent, power
    cdef int marks
    cdef bint is_negative, is_tiny
    cdef double number
    out[0] = NAN
    while at < end and data[at] == b" ":
        at += 1
    if at == end:
        return 0
    while data[end - 1] == b" ":
        end -= 1
    start, is_negative = at, data[at] == b"-"
    at += is_negative | (data[at] == b"+")

    first_digit, digits, marks, n_fraction, power = at, 0, 0, 0, 0
    while at < end and _is_digit(data[at]):
        digits = 10 * digits + (data[at] & 15)
        at += 1
    n_whole = at - first_digit
    if at < end and (data[at] == b"." or data[at] == b","):
        marks = POINT if data[at] == b"." else COMMA
        at += 1
        while at < end and _is_digit(data[at]):
            digits = 10 * digits + (data[at] & 15)
            at += 1
        n_fraction = at - first_digit - n_whole - 1
    if at + 1 < end and data[at] | 32 == 101:  # e or E
        is_tiny = data[at + 1] == b"-"
        at += 1 + ((is_tiny or data[at + 1] == b"+") and at + 2 < end)
        exponent = 0
        while at < end and _is_digit(data[at]):
            exponent = min(10 * exponent + (data[at] & 15), <int64_t>1 << 40)
            at += 1
        power = -exponent if is_tiny else exponent
    if at < end or n_whole + n_fraction == 0:
        return OTHER_TEXT

    if marks and (n_fraction != 3 or not 0 < n_whole <= 3 or data[first_digit] == b"0"):
        marks |= NOT_THOUSANDS
    elif marks == 0 and n_whole > 1 and data[first_digit] == b"0":
        marks = LEADING_ZERO
    n_whole += n_fraction
    while n_whole > MAX_DIGITS and not b"1" <= data[first_digit] <= b"9":
        n_whole -= data[first_digit] == b"0"  # leading zeros take no bits
        first_digit += 1
    number = _scaled(digits, power - n_fraction) if n_whole <= MAX_DIGITS else NAN
    if number == number:
        out[0] = -number if is_negative else number
    else:
        out[0] = _rounded_by_python(<const char*>data + start, end - start)
    return marks


cdef double _rounded_by_python(const char* text, Py_ssize_t length) except? -1 with gil:
    return float(text[:length].replace(b",", b"."))


cdef inline bint _is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline double _scaled(int64_t digits, int64_t power) noexcept nogil:
    """The double nearest to `digits * 10**power`, or NaN where that is not quickly found."""
    cdef double rounded = digits, quotient, rest
    if digits <= (<int64_t>1 << 53) and -MAX_POWER <= power <= MAX_POWER:
        return rounded / POWERS[-power] if power <= 0 else rounded * POWERS[power]
    if not -MAX_POWER <= power <= 0:
        return NAN
    # The division's remainder is exact, so only a sum very near a tie could round wrongly.
    quotient = rounded / POWERS[-power]
    rest = (fma(-quotient, POWERS[-power], rounded) + (digits - <int64_t>rounded)) / POWERS[-power]
    if quotient + rest * (1 - 1e-12) == quotient + rest * (1 + 1e-12):
        return quotient + rest
    return NAN


def split_lines(
    const uint8_t[::1] lines, uint8_t sep, Py_ssize_t n_rows, Py_ssize_t width, list columns
):
    """The bytes of some columns' cells, and a row of offsets into them for each column.

    `lines` has `n_rows` line feeds. It gives None unless each ends a line of `width` cells.
    It takes a third of the time of Arrow's parser, and reading as a whole a third less.
    """
    cdef Py_ssize_t size = lines.shape[0], row, column, tile, start, length, at = 0
    if not 0 < n_rows * width <= size < 1 << 30 or lines[size - 1] != b"\n":
        return None
    cdef const uint8_t* text = &lines[0]
    cdef const int32_t[::1] wanted = np.arange(width, dtype=np.int32)[columns]
    cdef int32_t[::1] starts = np.empty(n_rows * width + 1 + RUN, np.int32)
    cdef int32_t[::1] sizes = np.zeros(width, np.int32)
    cdef int32_t[:, ::1] offsets = np.empty((wanted.shape[0], n_rows + 1), np.int32)
    cdef const int32_t* cell
    cdef bint fits
    with nogil:
        fits = _find_cells(text, size, sep, &starts[0], n_rows * width)
        for row in range(n_rows if fits else 0):
            cell = &starts[row * width]
            fits &= text[cell[width] - 1] == b"\n"
            for column in range(width):
                sizes[column] += cell[column + 1] - cell[column] - 1
    if not fits:
        return None
    for column in range(wanted.shape[0]):
        offsets[column, 0] = at
        at += sizes[wanted[column]] + 2 * WORD  # short cells are copied as two words
    cdef uint8_t[::1] data = np.empty(at, np.uint8)
    with nogil:
        for tile in range(n_rows // TILE_ROWS + 1):
            for column in range(wanted.shape[0]):
                at, cell = offsets[column, tile * TILE_ROWS], &starts[wanted[column]]
                for row in range(tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, n_rows)):
                    start = cell[row * width]
                    length = cell[row * width + 1] - start - 1
                    if length <= 2 * WORD <= size - start:
                        memcpy(&data[at], text + start, 2 * WORD)
                    else:
                        memcpy(&data[at], text + start, length)
                    at += length
                    offsets[column, row + 1] = at
    return np.asarray(data), np.asarray(offsets)


cdef bint _find_cells(
    const uint8_t* text, Py_ssize_t size, uint8_t sep, int32_t* starts, Py_ssize_t n_cells
) noexcept nogil:
    """Notes where each cell starts, and the end. False unless there are `n_cells`."""
    cdef uint8_t is_end[RUN]
    cdef uint64_t word, bits
    cdef Py_ssize_t at = 0, place, count = 0
    starts[0] = 0
    while at < size and count <= n_cells:
        memset(is_end, 0, RUN)
        for place in range(min(<Py_ssize_t>RUN, size - at)):  # the compiler vectorises it
            is_end[place] = (text[at + place] == sep) | (text[at + place] == b"\n")
        bits = 0
        for place in range(RUN // WORD):
            memcpy(&word, &is_end[place * WORD], WORD)
            bits |= word * 0x0102040810204080ULL >> 56 << place * WORD  # a bit for each byte
        while bits:
            count += 1
            starts[count] = at + lowest_bit(bits) + 1
            bits &= bits - 1
        at += RUN
    return count == n_cells
