"""Sums over rows of the node being searched, in fixed point.

Integer sums are exact. So a histogram minus one child's is exactly the other's, and neither the
order of the rows nor the number of threads can change a result.
"""

cimport cython
from libc.string cimport memset


cdef inline double deviation_in(const Basis* basis, const Node* node) noexcept nogil:
    return (
        node.moments.deviation / basis.moments.deviation
        * (basis.moments.scale / node.moments.scale)
    )


@cython.final
cdef class Tally:
    def __cinit__(self, Sample sample not None):
        cdef Py_ssize_t n = sample.n_classes + REGRESSION_PLANES
        self.sample = sample
        self.counts_rows = sample.is_regression or sample.is_weighted and sample.min_leaf > 1
        self.memory = Scratch()
        self.totals = <amount_t*>self.memory.reserve(n * (sizeof(amount_t) + 3 * sizeof(int32_t)))
        self.classes = <int32_t*>(self.totals + n)
        self.plane_of_class = self.classes + n
        self.class_ends = self.plane_of_class + n

    cdef void load(self, Node* node, Basis basis) noexcept nogil:
        """Gives a plane to each class of the node: deep nodes hold few. Leaves `totals` open."""
        cdef Py_ssize_t start = node.start, stop = start + node.n_rows, n = 0
        cdef int32_t label
        self.node, self.basis = node, basis
        while start < stop:
            label = self.sample.class_at(start)
            start = self.sample.class_end(start, stop)
            self.classes[n], self.plane_of_class[label], self.class_ends[n] = label, n, start
            n += 1
        self.n_masses = n
        self.n_planes = REGRESSION_PLANES if self.sample.is_regression else n + 1

    cdef void total_rows(self) noexcept nogil:
        cdef Py_ssize_t plane, start = self.node.start
        if self.sample.is_weighted or self.sample.is_regression:
            memset(self.totals, 0, self.n_planes * sizeof(amount_t))
            self.add_rows(self.totals, NULL, self.node.n_rows)
            return
        for plane in range(self.n_masses):
            self.totals[plane], start = self.class_ends[plane] - start, self.class_ends[plane]
        self.totals[self.n_masses] = self.node.n_rows

    cdef void add_rows(self, amount_t* sums, const row_t* places, Py_ssize_t n) noexcept nogil:
        """Adds the rows at these places in the node; if NULL, its first `n`."""
        cdef const double* weights = self.sample.weights
        cdef Basis basis = self.basis
        cdef amount_t added[REGRESSION_PLANES]
        cdef amount_t mass, total_mass = 0
        cdef Py_ssize_t i, place, start = self.node.start
        if self.sample.is_regression:
            added[:] = [0, 0, 0, 0]
            for i in range(n):
                place = start + (places[i] if places else i)
                add_target(&basis, added, self.sample.targets, weights, place)
            for i in range(REGRESSION_PLANES):
                sums[i] += added[i]
            return
        for i in range(n):
            place = start + (places[i] if places else i)
            mass = mass_of(&basis, weights[place]) if weights else 1
            sums[self.plane_of_class[self.sample.labels[place]]] += mass
            total_mass += mass
        sums[self.n_masses] += n if self.counts_rows else total_mass

    cdef void add_rows_by_group(
        self, amount_t* sums, const row_t* places, const uint16_t* groups, Py_ssize_t n
    ) noexcept nogil:
        """`sums` holds the planes of one group after another."""
        cdef const double* weights = self.sample.weights
        cdef const double* targets = self.sample.targets
        cdef const int32_t* labels = self.sample.labels
        cdef Basis basis = self.basis
        cdef Py_ssize_t i, place, start = self.node.start, n_planes = self.n_planes
        cdef amount_t* own
        cdef amount_t mass
        for i in range(n):
            own, place = sums + groups[i] * n_planes, start + places[i]
            if targets:
                add_target(&basis, own, targets, weights, place)
            else:
                mass = mass_of(&basis, weights[place]) if weights else 1
                own[self.plane_of_class[labels[place]]] += mass
                own[n_planes - 1] += 1 if self.counts_rows else mass

    cdef bint is_fine_enough(self, const Basis* basis, const Node* node) noexcept nogil:
        """Whether an ancestor's units still resolve this node far below the tie tolerance."""
        cdef double share = node.weight / basis.weight
        if self.sample.is_weighted and share < 2.0**-10:
            return False
        return not self.sample.is_regression or share * deviation_in(basis, node)**2 >= 2.0**-20

    cdef double sum_unit(self) noexcept nogil:
        """One unit of SUM, where the node's weight and standard deviation are 1."""
        return (
            2.0**-60 * (self.basis.weight / self.node.weight) / deviation_in(&self.basis, self.node)
        )

    cdef double squares_unit(self) noexcept nogil:
        return self.sum_unit() / deviation_in(&self.basis, self.node)
