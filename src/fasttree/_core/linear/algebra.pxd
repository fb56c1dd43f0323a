# Arithmetic for small least-squares fits. It gives the same bits on every machine.

from libc.math cimport fabs, nearbyint, sqrt

from fasttree._core.common.cpu cimport bits_of, from_bits

cdef enum:
    BLOCK = 8  # vectors are padded with zeros to a multiple of this


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + BLOCK - 1) & -<Py_ssize_t>BLOCK


cdef inline double dot(const double* one, const double* other, Py_ssize_t n) noexcept nogil:
    cdef double sums[BLOCK]
    cdef Py_ssize_t i, k
    sums[:] = [0, 0, 0, 0, 0, 0, 0, 0]
    for i in range(n // BLOCK):
        for k in range(BLOCK):
            sums[k] += one[i * BLOCK + k] * other[i * BLOCK + k]
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef inline Py_ssize_t triangle(Py_ssize_t row) noexcept nogil:
    """Where a row starts in a symmetric matrix of which only the lower half is kept."""
    return row * (row + 1) // 2


cdef inline bint solve(double* lower, double* vector, Py_ssize_t n) noexcept nogil:
    """By Cholesky's method, in place. False if the matrix is not positive definite."""
    cdef Py_ssize_t i, j, k
    cdef double* row
    cdef double rest
    for i in range(n):
        row = lower + triangle(i)
        for j in range(i + 1):
            rest = row[j]
            for k in range(j):
                rest -= row[k] * lower[triangle(j) + k]
            if j < i:
                row[j] = rest * lower[triangle(j) + j]
                vector[i] -= row[j] * vector[j]
            elif rest > 0:
                row[i] = 1 / sqrt(rest)  # the diagonal is kept inverted
            else:
                return False
        vector[i] *= row[i]
    for i in range(n - 1, -1, -1):
        vector[i] *= lower[triangle(i) + i]
        for j in range(i):
            vector[j] -= lower[triangle(i) + j] * vector[i]
    return True


cdef inline double single(double number) noexcept nogil:
    """With only the digits of a single-precision float, which a file holds in half the room."""
    return from_bits(bits_of(number) & -(1 << 29))


cdef inline double shortened(double number, double most_step) noexcept nogil:
    """Rounded to the largest power of ten that is at most `most_step` and the number itself."""
    cdef double power = 1
    most_step = min(most_step, fabs(number))
    if not 1e-290 < most_step < 1e290:
        return number
    if most_step < 1:
        while most_step * power < 1:
            power *= 10
        return nearbyint(number * power) / power  # dividing gives the decimal's nearest float
    while power * 10 <= most_step:
        power *= 10
    return nearbyint(number / power) * power
