"""Numbering an array's distinct values in the order in which they first occur."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memset

import numpy as np

ctypedef fused word_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused code_t:
    int8_t
    int16_t
    int32_t
    int64_t

ctypedef fused new_code_t:
    int8_t
    int16_t
    int32_t

cdef enum:
    FIRST_BITS = 10  # of a hash; with few values, collisions are then too rare to mispredict

cdef uint64_t MIXER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio


cdef struct Slot:
    uint64_t key  # the item itself if it is one word, else a hash of it
    const char* item  # its first occurrence; NULL in a free slot
    int32_t code


def code_items(values):
    """The row at which each distinct item first occurs, and each row's code. Bytes are compared."""
    cdef Py_buffer view
    cdef Slot* slots = NULL
    cdef Py_ssize_t count = -1, index
    cdef int bits = FIRST_BITS - 3
    cdef Py_ssize_t[::1] first_rows
    codes = np.empty(len(values), np.int32)
    cdef int32_t[::1] out = codes
    _open(values, &view)
    try:
        while count < 0:  # the table filled up: start again with a larger one
            bits += 3
            free(slots)
            slots = <Slot*>calloc(<size_t>1 << bits, sizeof(Slot))
            if slots == NULL:
                raise MemoryError
            with nogil:
                if view.itemsize % 8 == 0:
                    count = _code(<const uint64_t*>view.buf, &view, slots, bits, out)
                elif view.itemsize % 4 == 0:
                    count = _code(<const uint32_t*>view.buf, &view, slots, bits, out)
                elif view.itemsize % 2 == 0:
                    count = _code(<const uint16_t*>view.buf, &view, slots, bits, out)
                else:
                    count = _code(<const uint8_t*>view.buf, &view, slots, bits, out)
        firsts = np.zeros(count, np.intp)
        first_rows = firsts
        for index in range(<Py_ssize_t>1 << bits):
            if slots[index].item != NULL and view.strides[0]:
                first_rows[slots[index].code] = (
                    (slots[index].item - <const char*>view.buf) // view.strides[0]
                )
        return firsts, codes
    finally:
        free(slots)
        PyBuffer_Release(&view)


cdef Py_ssize_t _code(
    const word_t* first, const Py_buffer* view, Slot* slots, int bits, int32_t[::1] codes
) noexcept nogil:
    """The number of distinct items, or -1 if they fill half of the slots."""
    cdef Py_ssize_t width = view.itemsize, stride = view.strides[0], row, at, count = 0
    cdef uint64_t key, mask = (<uint64_t>1 << bits) - 1, place, mixer = MIXER
    cdef bint is_long = width > <Py_ssize_t>sizeof(word_t)
    cdef const char* item
    cdef word_t word
    for row in range(codes.shape[0]):
        item = <const char*>first + row * stride
        memcpy(&word, item, sizeof(word_t))
        key = word
        if is_long:
            for at in range(1, width // <Py_ssize_t>sizeof(word_t)):
                memcpy(&word, item + at * sizeof(word_t), sizeof(word_t))
                key = (key << 7 | key >> 57) + word * mixer
        place = (key ^ key >> 32) * mixer >> (64 - bits)
        while slots[place].item != NULL and (
            slots[place].key != key or (is_long and memcmp(slots[place].item, item, width))
        ):
            place = (place + 1) & mask
        if slots[place].item == NULL:
            if <uint64_t>count > mask // 2:
                return -1
            slots[place] = Slot(key, item, <int32_t>count)
            count += 1
        codes[row] = slots[place].code
    return count


def code_objects(values):
    """The distinct objects, as a dict tells them apart, and each row's code."""
    cdef Py_buffer view
    # Equal cells are mostly one object, so an address met before spares a look into the dict.
    cdef PyObject* recent[1 << FIRST_BITS]
    cdef int32_t recent_codes[1 << FIRST_BITS]
    cdef PyObject* cell
    cdef Py_ssize_t row, place
    cdef dict seen = {}
    if values.dtype != object:
        raise TypeError("expected an array of objects")
    codes = np.empty(len(values), np.int32)
    cdef int32_t[::1] out = codes
    memset(recent, 0, sizeof(recent))
    _open(values, &view)
    try:
        for row in range(out.shape[0]):
            memcpy(&cell, <const char*>view.buf + row * view.strides[0], sizeof(cell))
            place = <uint64_t><size_t>cell * MIXER >> (64 - FIRST_BITS)
            if recent[place] != cell or cell == NULL:
                value = None if cell == NULL else <object>cell
                code = seen.get(value)
                if code is None:
                    code = seen[value] = len(seen)
                recent[place], recent_codes[place] = cell, code
            out[row] = recent_codes[place]
        return list(seen), codes
    finally:
        PyBuffer_Release(&view)


def look_up(const code_t[:] codes, const new_code_t[::1] table, new_code_t[::1] out):
    """Fills `out` with each code's entry in `table`, or with -1 where it has none."""
    cdef Py_ssize_t row
    cdef uint64_t code, size = table.shape[0]
    if out.shape[0] != codes.shape[0]:
        raise ValueError("the arrays differ in length")
    with nogil:
        for row in range(codes.shape[0]):
            code = <uint64_t><int64_t>codes[row]
            out[row] = table[code] if code < size else -1


cdef int _open(values, Py_buffer* view) except -1:
    if not isinstance(values, np.ndarray) or values.ndim != 1 or not values.itemsize:
        raise TypeError("expected a 1-D array")
    return PyObject_GetBuffer(values, view, PyBUF_RECORDS_RO)
