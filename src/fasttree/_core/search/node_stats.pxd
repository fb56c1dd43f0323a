cimport cython
from libc.stdint cimport int32_t, uint16_t

from fasttree._core.common.memory cimport Scratch
from fasttree._core.rows.tree_rows cimport Sample
from fasttree._core.common.types cimport Moments, Node, amount_t, row_t

# A set of rows is summed up in planes. Classification has the mass of each class that the node
# holds, then the size. Regression has these four.
cdef enum:
    MASS
    SUM
    SQUARES
    ROWS
    REGRESSION_PLANES


cdef struct Basis:
    # The units of amounts: the weight and moments of the node that they were fixed for.
    double weight
    Moments moments


@cython.final
cdef class Tally:
    cdef Sample sample
    cdef Scratch memory
    cdef Node* node
    cdef Basis basis
    cdef Py_ssize_t n_masses, n_planes
    # Size decides emptiness and `min_samples_leaf`. Mass can stand in for it unless this is set.
    cdef bint counts_rows
    cdef int32_t* classes  # of each mass plane
    cdef int32_t* plane_of_class
    cdef row_t* class_ends  # in the sample's rows
    cdef amount_t* totals

    cdef void load(self, Node* node, Basis basis) noexcept nogil
    cdef void total_rows(self) noexcept nogil
    cdef void add_rows(self, amount_t* sums, const row_t* places, Py_ssize_t n) noexcept nogil
    cdef void add_rows_by_group(
        self, amount_t* sums, const row_t* places, const uint16_t* groups, Py_ssize_t n
    ) noexcept nogil
    cdef bint is_fine_enough(self, const Basis* basis, const Node* node) noexcept nogil
    cdef double sum_unit(self) noexcept nogil
    cdef double squares_unit(self) noexcept nogil


cdef inline Basis basis_of(const Node* node) noexcept nogil:
    return Basis(node.weight, node.moments)


cdef inline amount_t mass_of(const Basis* basis, double weight) noexcept nogil:
    """Rounded up, so that only an empty set has no mass."""
    return <amount_t>(weight / basis.weight * 2.0**61) + 1


cdef inline double score_of(const Basis* basis, double target) noexcept nogil:
    return (target * basis.moments.scale - basis.moments.mean) * (1 / basis.moments.deviation)


cdef inline void add_target(
    const Basis* basis, amount_t* sums, const double* targets, const double* weights, Py_ssize_t i
) noexcept nogil:
    """`weights` is NULL where all rows weigh the same."""
    cdef double score = score_of(basis, targets[i])
    cdef double term = score * (2.0**60 * ((weights[i] if weights else 1) / basis.weight))
    sums[<int>MASS] += mass_of(basis, weights[i]) if weights else 1
    sums[<int>SUM] += <amount_t>term
    sums[<int>SQUARES] += <amount_t>(term * score) + 1
    sums[<int>ROWS] += 1
