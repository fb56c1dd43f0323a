"""Numbering a column's distinct values in the order in which they first occur."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

import numpy as np

ctypedef fused word_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused offset_t:
    int32_t
    int64_t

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
    SMALL = 256
    WORD = 8
    VIEW = 16  # the bytes of an Arrow string view
    INLINE = 12  # up to this length, a text lies in its view

cdef extern from *:
    const uint64_t MIXER "0x9E3779B97F4A7C15ULL"  # 2**64 over the golden ratio

# The word that starts at `MASKS + WORD - n` keeps the first n bytes of another.
cdef const uint8_t* MASKS = b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"


cdef struct Slot:
    uint64_t key  # the item itself if it fits a word, else a hash of it
    uint32_t length
    int32_t number  # the item's code plus one; 0 in a free slot

_SLOT = np.dtype([("key", "u8"), ("length", "u4"), ("number", "i4")])


@cython.final
cdef class Dictionary:
    """A hash table from strings of bytes to codes. Each `code_` method fills `codes`.

    Where a method takes `is_valid`, a row that it marks with 0 gets the code -1.
    """

    cdef Slot[::1] slots
    cdef uint8_t[::1] data  # the distinct items, end to end
    cdef int64_t[::1] offsets
    cdef int32_t size
    cdef int bits

    def __cinit__(self):
        self.bits = FIRST_BITS
        self.slots = np.zeros(1 << FIRST_BITS, _SLOT)
        self.data = np.empty(1 << FIRST_BITS, np.uint8)
        self.offsets = np.zeros(1 << FIRST_BITS, np.int64)

    def items(self):
        """The bytes of the distinct items, and the offsets at which they start and end."""
        end = self.offsets[self.size]
        return np.asarray(self.data)[:end], np.asarray(self.offsets)[:self.size + 1]

    def code_words(self, const word_t[:] words, bint is_whole, int32_t[::1] codes):
        cdef Py_ssize_t row
        cdef word_t word
        cdef uint64_t key, n_small = SMALL if is_whole else 0
        # The usual labels are small whole numbers, which need no hashing. Floats would mispredict.
        cdef int32_t small[SMALL]
        memset(small, -1, sizeof(small))
        _check_length(words.shape[0], codes.shape[0])
        for row in range(codes.shape[0]):
            key = word = words[row]
            if key < n_small and small[key] >= 0:
                codes[row] = small[key]
                continue
            codes[row] = self.code(<const uint8_t*>&word, sizeof(word_t), key)
            if key < n_small:
                small[key] = codes[row]

    def code_texts(
        self,
        const uint8_t[::1] data,
        const offset_t[::1] offsets,
        const uint8_t[::1] is_valid,
        int32_t[::1] codes,
    ):
        cdef Py_ssize_t row, start, length, end = data.shape[0]
        cdef const uint8_t* item
        cdef bint all_valid = is_valid is None
        _check_length(offsets.shape[0] - 1, codes.shape[0])
        for row in range(codes.shape[0]):
            if not (all_valid or is_valid[row]):
                codes[row] = -1
                continue
            start, length = offsets[row], offsets[row + 1] - offsets[row]
            item = &data[start] if length else MASKS
            codes[row] = self.code(item, length, _key(item, length, start + WORD <= end))

    def code_views(
        self,
        const uint8_t[::1] views,
        list buffers,
        const uint8_t[::1] is_valid,
        int32_t[::1] codes,
    ):
        """Arrow's string views: a length, then the text or else its prefix, buffer and offset."""
        cdef const uint8_t[::1] data = None
        cdef const uint8_t* item
        cdef int32_t view[4]
        cdef int32_t buffer = -1
        cdef Py_ssize_t row
        cdef bint all_valid = is_valid is None
        _check_length(views.shape[0] // VIEW, codes.shape[0])
        for row in range(codes.shape[0]):
            if not (all_valid or is_valid[row]):
                codes[row] = -1
                continue
            memcpy(view, &views[row * VIEW], VIEW)
            item = &views[row * VIEW + VIEW - INLINE]
            if view[0] > INLINE:
                if view[2] != buffer:
                    buffer = view[2]
                    data = buffers[buffer]
                item = &data[view[3]]
            codes[row] = self.code(item, view[0], _key(item, view[0], True))

    cdef inline int32_t code(self, const uint8_t* item, Py_ssize_t length, uint64_t key) except -1:
        cdef size_t place = self.first_place(key)
        cdef Slot slot = self.slots[place]
        while slot.number:
            if slot.key == key and slot.length == length and (
                length <= WORD
                or memcmp(&self.data[self.offsets[slot.number - 1]], item, length) == 0
            ):
                return slot.number - 1
            place = (place + 1) & (self.slots.shape[0] - 1)
            slot = self.slots[place]
        return self.add(place, item, length, key)

    cdef inline size_t first_place(self, uint64_t key) noexcept:
        return (key ^ key >> 32) * MIXER >> (64 - self.bits)

    cdef int32_t add(
        self, size_t place, const uint8_t* item, Py_ssize_t length, uint64_t key
    ) except -1:
        cdef int64_t start = self.offsets[self.size]
        if start + length >= self.data.shape[0]:
            self.data = _enlarged(self.data, 2 * (start + length))
        memcpy(&self.data[start], item, length)
        self.size += 1
        self.offsets[self.size] = start + length
        self.slots[place] = Slot(key, length, self.size)
        if self.size >> (self.bits - 1):
            self.grow()
        return self.size - 1

    cdef int grow(self) except -1:
        cdef Slot[::1] old = self.slots
        cdef Py_ssize_t index
        cdef size_t place
        if self.bits >= 30:
            raise MemoryError
        self.offsets = _enlarged(self.offsets, 2 * old.shape[0] + 1)
        self.slots = np.zeros(4 * old.shape[0], _SLOT)
        self.bits += 2
        for index in range(old.shape[0]):
            if old[index].number:
                place = self.first_place(old[index].key)
                while self.slots[place].number:
                    place = (place + 1) & (self.slots.shape[0] - 1)
                self.slots[place] = old[index]
        return 0


cdef object _enlarged(view, Py_ssize_t size):
    old = np.asarray(view)
    new = np.empty(size, old.dtype)
    new[:len(old)] = old
    return new


cdef int _check_length(Py_ssize_t given, Py_ssize_t needed) except -1:
    if given != needed:
        raise ValueError("the arrays differ in length")
    return 0


cdef inline uint64_t _word(const uint8_t* address) noexcept:
    cdef uint64_t word
    memcpy(&word, address, WORD)
    return word


cdef inline uint64_t _key(const uint8_t* item, Py_ssize_t length, bint is_padded) noexcept:
    """`is_padded` says that a whole word may be read, however short the item."""
    cdef uint64_t key = 0
    cdef Py_ssize_t at = 0
    if length > WORD:
        while at < length - WORD:
            key = (key ^ key >> 29 ^ _word(item + at)) * MIXER
            at += WORD
        return key ^ key >> 29 ^ _word(item + length - WORD)
    if is_padded:
        return _word(item) & _word(MASKS + WORD - length)
    memcpy(&key, item, length)
    return key


def code_objects(values):
    """The distinct objects, as a dict tells them apart, and each row's code."""
    cdef Py_buffer view  # Cython has no read-only memoryview of objects
    # Equal cells are mostly one object, so an address met before spares a look into the dict.
    cdef PyObject* recent[1 << FIRST_BITS]
    cdef int32_t recent_codes[1 << FIRST_BITS]
    cdef PyObject* cell
    cdef Py_ssize_t row, place
    cdef dict seen = {}
    if not isinstance(values, np.ndarray) or values.ndim != 1 or values.dtype != object:
        raise TypeError("expected a 1-D array of objects")
    codes = np.empty(len(values), np.int32)
    cdef int32_t[::1] out = codes
    memset(recent, 0, sizeof(recent))
    PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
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
    _check_length(out.shape[0], codes.shape[0])
    with nogil:
        for row in range(codes.shape[0]):
            code = <uint64_t><int64_t>codes[row]
            out[row] = table[code] if code < size else -1
