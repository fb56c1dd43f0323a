"""The nodes that are settled, in the order in which they were grown."""

cimport cython

from fasttree._core.common.buffers cimport dtype_of, enlarged, new_array

cdef enum:
    FIRST_BLOCK = 1024
    MAX_BLOCK = 1 << 17

cdef NodeRecord node_probe
cdef SplitRecord split_probe
cdef TermRecord term_probe
cdef SlopeRecord slope_probe
cdef object NODE = dtype_of(<NodeRecord[:1]>&node_probe)
cdef object SPLIT = dtype_of(<SplitRecord[:1]>&split_probe)
cdef object TERM = dtype_of(<TermRecord[:1]>&term_probe)
cdef object SLOPE = dtype_of(<SlopeRecord[:1]>&slope_probe)


@cython.final
cdef class Records:
    def __cinit__(self):
        self.node_blocks, self.split_blocks = [], []
        self.nodes, self.splits = new_array(2 * FIRST_BLOCK, NODE), new_array(FIRST_BLOCK, SPLIT)
        self.levels, self.terms, self.slopes = new_array(FIRST_BLOCK, "i4"), None, None

    cdef int add_node(self, const Node* node, bint is_split) except -1 nogil:
        if self.n_nodes == self.nodes.shape[0]:
            with gil:
                self.node_blocks.append(self.nodes)
                self.nodes, self.n_nodes = new_array(min(4 * self.n_nodes, MAX_BLOCK), NODE), 0
        self.nodes[self.n_nodes] = NodeRecord(
            node.weight, node.impurity, node.moments.mean / node.moments.scale, node.start,
            node.n_rows, node.n_left_turns, is_split,
        )
        self.n_nodes += 1
        return 0

    cdef int add_split(self, const Node* node, SplitInfo split, double priority) except -1 nogil:
        cdef Py_ssize_t i
        self.add_node(node, True)
        if self.n_splits == self.splits.shape[0]:
            with gil:
                self.split_blocks.append(self.splits)
                self.splits, self.n_splits = new_array(min(4 * self.n_splits, MAX_BLOCK), SPLIT), 0
        if self.n_levels + split.n_levels > self.levels.shape[0]:
            with gil:
                self.levels = enlarged(self.levels, 2 * (self.n_levels + split.n_levels))
        cdef SplitRecord* record = &self.splits[self.n_splits]
        record.below, record.rows[0] = split.below, split.row_below
        record.above, record.rows[1] = split.above, split.row_above
        record.priority, record.path_priority = priority, min(priority, node.priority)
        record.start, record.n_left_turns = node.start, node.n_left_turns
        record.column, record.n_levels = split.column, split.n_levels
        record.missing_left, record.saw_missing = split.missing_left, split.saw_missing
        for i in range(split.n_levels):
            self.levels[self.n_levels + i] = split.levels[i]
        self.n_splits, self.n_levels = self.n_splits + 1, self.n_levels + split.n_levels
        if split.slope.weight:
            self.add_slope(node, split.slope)
        return self.add_terms(node, split) if split.n_terms else 0

    cdef int add_terms(self, const Node* node, SplitInfo split) except -1 nogil:
        cdef Py_ssize_t i
        if self.terms is None or self.n_terms + split.n_terms > self.terms.shape[0]:
            with gil:
                self.terms = (
                    new_array(FIRST_BLOCK, TERM) if self.terms is None
                    else enlarged(self.terms.base, 2 * self.terms.shape[0])
                )
        for i in range(split.n_terms):
            self.terms[self.n_terms + i] = TermRecord(
                split.terms[i].weight, split.terms[i].column, split.terms[i].level,
                split.terms[i].share, node.start, node.n_left_turns,
            )
        self.n_terms += split.n_terms
        return 0

    cdef int add_slope(self, const Node* node, Slope slope) except -1 nogil:
        if self.slopes is None or self.n_slopes == self.slopes.shape[0]:
            with gil:
                self.slopes = (
                    new_array(FIRST_BLOCK, SLOPE) if self.slopes is None
                    else enlarged(self.slopes.base, 2 * self.n_slopes)
                )
        self.slopes[self.n_slopes] = SlopeRecord(slope, node.start, node.n_left_turns)
        self.n_slopes += 1
        return 0

    cdef int clear(self) except -1:
        """The next tree is likely to be as large, so it gets one block of that size."""
        if self.node_blocks or self.split_blocks:
            size = sum(map(len, self.filled_splits())) * 9 // 8 + FIRST_BLOCK
            self.node_blocks, self.split_blocks = [], []
            self.nodes, self.splits = new_array(2 * size, NODE), new_array(size, SPLIT)
        self.n_nodes = self.n_splits = self.n_levels = self.n_terms = self.n_slopes = 0
        return 0

    cdef list filled_nodes(self):
        return [*self.node_blocks, self.nodes[:self.n_nodes]]

    cdef list filled_splits(self):
        return [*self.split_blocks, self.splits[:self.n_splits]]
