"""Numbering a column's distinct values in the order in which they first occur."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memset

import numpy as np


cdef extern from "arrow.h":
    ctypedef struct ArrowSchema:
        const char* format
        void (*release)(ArrowSchema*) noexcept

    ctypedef struct ArrowArray:
        int64_t length, null_count, offset
        const void** buffers  # validity bits; offsets or views; the text
        void (*release)(ArrowArray*) noexcept

    ctypedef struct ArrowArrayStream:
        int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
        int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept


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
    SMALL = 256
    WORD = 8
    INLINE = 12  # up to this length, a text lies in its view

cdef extern from *:
    const uint64_t MIXER "0x9E3779B97F4A7C15ULL"  # 2**64 over the golden ratio

# The word that starts at `MASKS + WORD - n` keeps the first n bytes of another.
cdef const char* MASKS = b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"


cdef struct Slot:
    uint64_t key  # the item itself if it fits a word, else a hash of it
    const char* item  # NULL in a free slot
    Py_ssize_t length
    int32_t code


cdef struct View:
    int32_t length, prefix, buffer, offset


@cython.final
cdef class Dictionary:
    """A hash table from strings of bytes to their places in `items`."""

    cdef list items
    cdef Slot* slots
    cdef int bits

    def __cinit__(self):
        self.items = []
        self.resize(FIRST_BITS)

    def __dealloc__(self):
        free(self.slots)

    cdef inline int32_t code(self, const char* item, Py_ssize_t length, uint64_t key) except -1:
        cdef Slot* slot = self.find(item, length, key)
        return slot.code if slot.item != NULL else self.add(slot, item, length, key)

    cdef inline Slot* find(self, const char* item, Py_ssize_t length, uint64_t key) noexcept:
        cdef size_t place = (key ^ key >> 32) * MIXER >> (64 - self.bits)
        cdef Slot* slot = self.slots + place
        while slot.item != NULL and (
            slot.key != key
            or slot.length != length
            or (length > WORD and memcmp(slot.item, item, length))
        ):
            place = (place + 1) & ((<size_t>1 << self.bits) - 1)
            slot = self.slots + place
        return slot

    cdef int32_t add(self, Slot* slot, const char* item, Py_ssize_t length, uint64_t key) except -1:
        cdef bytes copy = item[:length]
        cdef int32_t code = len(self.items)  # checked for overflow by `resize`
        self.items.append(copy)
        slot[0] = Slot(key, copy, length, code)
        if code >> (self.bits - 1):
            self.resize(self.bits + 2)
        return code

    cdef int resize(self, int bits) except -1:
        cdef Slot* old = self.slots
        cdef size_t place, n_old = <size_t>1 << self.bits if old != NULL else 0
        cdef Slot* new = <Slot*>calloc(<size_t>1 << bits, sizeof(Slot)) if bits < 32 else NULL
        if new == NULL:
            raise MemoryError
        self.slots, self.bits = new, bits
        for place in range(n_old):
            if old[place].item != NULL:
                self.find(old[place].item, old[place].length, old[place].key)[0] = old[place]
        free(old)
        return 0


cdef inline uint64_t _word(const char* address) noexcept:
    cdef uint64_t word
    memcpy(&word, address, WORD)
    return word


cdef inline uint64_t _key(const char* item, Py_ssize_t length, bint is_padded) noexcept:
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


def code_items(values):
    """An array's distinct items, told apart by their bytes, and each row's code."""
    cdef Py_buffer view
    cdef Dictionary seen = Dictionary()
    cdef const char* item
    cdef Py_ssize_t row, width
    cdef bint is_whole = values.dtype.kind != "f"
    if values.dtype.hasobject:
        raise TypeError("expected an array without objects")
    codes = np.empty(len(values), np.int32)
    cdef int32_t[::1] out = codes
    _open(values, &view)
    try:
        width = view.itemsize
        if width == 1:
            _code_words(<const uint8_t*>view.buf, view.strides[0], is_whole, seen, out)
        elif width == 2:
            _code_words(<const uint16_t*>view.buf, view.strides[0], is_whole, seen, out)
        elif width == 4:
            _code_words(<const uint32_t*>view.buf, view.strides[0], is_whole, seen, out)
        elif width == 8:
            _code_words(<const uint64_t*>view.buf, view.strides[0], is_whole, seen, out)
        else:
            for row in range(out.shape[0]):
                item = <const char*>view.buf + row * view.strides[0]
                out[row] = seen.code(item, width, _key(item, width, False))
    finally:
        PyBuffer_Release(&view)
    return np.frombuffer(b"".join(seen.items), values.dtype), codes


cdef int _code_words(
    const word_t* first, Py_ssize_t stride, bint is_whole, Dictionary seen, int32_t[::1] codes
) except -1:
    cdef const char* item = <const char*>first
    cdef Py_ssize_t row
    cdef word_t word
    cdef uint64_t key, n_small = SMALL if is_whole else 0
    # The usual labels are small whole numbers, which need no hashing. Floats would mispredict.
    cdef int32_t small[SMALL]
    memset(small, -1, sizeof(small))
    for row in range(codes.shape[0]):
        memcpy(&word, item + row * stride, sizeof(word_t))
        key = word
        if key < n_small and small[key] >= 0:
            codes[row] = small[key]
            continue
        codes[row] = seen.code(item + row * stride, sizeof(word_t), key)
        if key < n_small:
            small[key] = codes[row]
    return 0


def code_texts(series):
    """The distinct texts of anything that streams Arrow strings, and each row's code or -1."""
    capsule = series.__arrow_c_stream__()
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef ArrowSchema schema
    cdef ArrowArray chunk
    cdef Dictionary seen = Dictionary()
    cdef Py_ssize_t done = 0
    codes = np.empty(len(series), np.int32)
    cdef int32_t[::1] out = codes
    if stream.get_schema(stream, &schema):
        raise ValueError("the column's type cannot be read")
    cdef bytes layout = schema.format
    schema.release(&schema)
    if layout not in (b"u", b"U", b"vu"):
        raise TypeError("expected a column of text")
    while not stream.get_next(stream, &chunk) and chunk.release != NULL:
        try:
            if done + chunk.length > out.shape[0]:
                raise ValueError("the column is longer than it says")
            if chunk.length and layout == b"u":
                _code_spans(&chunk, <const int32_t*>chunk.buffers[1], seen, &out[done])
            elif chunk.length and layout == b"U":
                _code_spans(&chunk, <const int64_t*>chunk.buffers[1], seen, &out[done])
            elif chunk.length:
                _code_views(&chunk, seen, &out[done])
            done += chunk.length
        finally:
            chunk.release(&chunk)
    if done < out.shape[0]:
        raise ValueError("the column cannot be read to its end")
    return [item.decode() for item in seen.items], codes


