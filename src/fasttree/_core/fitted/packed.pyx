"""Packs a tree's stored arrays into the form that packed.pxd describes."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport INT16_MAX, INT32_MAX, UINT16_MAX, UINT32_MAX
from libc.string cimport memset

from fasttree._core.common.cpu cimport bits_of
from fasttree._core.fitted.byte_stream cimport (
    SLACK_BYTES, write_count, write_double, write_number,
)
from fasttree._core.fitted.keys cimport INFINITE_KEY, LAST_MASK_BIT, MISSING_KEY, key_below

import numpy as np

cdef enum:
    MAX_NODES = 1 << 29
    MAX_COLUMNS = 1 << (32 - FLAG_BITS)
    BUSY_PARTS = 32  # a split is busy if it has more than one part in so many of the rows
    VERY_BUSY_PARTS = 14
    MIN_NODES_WITHOUT_GIL = 500  # a smaller tree is packed before another thread would wake

cdef object contiguous = np.ascontiguousarray, empty = np.empty
cdef object BOOL = np.dtype("?"), U2 = np.dtype("u2"), I4 = np.dtype("i4")
cdef object INTP = np.dtype(np.intp), F8 = np.dtype("f8")


cdef struct Job:
    Py_ssize_t n_nodes, n_splits, n_level_codes, n_class_weights, n_values
    double n_steps  # of all training rows
    bint has_cold, keeps_inner, is_dense, is_wide
    const uint8_t *is_split
    const uint8_t *missing_left
    const uint8_t *saw_missing
    const uint8_t *level_goes_left
    const int32_t* feature
    const uint16_t *n_levels
    const uint16_t *level_codes
    const uint16_t *classes
    const Py_ssize_t *n_rows
    const Py_ssize_t *offsets
    const double *threshold
    const double *below
    const double *above
    const double *impurity
    const double *weight
    const double *values  # dense, or the class weights
    # By the splits' depth-first order, but for `leaf_nodes`.
    int32_t *places
    int32_t *split_nodes
    int32_t *leaf_nodes
    int32_t *jumps
    char *nodes
    char *leaves
    char *hot_end
    uint8_t* cold_end


cdef const void* items_of(list held, array, dtype, Py_ssize_t n) except NULL:
    """The `n` items, for as long as `held` lives. Typed memoryviews take several times longer."""
    cdef Py_buffer view
    array = contiguous(array, dtype)
    held.append(array)
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef const void* items = view.buf
    cdef bint is_right = view.len == n * view.itemsize
    PyBuffer_Release(&view)
    if not is_right:
        raise ValueError("the tree's arrays differ in length")
    return items


@cython.final
@cython.no_gc
cdef class PackedTree:
    """From `Tree.stored` and `Tree.stored_values`. Without values it can only find leaves.

    Unless it `keeps_inner`, it drops what follows from the leaves: the statistics of the splits,
    and the impurity of class weights.
    """

    def __cinit__(self, dict stored not None, values=None, bint keeps_inner=False):
        cdef Job job
        cdef list held = []
        memset(&job, 0, sizeof(job))
        job.keeps_inner = self.keeps_inner = keeps_inner
        read_splits(&job, held, stored)
        if values is not None:
            read_statistics(&job, held, stored, values)

        # Room for the worst case. What is not written to costs next to nothing.
        cdef Py_ssize_t n = job.n_splits + 2, width = job.n_values if job.is_dense else 0
        cdef Py_ssize_t most_hot = n * (56 + 8 * width) + 16 * job.n_class_weights
        most_hot += 8 * job.n_level_codes
        cdef Py_ssize_t most_cold = n * (80 + 8 * width) + 3 * job.n_level_codes
        cdef Py_ssize_t n_words = 5 * n + (most_hot + most_cold) // 4 + SLACK_BYTES
        job.places = <int32_t*>items_of(held, empty(n_words, I4), I4, n_words)
        job.split_nodes, job.leaf_nodes = job.places + n, job.places + 2 * n
        job.jumps, job.nodes = job.places + 3 * n, <char*>(job.places + 5 * n)
        cdef uint8_t* cold = <uint8_t*>job.nodes + most_hot
        job.cold_end = cold
        if job.n_nodes < MIN_NODES_WITHOUT_GIL:
            pack(&job)
        else:
            with nogil:
                pack(&job)

        if job.hot_end - job.nodes > UINT32_MAX:
            raise ValueError(f"cannot predict with a tree of {job.n_nodes:,} nodes")
        self.hot = PyBytes_FromStringAndSize(job.nodes, job.hot_end - job.nodes)
        if job.has_cold:
            memset(job.cold_end, 0, SLACK_BYTES)
            self.cold = PyBytes_FromStringAndSize(<char*>cold, job.cold_end - cold + SLACK_BYTES)
        cdef const char* hot = self.hot
        self.parts = Parts(
            hot, hot + len(self.hot), hot + (job.leaves - job.nodes), job.n_splits, job.places[0],
            job.n_steps / max(job.n_rows[0], 1), job.is_wide, job.is_dense,
        )
        self.n_values, self.n_level_codes = job.n_values, job.n_level_codes
        self.n_class_weights = job.n_class_weights

    @property
    def node_count(self):
        return 2 * self.parts.n_splits + 1

    def leaf_nodes(self):
        """`nodes_of` all the leaves."""
        cdef Py_ssize_t n = self.parts.n_splits
        cdef Py_ssize_t[::1] nodes = np.zeros(n + 1, np.intp)
        cdef int32_t[::1] queue = np.empty(n + 2, np.int32), turns = np.zeros(n + 1, np.int32)
        cdef Py_ssize_t i, at, left, right, n_turns, end = 1
        queue[0] = self.parts.root
        with nogil:
            # Whatever is written for a child that is no leaf, a later node writes over.
            for i in range(n):
                at = queue[i]
                left, right = jump_of(&self.parts, at, 0), jump_of(&self.parts, at, 1)
                n_turns = turns[at]
                nodes[at], nodes[at + 1] = 2 * at + n_turns + 1, 2 * at + 2 + n_turns
                turns[at + left], turns[at + right] = n_turns + 1, n_turns
                queue[end], end = at + left, end + (left != 0)
                queue[end], end = at + right, end + (right != 0)
        return nodes.base

    def nodes_of(self, const Py_ssize_t[:] leaves not None):
        """The index among all nodes of each of these leaves, which count from the left."""
        cdef Py_ssize_t[::1] nodes = np.zeros(leaves.shape[0], np.intp)
        cdef Py_ssize_t i, at, jump, n_left_turns
        with nogil:
            for i in range(leaves.shape[0] if self.parts.n_splits else 0):
                at, jump, n_left_turns = self.parts.root, 1, 0
                while jump:
                    jump = jump_of(&self.parts, at, leaves[i] > at)
                    at, n_left_turns = at + jump, n_left_turns + (leaves[i] <= at)
                nodes[i] = 2 * leaves[i] + n_left_turns
        return nodes.base


cdef int read_splits(Job* job, list held, dict stored) except -1:
    job.n_nodes, job.n_level_codes = len(stored["is_split"]), len(stored["level_codes"])
    if job.n_nodes > MAX_NODES:
        raise ValueError(f"cannot predict with a tree of {job.n_nodes:,} nodes")
    cdef Py_ssize_t n = job.n_nodes // 2, n_codes = job.n_level_codes
    job.n_splits = n
    job.is_split = <const uint8_t*>items_of(held, stored["is_split"], BOOL, job.n_nodes)
    job.n_rows = <const Py_ssize_t*>items_of(held, stored["n_node_samples"], INTP, job.n_nodes)
    job.feature = <const int32_t*>items_of(held, stored["feature"], I4, n)
    job.threshold = <const double*>items_of(held, stored["threshold"], F8, n)
    job.missing_left = <const uint8_t*>items_of(held, stored["missing_go_to_left"], BOOL, n)
    job.saw_missing = <const uint8_t*>items_of(held, stored["saw_missing"], BOOL, n)
    job.n_levels = <const uint16_t*>items_of(held, stored["n_levels"], U2, n)
    job.level_codes = <const uint16_t*>items_of(held, stored["level_codes"], U2, n_codes)
    job.level_goes_left = <const uint8_t*>items_of(held, stored["level_goes_left"], BOOL, n_codes)
    return 0


cdef int read_statistics(Job* job, list held, dict stored, values) except -1:
    cdef Py_ssize_t n = job.n_nodes
    job.has_cold, job.is_dense = True, not isinstance(values, tuple)
    job.below = <const double*>items_of(held, stored["value_below"], F8, job.n_splits)
    job.above = <const double*>items_of(held, stored["value_above"], F8, job.n_splits)
    job.weight = <const double*>items_of(held, stored["weighted_n_node_samples"], F8, n)
    job.impurity = <const double*>items_of(held, stored["impurity"], F8, n)
    if job.is_dense:
        job.n_values = values.shape[1]
        job.values = <const double*>items_of(held, values, F8, n * job.n_values)
        return 0
    offsets, classes, weights, job.n_values = values
    job.n_class_weights = n = len(classes)
    if 3 * (n + job.n_splits) + FIRST_MIXED >= FIRST_PAIR - 3 or job.n_values > UINT16_MAX:
        raise ValueError(f"cannot pack a tree that lists {n:,} weights of {job.n_values:,} classes")
    job.offsets = <const Py_ssize_t*>items_of(held, offsets, INTP, job.n_splits + 2)
    job.classes = <const uint16_t*>items_of(held, classes, U2, n)
    job.values = <const double*>items_of(held, weights, F8, n)
    return 0


cdef int pack(Job* job) except -1 nogil:
    find_places(job)
    job.leaves = job.hot_end = job.nodes + max(job.n_splits, 1) * (
        sizeof(WideNode) if job.is_wide else sizeof(NarrowNode)
    )
    if job.has_cold:
        if job.is_dense:
            write_dense_leaves(job)
        else:
            write_class_leaves(job)
    if job.is_wide:
        write_splits(job, <WideNode*>job.nodes)
    else:
        write_splits(job, <NarrowNode*>job.nodes)
    if job.has_cold:
        write_statistics(job)
    return 0


cdef int find_places(Job* job) except -1 nogil:
    """A split's place is that of the last leaf on its left. The loops do not branch on a node."""
    cdef const uint8_t* is_split = job.is_split
    cdef int32_t* places = job.places
    cdef int32_t* waiting = job.jumps  # a stack of the splits whose left side is not done
    cdef Py_ssize_t node, left, right, split = 0, leaf = 0, top = 0, farthest = 0, n = job.n_splits
    cdef bint is_inner
    waiting[0] = n
    for node in range(job.n_nodes):
        if top < 0 or split > n:
            break
        is_inner = is_split[node] != 0
        places[waiting[top]], waiting[top + 1] = leaf, split
        job.split_nodes[split] = job.leaf_nodes[leaf] = node
        top, split, leaf = top + 2 * is_inner - 1, split + is_inner, leaf + 1 - is_inner
    if top >= 0 or split + leaf != job.n_nodes:
        raise ValueError("the splits and leaves do not make one tree")
    for split in range(n):
        leaf = places[split]
        left, right = job.split_nodes[split] + 1, job.leaf_nodes[leaf] + 1
        job.jumps[2 * split] = (is_split[left] != 0) * (places[split + 1] - leaf)
        job.jumps[2 * split + 1] = (is_split[right] != 0) * (places[right - leaf - 1] - leaf)
        farthest = max(farthest, -job.jumps[2 * split], job.jumps[2 * split + 1])
    job.is_wide = farthest > INT16_MAX
    return 0


