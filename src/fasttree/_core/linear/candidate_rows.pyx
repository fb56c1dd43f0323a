"""Draws the rows on which an oblique node's candidates are fitted and compared."""

from libc.stdint cimport uint64_t

from fasttree._core.common.draws cimport random_below, random_bits
from fasttree._core.linear.candidates cimport MAX_SAMPLE

cdef enum:
    # A node takes these rows, and one more for so many of its own.
    MIN_SAMPLE = 64
    ROWS_PER_EXTRA = 16


cdef void draw_rows(
    Candidates* job, TreeRows rows, const Node* node, row_t* positions, row_t* indices
) noexcept nogil:
    """Gives the job all that it needs of each row but the cells.

    Each class gets at least an equal part of half the sample, so that a rare one is seen.
    """
    cdef Py_ssize_t start = node.start, end = start, stop = start + node.n_rows, n_classes = 0
    cdef Py_ssize_t i, taken, wanted = min(MIN_SAMPLE + node.n_rows // ROWS_PER_EXTRA, MAX_SAMPLE)
    job.n_rows = 0
    if node.n_rows <= wanted:
        draw_among(job, positions, start, node.n_rows, node.n_rows, node.seed)
    else:
        while end < stop and n_classes <= wanted // 2:
            end, n_classes = rows.class_end(end, stop), n_classes + 1
        while start < stop:
            end = stop if n_classes > wanted // 2 else rows.class_end(start, stop)
            taken = max((end - start) * wanted // node.n_rows, wanted // (2 * n_classes))
            draw_among(job, positions, start, end - start, min(taken, end - start), node.seed)
            start = end
    for i in range(job.n_rows):
        indices[i] = rows.indices[positions[i]]
    weigh(job, rows, node, positions)
    read_targets(job, rows, node, positions)


cdef inline void draw_among(
    Candidates* job, row_t* positions, Py_ssize_t start, Py_ssize_t size, Py_ssize_t taken,
    uint64_t seed,
) noexcept nogil:
    """Adds one row from each of `taken` equal stretches."""
    cdef Py_ssize_t i, after, first = 0, n = job.n_rows
    cdef uint64_t stretch = ((<uint64_t>size << 32) + taken - 1) // taken
    if taken == size:
        for i in range(taken):
            positions[n + i], job.counts[n + i] = start + i, 1
    else:
        for i in range(taken):
            after = (i + 1) * stretch >> 32
            positions[n + i] = start + first + random_below(
                random_bits(seed, ~(n + i)), after - first
            )
            job.counts[n + i], first = after - first, after
    job.n_rows += taken


cdef inline void weigh(
    Candidates* job, TreeRows rows, const Node* node, const row_t* positions
) noexcept nogil:
    cdef Py_ssize_t i, n = job.n_rows
    cdef double share, total = node.n_rows
    if rows.is_weighted:
        total = 0
        for i in range(n):
            share = max(rows.weights[positions[i]] / node.weight, 1e-20)
            job.weights[i] = job.counts[i] * <float>share
            total += job.weights[i]
    cdef const float* weights = &job.weights[0] if rows.is_weighted else &job.counts[0]
    cdef float factor = n / total
    for i in range(n):
        job.weights[i] = weights[i] * factor


cdef inline void read_targets(
    Candidates* job, TreeRows rows, const Node* node, const row_t* positions
) noexcept nogil:
    cdef Py_ssize_t i, n_ends = 0
    cdef double target, unit = 1 / node.moments.deviation
    if rows.is_regression:
        for i in range(job.n_rows):
            target = (rows.targets[positions[i]] * node.moments.scale - node.moments.mean) * unit
            job.targets[i] = min(max(target, -1e9), 1e9)  # a light row can lie very far out
    else:
        for i in range(1, job.n_rows):
            job.group_ends[n_ends] = i
            n_ends += rows.labels[positions[i]] != rows.labels[positions[i - 1]]
    job.group_ends[n_ends], job.n_groups = job.n_rows, n_ends + 1
