"""The buffers of an Arrow C stream as NumPy arrays of bytes, with no copy and no pyarrow."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef extern from "arrow.h" nogil:
    ctypedef struct ArrowSchema:
        const char* format
        int64_t n_children
        ArrowSchema** children
        ArrowSchema* dictionary
        void (*release)(ArrowSchema*) noexcept nogil

    ctypedef struct ArrowArray:
        int64_t length, null_count, offset, n_buffers
        const void** buffers
        ArrowArray** children
        void (*release)(ArrowArray*) noexcept nogil

    ctypedef struct ArrowArrayStream:
        int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
        int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
        const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil


# For each format that is read, the bits that a row takes in the second buffer.
_BITS = {
    "b": 1, "c": 8, "C": 8, "s": 16, "S": 16, "i": 32, "I": 32, "l": 64, "L": 64,
    "f": 32, "g": 64, "u": 32, "U": 64, "vu": 128,
}


class StreamError(Exception):
    """The stream's producer failed."""


@cython.final
cdef class _Chunk:
    """Owns an array of the stream until the last of its buffers is dropped."""

    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)

    cdef object buffer(self, const void* start, Py_ssize_t size):
        if start == NULL or size == 0:
            return np.empty(0, np.uint8)
        cdef _Buffer buffer = _Buffer()
        buffer.owner, buffer.start, buffer.size = self, start, size
        return np.frombuffer(buffer, np.uint8)

    cdef tuple column(self, const ArrowArray* array, str format):
        cdef Py_ssize_t index, end = array.offset + array.length
        cdef const void** starts = array.buffers
        cdef bint has_offsets = format in ("u", "U")
        buffers = [
            self.buffer(starts[0], (end + 7) // 8 if array.null_count else 0),
            self.buffer(starts[1], ((end + has_offsets) * _BITS[format] + 7) // 8),
        ]
        if format == "u":
            buffers.append(self.buffer(starts[2], (<const int32_t*>starts[1])[end]))
        elif format == "U":
            buffers.append(self.buffer(starts[2], (<const int64_t*>starts[1])[end]))
        elif format == "vu":  # the last buffer holds the sizes of the text buffers
            for index in range(array.n_buffers - 3):
                size = (<const int64_t*>starts[array.n_buffers - 1])[index]
                buffers.append(self.buffer(starts[2 + index], size))
        return format, array.offset, array.length, buffers


@cython.final
cdef class _Buffer:
    cdef _Chunk owner
    cdef const void* start
    cdef Py_ssize_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.start, self.size, True, flags)


@cython.final
cdef class ArrowStream:
    """Iterates over the chunks of a table or a series, each a list of columns.

    A column is its format, offset, length and buffers. The first buffer, of validity bits, is
    empty where no value is null.
    """

    cdef object capsule  # releases the stream
    cdef ArrowArrayStream* stream
    cdef list formats
    cdef bint is_table

    def __cinit__(self, producer):
        cdef ArrowSchema schema
        self.capsule = producer.__arrow_c_stream__()
        self.stream = <ArrowArrayStream*>PyCapsule_GetPointer(self.capsule, "arrow_array_stream")
        self.check(self.stream.get_schema(self.stream, &schema))
        try:
            self.is_table = <bytes>schema.format == b"+s"
            if self.is_table:
                self.formats = [_format(schema.children[i]) for i in range(schema.n_children)]
            else:
                self.formats = [_format(&schema)]
        finally:
            schema.release(&schema)

    def __iter__(self):
        return self

    def __next__(self):
        cdef _Chunk chunk = None
        cdef int status
        while chunk is None or chunk.array.length == 0:
            chunk = _Chunk()
            with nogil:
                status = self.stream.get_next(self.stream, &chunk.array)
            self.check(status)
            if chunk.array.release == NULL:
                raise StopIteration
        if not self.is_table:
            return [chunk.column(&chunk.array, self.formats[0])]
        return [chunk.column(chunk.array.children[i], form) for i, form in enumerate(self.formats)]

    cdef int check(self, int status) except -1:
        if status == 0:
            return 0
        cdef const char* cause = self.stream.get_last_error(self.stream)
        raise StreamError(cause.decode("utf-8", "replace") if cause != NULL else "unknown error")


cdef str _format(const ArrowSchema* schema):
    format = schema.format.decode("ascii", "replace")
    if format not in _BITS or schema.dictionary != NULL:
        raise TypeError("expected a column of numbers or text")
    return format
