"""Makes the arrays behind the kernels' memoryviews. Running out of memory raises MemoryError."""

import numpy as np

cdef object empty = np.empty
cdef object asarray = np.asarray


cdef object new_array(Py_ssize_t n, object dtype):
    return empty(n, dtype)


cdef object enlarged(object view, Py_ssize_t n):
    """An array of `n` rows that starts with those of `view`."""
    old = asarray(view)
    new = empty((n, *old.shape[1:]), old.dtype)
    new[:len(old)] = old
    return new


cdef object dtype_of(object view):
    """NumPy's dtype of a struct. Cython tells it only of a view, so modules view one `probe`."""
    return asarray(view).dtype
