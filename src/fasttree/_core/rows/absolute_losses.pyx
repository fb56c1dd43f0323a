"""The absolute error of parts of a node, each about its own median.

The rows are in order of target. A part's loss is its weighted targets above the median less those
below, minus the median times its weight above less that below. Targets are measured from the node's
median, so none of these terms is much larger than the node's own loss, and rounding does no harm.
"""

cimport cython
from libc.math cimport fabs

from fasttree._core.common.buffers cimport dtype_of, new_array
from fasttree._core.common.cpu cimport lowest_bit
from fasttree._core.common.median cimport Spread, halfway, spread_of

cdef enum:
    BLOCK = 8

cdef Link probe
cdef object LINK = dtype_of(<Link[:1]>&probe)


cdef inline double sum_groups(const double* pairs, unsigned int mask) noexcept nogil:
    cdef double total = 0
    while mask:
        total, mask = total + pairs[2 * lowest_bit(mask)], mask & (mask - 1)
    return total


@cython.final
cdef class AbsoluteLosses:
    def __cinit__(self, TreeRows rows not None, double weight_tie, bint wants_medians):
        self.rows, self.weight_tie, self.wants_medians = rows, weight_tie, wants_medians
        self.links, self.running = new_array(0, LINK), new_array(0, "f8")

    cdef int load(self, const Node* node) except -1 nogil:
        cdef Py_ssize_t i, n = node.n_rows
        cdef double scale = node.moments.scale, total = 0
        self.targets = self.rows.targets_from(node.start)
        self.weights = self.rows.weights_from(node.start)
        self.n, self.weight, self.impurity = n, node.weight, node.impurity
        cdef double center = spread_of(self.targets, self.weights, NULL, n, 0).median * scale
        if n + 2 > self.links.shape[0]:
            with gil:
                self.links = new_array(n + 2, LINK)
        self.links[0], self.links[n + 1] = Link(0, 0, 0, 1), Link(0, 0, n, n + 1)
        for i in range(n):
            self.links[i + 1] = Link(
                self.targets[i] * scale - center,
                (self.weights[i] if self.weights else 1) / node.weight, i, i + 2,
            )
            total += self.links[i + 1].weight * fabs(self.links[i + 1].target)
        self.unit = 1 / total if total > 1e-300 else 0
        return 0

    cdef Side side_of(self, const row_t* positions, Py_ssize_t n) noexcept nogil:
        """Of the rows at these ascending positions."""
        cdef Spread own = spread_of(self.targets, self.weights, positions, n, self.weight_tie)
        cdef double share = own.weight / self.weight
        return Side(share * own.error / self.impurity if self.unit else 0, share, own.median, n)

    cdef void sweep(self, const row_t* order, Py_ssize_t step, Side* sides) noexcept nogil:
        """Sets `sides[i]` for the first `i + 1` of all positions, read from `order` by `step`.

        The rows are unlinked from last to first, and each keeps its neighbours of the time. So they
        can be put back from first to last with no search, and the median moves about one link.
        """
        cdef Link* links = &self.links[0]
        cdef Link* link
        cdef Py_ssize_t i, n = self.n
        cdef row_t row, other, middle = order[0] + 1
        cdef double signed_weight, slack, median = 0
        cdef double weight = links[middle].weight, excess = 0, lead = 0  # above it, less below
        for i in range(n - 1, 0, -1):
            link = links + order[i * step] + 1
            links[link.before].after, links[link.after].before = link.after, link.before
        sides[0] = Side(0, weight, self.targets[middle - 1], 1)
        for i in range(1, n):
            row = order[i * step] + 1
            link = links + row
            links[link.before].after = links[link.after].before = row
            signed_weight = link.weight * (2 * (row > middle) - 1)
            excess, lead = excess + signed_weight, lead + signed_weight * link.target
            weight += link.weight
            while excess > links[middle].weight and links[middle].after <= n:
                other, middle = middle, links[middle].after
                excess -= links[other].weight + links[middle].weight
                lead -= links[other].weight * links[other].target
                lead -= links[middle].weight * links[middle].target
            while -excess > links[middle].weight and links[middle].before:
                other, middle = middle, links[middle].before
                excess += links[other].weight + links[middle].weight
                lead += links[other].weight * links[other].target
                lead += links[middle].weight * links[middle].target
            if self.wants_medians:
                other = links[middle].after if excess > 0 else links[middle].before
                slack = links[middle].weight - fabs(excess)
                if slack > 2 * self.weight_tie * weight or not 0 < other <= n:
                    other = middle
                median = halfway(self.targets[middle - 1], self.targets[other - 1])
            sides[i] = Side(
                (lead - links[middle].target * excess) * self.unit, weight, median, i + 1
            )

    cdef int load_groups(self, const int32_t* groups, Py_ssize_t n_groups) except -1 nogil:
        """`groups` is by position, and must stay as it is."""
        cdef Py_ssize_t i, k, width = 2 * n_groups, size = (self.n // BLOCK + 2) * width
        if size > self.running.shape[0]:
            with gil:
                self.running = new_array(size, "f8")
        cdef double* sums = &self.running[0]
        self.groups, self.n_groups = groups, n_groups
        for k in range(width):
            sums[k] = 0
        for i in range(self.n):
            if i % BLOCK == 0:
                for k in range(width):
                    sums[width + k] = sums[k]
                sums += width
            sums[2 * groups[i]] += self.links[i + 1].weight
            sums[2 * groups[i] + 1] += self.links[i + 1].weight * self.links[i + 1].target
        return 0

    cdef Side side_of_groups(self, unsigned int mask) noexcept nogil:
        """Of the groups whose bits are set. It lacks the median and the number of rows."""
        cdef Py_ssize_t i, half, block = 0, n_blocks = (self.n + BLOCK - 1) // BLOCK
        cdef Py_ssize_t width = 2 * self.n_groups
        cdef const double* sums = &self.running[0]
        cdef double weight = sum_groups(sums + n_blocks * width, mask), median = 0
        cdef double total = sum_groups(sums + n_blocks * width + 1, mask)
        while n_blocks > 1:
            half = n_blocks // 2
            block += half * (2 * sum_groups(sums + (block + half) * width, mask) < weight)
            n_blocks -= half
        cdef double below = sum_groups(sums + block * width, mask)
        cdef double total_below = sum_groups(sums + block * width + 1, mask)
        for i in range(block * BLOCK, self.n):
            if mask >> self.groups[i] & 1:
                below, median = below + self.links[i + 1].weight, self.links[i + 1].target
                total_below += self.links[i + 1].weight * median
                if 2 * below >= weight:
                    break
        return Side(
            (total - 2 * total_below - median * (weight - 2 * below)) * self.unit, weight, 0, 0
        )