cdef int write_splits(Job* job, node_t* nodes) except -1 nogil:
    cdef Py_ssize_t split, level = 0
    cdef uint8_t* cold = job.cold_end
    cdef node_t* node
    cdef uint32_t flags
    cdef Py_ssize_t few_rows = job.n_rows[0] // BUSY_PARTS
    cdef Py_ssize_t n_rows, many_rows = job.n_rows[0] // VERY_BUSY_PARTS
    cdef double n_steps = 0
    memset(nodes, 0, sizeof(node_t))  # a tree of one leaf has a node that sends all rows to it
    nodes.key = MISSING_KEY
    for split in range(job.n_splits):
        if not 0 <= job.feature[split] < MAX_COLUMNS:
            raise ValueError("the tree names a column that does not exist")
        node = nodes + job.places[split]
        flags = (job.missing_left[split] != 0) * MISSING_GOES_LEFT
        flags |= (job.saw_missing[split] != 0) * SAW_MISSING
        n_rows = job.n_rows[job.split_nodes[split]]
        flags |= (n_rows > few_rows) * IS_BUSY | (n_rows > many_rows) * IS_VERY_BUSY
        n_steps += n_rows
        if job.n_levels[split]:
            job.cold_end = cold
            flags |= SPLITS_LEVELS | write_levels(job, split, level, <NarrowNode*>node)
            level, cold = level + job.n_levels[split], job.cold_end
        else:
            flags |= write_threshold(job, job.threshold[split], <NarrowNode*>node)
            if job.has_cold:
                write_number(&cold, job.below[split], job.threshold[split])
                write_number(
                    &cold, job.above[split], guess_above(job.below[split], job.threshold[split])
                )
        node.column = <uint32_t>job.feature[split] << FLAG_BITS | flags
        node.jumps[0], node.jumps[1] = job.jumps[2 * split], job.jumps[2 * split + 1]
    if level != job.n_level_codes:
        raise ValueError("the tree's arrays differ in length")
    job.cold_end, job.n_steps = cold, n_steps
    return 0


