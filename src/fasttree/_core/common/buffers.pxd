cdef object new_array(Py_ssize_t n, object dtype)
cdef object enlarged(object view, Py_ssize_t n)
cdef object dtype_of(object view)
