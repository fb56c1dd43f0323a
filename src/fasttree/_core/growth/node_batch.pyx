"""Nodes in an array, which the kernels write and the recursion reads with NumPy."""

cimport cython
from libc.stdlib cimport free

import numpy as np

cdef Node probe
cdef dict OFFSETS = {
    "weight": ("f8", <char*>&probe.weight - <char*>&probe),
    "gain": ("f8", <char*>&probe.gain - <char*>&probe),
    "start": ("i4", <char*>&probe.start - <char*>&probe),
    "n_rows": ("i4", <char*>&probe.n_rows - <char*>&probe),
    "is_pure": ("?", <char*>&probe.is_pure - <char*>&probe),
    "scale": ("f8", <char*>&probe.moments.scale - <char*>&probe),
    "deviation": ("f8", <char*>&probe.moments.deviation - <char*>&probe),
}
cdef object FIELDS = np.dtype({
    "names": list(OFFSETS),
    "formats": [kind for kind, _ in OFFSETS.values()],
    "offsets": [offset for _, offset in OFFSETS.values()],
    "itemsize": sizeof(Node),
})
cdef object frombuffer = np.frombuffer


cdef void release(Node* node) noexcept nogil:
    """Frees what only the search of the node and of its children needs."""
    free(node.histogram)
    free(node.lists)
    node.histogram = node.lists = NULL


@cython.final
@cython.no_gc
cdef class Batch:
    """A parent points into its children's batch, so all of a tree's batches must live together."""

    def __cinit__(self, Py_ssize_t n):
        memory = bytearray(n * sizeof(Node))
        self.nodes = frombuffer(memory, FIELDS)
        self.first, self.n = <Node*><char*>memory, n

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n):
            release(&self.first[i])
            free(self.first[i].levels)

    def close(self, indices):
        """Frees the working memory of nodes that will stay leaves."""
        cdef Py_ssize_t i
        for i in indices:
            release(&self.first[<Py_ssize_t>range(self.n)[i]])