cdef inline bint _is_null(const ArrowArray* chunk, Py_ssize_t at) noexcept:
    cdef const uint8_t* valid = <const uint8_t*>chunk.buffers[0]
    return chunk.null_count != 0 and valid != NULL and not valid[at >> 3] >> (at & 7) & 1


cdef int _code_spans(
    const ArrowArray* chunk, const code_t* offsets, Dictionary seen, int32_t* codes
) except -1:
    cdef const char* text = <const char*>chunk.buffers[2] if chunk.buffers[2] != NULL else MASKS
    cdef Py_ssize_t at, start, length, first = chunk.offset, end = offsets[first + chunk.length]
    for at in range(first, first + chunk.length):
        start, length = offsets[at], offsets[at + 1] - offsets[at]
        codes[at - first] = -1 if _is_null(chunk, at) else seen.code(
            text + start, length, _key(text + start, length, start + WORD <= end)
        )
    return 0


cdef int _code_views(const ArrowArray* chunk, Dictionary seen, int32_t* codes) except -1:
    cdef const View* view
    cdef const char* item
    cdef Py_ssize_t at, first = chunk.offset
    for at in range(first, first + chunk.length):
        if _is_null(chunk, at):
            codes[at - first] = -1
            continue
        view = <const View*>chunk.buffers[1] + at
        item = <const char*>view + sizeof(view.length)
        if view.length > INLINE:
            item = <const char*>chunk.buffers[2 + view.buffer] + view.offset
        codes[at - first] = seen.code(item, view.length, _key(item, view.length, True))
    return 0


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
