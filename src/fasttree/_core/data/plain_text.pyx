"""Reading the text cells that need no judgement: plain numbers and ISO dates.

Every other cell is left as NaN, for the rules in Python. DuckDB's own casts would not do: they
read 12_5 as 125, and do not tell which decimal marks and leading zeros they met.
"""

from libc.math cimport NAN, fma
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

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
    MAX_DIGITS = 18  # that fit 63 bits
    MAX_POWER = 22  # of ten that a double holds exactly

cdef double POWERS[MAX_POWER + 1]
for _power in range(MAX_POWER + 1):
    POWERS[_power] = float(f"1e{_power}")
cdef int MONTH_DAYS[12]
MONTH_DAYS[:] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]


def parse_numbers(const uint8_t[::1] data, const offset_t[::1] offsets, double[::1] out):
    """Fills `out` with each cell's number, and gives the bits of `Found`."""
    cdef Py_ssize_t row, start, at, end, first_digit, n_whole, n_fraction
    cdef uint64_t digits
    cdef int64_t exponent, power
    cdef int found = 0, marks
    cdef bint is_negative, is_tiny
    cdef double number
    _check_lengths(offsets.shape[0], out.shape[0])
    for row in range(out.shape[0]):
        at, end = offsets[row], offsets[row + 1]
        out[row] = NAN
        while at < end and data[at] == b" ":
            at += 1
        if at == end:
            continue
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
                exponent = min(10 * exponent + (data[at] & 15), 1 << 40)
                at += 1
            power = -exponent if is_tiny else exponent
        if at < end or n_whole + n_fraction == 0:
            found |= OTHER_TEXT
            continue

        if marks and (n_fraction != 3 or not 0 < n_whole <= 3 or data[first_digit] == b"0"):
            marks |= NOT_THOUSANDS
        elif marks == 0 and n_whole > 1 and data[first_digit] == b"0":
            marks = LEADING_ZERO
        found |= marks
        n_whole += n_fraction
        while n_whole > MAX_DIGITS and not b"1" <= data[first_digit] <= b"9":
            n_whole -= data[first_digit] == b"0"  # leading zeros take no bits
            first_digit += 1
        number = _scaled(digits, power - n_fraction) if n_whole <= MAX_DIGITS else NAN
        if number == number:
            out[row] = -number if is_negative else number
        else:
            out[row] = float((<const char*>&data[start])[:end - start].replace(b",", b"."))
    return found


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


def parse_dates(const uint8_t[::1] data, const offset_t[::1] offsets, double[::1] out):
    """Fills `out` with microseconds since 1970, for `2024-05-13[ 10:30[:00[.5]][Z]]`."""
    cdef const uint8_t[::1] pattern = b"0000-00-00 00:00:00.000000"
    cdef int64_t fields[7]
    cdef Py_ssize_t row, start, length, at, field
    cdef uint8_t byte
    _check_lengths(offsets.shape[0], out.shape[0])
    for row in range(out.shape[0]):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        out[row] = NAN
        if length > 16 and data[start + length - 1] == b"Z":
            length -= 1
        if not (length == 10 or length == 16 or length == 19 or 20 < length <= 26):
            continue
        for field in range(7):
            fields[field] = 0
        field = 0
        for at in range(26 if length > 20 else length):
            byte = data[start + at] if at < length else 48  # a short fraction is padded
            if pattern[at] == b"0" and _is_digit(byte):
                fields[field] = 10 * fields[field] + (byte & 15)
            elif pattern[at] == byte or (at == 10 and byte == b"T"):
                field += 1
            else:
                break
        else:
            out[row] = _microseconds(fields)


cdef inline double _microseconds(const int64_t[7] fields) noexcept nogil:
    cdef int64_t year = fields[0], month = fields[1], day = fields[2], days
    cdef bint is_leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if year < 1 or not 1 <= month <= 12 or fields[3] > 23 or fields[4] > 59 or fields[5] > 59:
        return NAN
    if not 1 <= day <= MONTH_DAYS[month - 1] + (is_leap and month == 2):
        return NAN
    year, month = year - (month < 3), (month + 9) % 12  # from March, so a leap day comes last
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day
    days -= 719469  # that count for 1970-01-01
    return (((days * 24 + fields[3]) * 60 + fields[4]) * 60 + fields[5]) * 1000000 + fields[6]


cdef int _check_lengths(Py_ssize_t n_offsets, Py_ssize_t n_rows) except -1:
    if n_offsets != n_rows + 1:
        raise ValueError("the arrays differ in length")
    return 0