cdef inline int write_threshold(Job* job, double threshold, NarrowNode* node) noexcept nogil:
    """Returns the node's flag. Only a threshold beyond float32's range needs a tail."""
    cdef int32_t key = min(key_below(threshold), INFINITE_KEY)
    cdef uint64_t rest = <uint64_t>order_of(threshold) - <uint64_t>order_of(number_of(key))
    node.key, node.rest = key + 1, rest
    if rest <= UINT32_MAX:
        return 0
    node.rest = job.hot_end - <char*>node
    memcpy(job.hot_end, &threshold, sizeof(threshold))
    job.hot_end += sizeof(threshold)
    return HAS_TAIL


cdef int write_levels(
    Job* job, Py_ssize_t split, Py_ssize_t first, NarrowNode* node
) except -1 nogil:
    """The node gets the levels that go against the missing values, and `cold` the others.

    Returns the node's flag.
    """
    cdef Py_ssize_t k, n = job.n_levels[split], n_against = 0, code, last = -1, highest = 0
    if first + n > job.n_level_codes:
        raise ValueError("the tree's arrays differ in length")
    cdef const uint16_t* codes = job.level_codes + first
    cdef const uint8_t* goes_left = job.level_goes_left + first
    cdef bint missing_left = job.missing_left[split] != 0, is_against, ascends = True
    cdef uint64_t test = 0
    for k in range(n):
        is_against, code = (goes_left[k] != 0) != missing_left, codes[k]
        n_against, highest = n_against + is_against, max(highest, code * is_against)
        test |= <uint64_t>is_against << (code & 63)
        ascends, last = ascends & (code > last), code
    if not ascends:
        raise ValueError("the tree has levels out of order")
    if job.has_cold:
        write_count(&job.cold_end, n - n_against)
        last = 0
        for k in range(n):
            if (goes_left[k] != 0) == missing_left:
                write_count(&job.cold_end, codes[k] - last)
                last = codes[k]
    if highest < LAST_MASK_BIT:
        test = test if missing_left else ~test
        memcpy(node, &test, sizeof(test))
        return 0

    cdef LevelSet* words = <LevelSet*>job.hot_end
    cdef Py_ssize_t n_words = highest // 16 + 2
    cdef bint is_bitset = n_words < 2 * n_against  # it is faster, so it may be somewhat larger
    node.key, node.rest = MISSING_KEY, job.hot_end - <char*>node
    words[0], words[1] = 0 if is_bitset else n_against, n_words
    memset(words + 2, 0, is_bitset * n_words * sizeof(LevelSet))
    job.hot_end += (2 + n_words if is_bitset else 1 + n_against) * sizeof(LevelSet)
    for k in range(n):
        if (goes_left[k] != 0) != missing_left:
            if is_bitset:
                words[2 + codes[k] // 16] |= 1 << codes[k] % 16
            else:
                words += 1
                words[0] = codes[k]
    return HAS_TAIL


cdef void write_dense_leaves(Job* job) noexcept nogil:
    cdef Py_ssize_t leaf, k, width = job.n_values
    for k in range(width):
        for leaf in range(job.n_splits + 1):
            memcpy(
                job.leaves + (leaf * width + k) * sizeof(double),
                &job.values[job.leaf_nodes[leaf] * width + k], sizeof(double),
            )
    job.hot_end += (job.n_splits + 1) * width * sizeof(double)


cdef inline bint is_small_whole(double number, double most) noexcept nogil:
    return 0 <= number <= most and bits_of(<int32_t>number) == bits_of(number)


cdef inline bint is_pair(
    const uint16_t* classes, const double* weights, Py_ssize_t n, double total
) noexcept nogil:
    return n == 2 and max(classes[0], classes[1]) < PAIR_CLASSES and (
        max(weights[0], weights[1]) < <double>PAIR_WEIGHTS and weights[0] + weights[1] == total
    )


cdef int write_class_leaves(Job* job) except -1 nogil:
    cdef uint32_t* codes = <uint32_t*>job.leaves
    cdef uint32_t* mixed = codes + job.n_splits + 1
    cdef Py_ssize_t leaf, k, first, stop = 0, n = 0
    cdef const Py_ssize_t* offsets = job.offsets
    cdef bint is_valid = offsets[0] == 0 and offsets[job.n_splits + 1] == job.n_class_weights
    cdef bint is_whole
    cdef double total
    for k in range(job.n_class_weights):
        is_valid &= job.classes[k] < job.n_values
    for leaf in range(job.n_splits + 1):
        is_valid &= <size_t>offsets[leaf + 1] - <size_t>offsets[leaf] <= <size_t>job.n_values
    if not is_valid:
        raise ValueError("the class weights do not fit the tree")
    for leaf in range(job.n_splits + 1):
        first, stop, total = stop, offsets[leaf + 1], job.weight[job.leaf_nodes[leaf]]
        if stop == first + 1 and job.values[first] == total:
            codes[leaf] = job.classes[first]
            continue
        codes[leaf], is_whole = FIRST_MIXED + n, total > 0 and is_small_whole(total, UINT16_MAX)
        for k in range(first, stop):
            is_whole &= is_small_whole(job.values[k], UINT16_MAX)
        if is_whole and is_pair(job.classes + first, job.values + first, stop - first, total):
            codes[leaf] = FIRST_PAIR
            for k in range(2):
                codes[leaf] |= (job.classes[first + k] << 8 | <int>job.values[first + k]) << 16 * k
            continue
        mixed[n], n = stop - first | (<uint32_t>total << 16 if is_whole else 0), n + 1
        if is_whole:
            for k in range(first, stop):
                mixed[n], n = job.classes[k] | <uint32_t>job.values[k] << 16, n + 1
            continue
        memcpy(mixed + n, &total, sizeof(double))
        n += 2
        for k in range(first, stop):
            memcpy(mixed + n + 1, &job.values[k], sizeof(double))
            mixed[n], n = job.classes[k], n + 3
    job.hot_end = <char*>(mixed + n)
    return 0


cdef void write_statistics(Job* job) noexcept nogil:
    cdef uint8_t* cold = job.cold_end
    cdef Py_ssize_t i, k, node, n_rows
    cdef bint keeps_inner = job.keeps_inner, keeps_impurity = job.is_dense or keeps_inner
    cdef bint has_impurity, is_short, is_whole
    cdef double weight
    for i in range(job.n_nodes if keeps_inner else job.n_splits + 1):
        node = i if keeps_inner else job.leaf_nodes[i]
        n_rows, weight = job.n_rows[node], job.weight[node]
        has_impurity = keeps_impurity and bits_of(job.impurity[node]) != 0
        is_short = 0 < n_rows <= MAX_SHORT_ROWS
        is_whole = 0 < n_rows <= weight < n_rows + <double>WEIGHT_FOLLOWS and is_small_whole(
            weight, INT32_MAX
        )
        cold[0] = has_impurity * HAS_IMPURITY | (n_rows << ROWS_SHIFT if is_short else 0) | (
            <int32_t>weight - n_rows if is_whole else WEIGHT_FOLLOWS
        )
        cold += 1
        if not is_short:
            write_count(&cold, n_rows)
        if not is_whole:
            write_number(&cold, weight, n_rows)
        if has_impurity:
            write_double(&cold, job.impurity[node])
        if keeps_inner and job.is_dense and job.is_split[node]:
            for k in range(job.n_values):
                write_double(&cold, job.values[node * job.n_values + k])
    job.cold_end = cold
