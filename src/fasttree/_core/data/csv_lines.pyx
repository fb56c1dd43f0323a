"""Joining coded cells into lines of CSV, with no Python object for each cell."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    BLOCK = 16  # bytes that are copied at once, which is faster than an exact length


def escape_cells(
    const uint8_t[::1] data, const int64_t[::1] offsets, bint for_spreadsheets, bint quote_empty
):
    """The bytes and offsets of the same texts, quoted where CSV needs it.

    `for_spreadsheets` puts an apostrophe before text that would run as a formula.
    """
    cdef Py_ssize_t cell, at, n_cells = offsets.shape[0] - 1, size = 0
    cdef bint is_quoted
    escaped = np.empty(2 * (offsets[n_cells] - offsets[0]) + 3 * n_cells, np.uint8)
    ends = np.zeros(n_cells + 1, np.int64)
    cdef uint8_t[::1] out = escaped
    cdef int64_t[::1] out_offsets = ends
    for cell in range(n_cells):
        is_quoted = offsets[cell] == offsets[cell + 1] and quote_empty
        for at in range(offsets[cell], offsets[cell + 1]):
            is_quoted |= data[at] in b',"\r\n'
        if is_quoted:
            out[size] = b'"'
            size += 1
        if for_spreadsheets and _is_formula(data, offsets[cell], offsets[cell + 1]):
            out[size] = b"'"
            size += 1
        for at in range(offsets[cell], offsets[cell + 1]):
            out[size] = data[at]
            size += 1
            if data[at] == b'"':
                out[size] = b'"'
                size += 1
        if is_quoted:
            out[size] = b'"'
            size += 1
        out_offsets[cell + 1] = size
    return escaped[:size], ends


cdef inline bint _is_formula(const uint8_t[::1] data, Py_ssize_t start, Py_ssize_t end) noexcept:
    """Whether text starts like a formula, and is neither a number nor a lone sign."""
    cdef Py_ssize_t at = start
    while at < end and data[at] <= b" ":
        at += 1
    if at == end or data[at] not in b"=+-@":
        return start < end and data[start] in b"\t\r"
    if data[at] in b"=@":
        return True
    at += 1
    while data[end - 1] == b" ":
        end -= 1
    while at < end and data[at] in b"0123456789.,":
        at += 1
    if at + 1 < end and data[at] in b"eE" and data[at - 1] in b"0123456789":
        at += 1 + (data[at + 1] in b"+-" and at + 2 < end)
        while at < end and data[at] in b"0123456789":
            at += 1
    return at < end


def join_lines(const uint8_t[::1] data, const int64_t[::1] offsets, const int32_t[:, ::1] codes):
    """A line for each row of `codes`, which index the texts."""
    cdef Py_ssize_t row, column, start, length, size = 0
    cdef int32_t code
    for row in range(codes.shape[0]):
        for column in range(codes.shape[1]):
            code = codes[row, column]
            if not 0 <= code < offsets.shape[0] - 1:
                raise ValueError("a code has no text")
            size += offsets[code + 1] - offsets[code] + 1
    lines = np.empty(size + BLOCK, np.uint8)
    cdef uint8_t[::1] out = lines
    size = 0
    with nogil:
        for row in range(codes.shape[0]):
            for column in range(codes.shape[1]):
                code = codes[row, column]
                start, length = offsets[code], offsets[code + 1] - offsets[code]
                if length <= BLOCK and start + BLOCK <= data.shape[0]:
                    memcpy(&out[size], &data[start], BLOCK)
                elif length:
                    memcpy(&out[size], &data[start], length)
                size += length + 1
                out[size - 1] = 44 if column + 1 < codes.shape[1] else 10  # a comma or a newline
    return lines[:size]
