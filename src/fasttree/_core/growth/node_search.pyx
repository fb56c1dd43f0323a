"""Searches one node in the way that suits it, and passes on what its children can reuse."""

cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.cpu cimport AVX512, best_simd_level
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.common.node cimport NO_HISTOGRAM, FixedPointScale
from fasttree._core.common.sorting cimport Sorter
from fasttree._core.data.binning cimport Bins
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.data.ranks cimport Ranks
from fasttree._core.search.best_split cimport BestSplit
from fasttree._core.search.categories cimport has_few_sets
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.request cimport NO_ROW

from fasttree._core.criteria.absolute_error import AbsoluteError

cdef enum:
    # With more varying columns than this for each drawn one, sorting the drawn ones afresh at each
    # node costs less than keeping them all in order.
    SORTED_PER_DRAWN = 6
    RANKED_PER_DRAWN = 2  # likewise, in a table with ranks
    RANKED_PER_DRAWN_AVX512 = 4
    ROW_COST = 8  # fetching a row for a histogram costs about as much as counting this many cells


cdef bint is_subtraction_faster(Bins bins, Py_ssize_t max_features) noexcept:
    """Whether all columns of the smaller child, about a third of the rows, beat the drawn ones."""
    cdef Py_ssize_t column, cost = 0  # in eighths of a cell
    for column in range(bins.matrix.n_columns):
        cost += 1 if bins.is_sparse[column] else 8
    return ROW_COST + cost // 8 < 3 * (ROW_COST + max_features)


@cython.final
cdef class NodeSearch:
    """One thread's tools. For each node: `load`, `find_split`, `hand_down`, `release`.

    `bins` may be None if the root is small, and `ranks` always. `sampling` is a `FeatureSampling`
    and `linear` a `LinearSettings`, or None.
    """

    def __cinit__(
        self, TreeRows rows not None, FeatureMatrix matrix not None, Bins bins, Ranks ranks,
        SplitRules rules not None, sampling, linear, int simd_level, checkpoint,
    ):
        if rows.n_table_rows != matrix.n_rows or not 0 <= simd_level <= best_simd_level():
            raise ValueError("the target does not match the table, or the CPU lacks the SIMD level")
        if bins is not None and (bins.matrix is not matrix or not bins.n_bins):
            raise ValueError("the bins are another table's, or unfinished")
        if ranks is not None and ranks.matrix is not matrix:
            raise ValueError("the ranks are another table's")
        if rules.is_monotonic and (
            rules.monotonic_cst.shape[0] != matrix.n_columns or rows.n_classes > 2
        ):
            raise ValueError("monotonic constraints need one for each column, and two classes")
        sorter, interrupt = Sorter(simd_level), InterruptCheck(checkpoint)
        stats = NodeStats(rows.n_classes, rows.is_weighted, rules.min_samples_leaf)
        self.rows, self.rules, self.split = rows, rules, SplitInfo()
        self.row_sums = RowSums(rows, matrix, stats, sorter)
        self.columns = NodeColumns(matrix, bins, ranks, rows, sorter, interrupt)
        self.partition = Partition(rows, matrix, simd_level)
        self.request, self.counts_all = self.columns.varying, True
        self.is_whole, self.most_inherited = rows.is_whole, matrix.n_columns
        is_random = sampling is not None and sampling.random_thresholds
        if is_random or sampling is not None and sampling.max_features is not None:
            self.request = SearchRequest(matrix.n_columns)
            self.sampler = ColumnSampler(self.columns, sampling.max_features)
            n_drawn = self.sampler.max_features
            self.counts_all = bins is None or is_subtraction_faster(bins, n_drawn)
            self.most_inherited = n_drawn * SORTED_PER_DRAWN
            if is_random or ranks is not None and matrix.n_columns > n_drawn * (
                RANKED_PER_DRAWN_AVX512 if simd_level == AVX512 else RANKED_PER_DRAWN
            ):
                self.most_inherited = 0

        best = BestSplit(stats, rows.criterion, rules, self.request, simd_level)
        self.categories = categories = CategoricalSearch(best, sorter)
        categories.tests_levels = sampling is not None and sampling.tests_levels
        # A tally does not count rows, unless they are its weight.
        if rows.is_whole and rows.criterion.scores_tallies and not rules.is_monotonic and (
            rules.min_samples_leaf == 1 or not rows.is_weighted
        ):
            self.tally = TallySearch(self.columns, categories, self.partition)
        if isinstance(rows.criterion, AbsoluteError):
            self.medians = MedianSearch(self.row_sums, self.columns, categories, self.partition)
            self.most_inherited = 0
        if is_random:
            self.random = RandomSearch(
                self.row_sums, best, self.tally, self.medians, self.partition, interrupt
            )
        if linear is not None and rules.is_monotonic:
            raise ValueError("sums of columns take no monotonic constraints")
        if is_random and linear is not None:
            self.oblique = ObliqueSearch(self.columns, rules, self.partition, n_drawn, linear)
        if is_random or self.medians is not None:
            return
        if linear is not None and linear.split_columns > 1:
            self.sums = SumSearch(self.row_sums, rules, self.partition, interrupt, linear)
        if linear is not None and linear.leaf_columns:
            self.formulas = FormulaSearch(self.row_sums, rules, self.partition, interrupt, linear)
        self.small = SmallNodeSearch(self.row_sums, self.columns, categories, self.partition)
        if bins is not None:
            self.histograms = Histograms(bins, self.row_sums)
            self.large = LargeNodeSearch(self.histograms, self.columns, categories, self.partition)

    cdef int begin(self, double min_weight_leaf) except -1:
        """Starts on another tree, once the rows are filled."""
        if self.rows.n_table_rows != self.columns.matrix.n_rows or (
            self.rows.is_whole != self.is_whole
            or self.rows.is_weighted != self.row_sums.stats.is_weighted
        ):
            raise ValueError("the search was made for other kinds of rows")
        self.rules.min_weight_leaf = min_weight_leaf
        if self.histograms is not None:
            self.histograms.is_used[:], self.histograms.returned = False, []
        return 0

    cdef int load(self, Node* node) except -1 nogil:
        """Makes the request, and the entries or the histogram that the node still lacks."""
        self.columns.load(node)
        self.request.min_value, self.request.max_value = node.min_value, node.max_value
        self.is_sorted = node.is_sorted
        return self.make_request(node) if self.oblique is None else 0

    cdef int make_request(self, Node* node) except -1 nogil:
        if not node.is_small:
            self.columns.list_varying()
            if self.counts_all and node.histogram == NO_HISTOGRAM:
                if self.columns.varying.n_columns:
                    self.count(node, self.columns.varying)
        elif not node.is_sorted and self.most_inherited:
            self.columns.list_varying()
            if self.columns.varying.n_columns <= self.most_inherited:
                self.columns.sort_all(node)
                self.is_sorted = True
        if self.medians is not None:
            self.columns.list_varying()
            self.medians.begin(node)
        if self.sampler is None:
            return 0
        if self.random is not None:
            self.random.begin(node)
        self.draw(node)
        if not (node.is_small or self.counts_all) and self.request.n_columns:
            self.sampler.sort(self.request)
            self.count(node, self.sampler.ascending)
        return 0

    cdef int draw(self, const Node* node) except -1 nogil:
        """Draws columns until the request has enough that vary in the node."""
        cdef Py_ssize_t order, n = 0
        cdef int32_t column
        self.request.n_columns = 0
        while self.sampler.top_up(node, self.request) and not self.is_sorted:
            if node.is_small and self.small is not None:
                self.columns.fetch(node, self.request, n)
                n = self.request.n_columns
                continue
            for order in range(n, self.request.n_columns):
                column = self.request.columns[n] = self.request.columns[order]
                if (
                    self.random.add_column(node, column, n) if self.random is not None
                    else self.medians.varies(node, column) if self.medians is not None
                    else self.sampler.varies(node, self.histograms, column)
                ):
                    n += 1
                else:
                    self.columns.mark_constant(column)
            self.request.n_columns = n
        self.sampler.reset()
        return 0

    cdef int find_split(self, Node* node) except -1 nogil:
        """Sets `split` to the best for the request, and the partition's sides to match."""
        self.split.row_below, self.split.n_terms = NO_ROW, 0
        if self.oblique is not None:
            if self.oblique.find_split(node, self.split):
                return 0
            self.make_request(node)
        self.categories.seed, self.categories.n_rows = node.seed, node.n_rows
        if not self.request.n_columns:
            self.split.gain = -1
        elif self.random is not None:
            self.random.find_split(node, self.split)
        elif node.is_small and self.tally is not None and self.tally.is_free_pair(node):
            self.tally.split_pair(node, self.split)
        elif node.is_small and self.tally is not None and (
            self.tally.is_faster(node) and self.tally.is_fine_enough(node) and self.tally.load(node)
        ):
            self.tally.find_split(node, self.split)
        else:
            if self.categories.tests_levels:
                self.prepare_level_test(node)
            if self.medians is not None:
                self.medians.find_split(node, self.split)
            elif node.is_small:
                self.small.find_split(node, self.split)
            else:
                self.large.find_split(node, self.split)
        if self.sums is not None and self.split.gain >= 0:
            self.sums.improve(node, self.request, self.split)
        if self.formulas is not None and self.split.gain >= 0:
            self.formulas.improve(node, self.request, self.split)
        return 0

    cdef void prepare_level_test(self, const Node* node) noexcept nogil:
        """Reads the rows only if a column of the request may have many sets of levels."""
        cdef Py_ssize_t order, n_levels
        for order in range(self.request.n_columns):
            n_levels = self.columns.matrix.columns[self.request.columns[order]].n_levels
            if not has_few_sets(min(n_levels + 1, node.n_rows), node.n_rows):  # 1 for missing
                self.categories.effective_rows = self.rows.effective_rows(node)
                return

    cdef int count(self, Node* node, SearchRequest columns) except -1 nogil:
        """Gives the node a histogram of its own rows, in its own units."""
        node.histogram = self.histograms.create(node, self.rows.criterion.scale_of(node), columns)
        self.histograms.count(node.histogram, columns, node.start, node.start + node.n_rows, 1)
        return 0

    cdef int hand_down(self, Node* node, Node* children, const bint* is_open) except -1 nogil:
        """After the rows have moved. Only an open child will be searched."""
        cdef int side
        if not (is_open[0] or is_open[1]):
            return 0
        if self.is_sorted:
            return self.columns.hand_down_sorted(&self.partition.goes_left[0], children, is_open)
        for side in range(2):
            if is_open[side]:
                self.columns.hand_down(&children[side])
        if node.histogram != NO_HISTOGRAM and self.counts_all:
            self.columns.list_varying()
            self.hand_down_histogram(node, children, is_open)
        return 0

    cdef int hand_down_histogram(
        self, Node* node, Node* children, const bint* is_open
    ) except -1 nogil:
        """Counts only the smaller child: the parent's histogram less that is the larger one's."""
        cdef int side = children[1].n_rows > children[0].n_rows
        cdef Node* larger = &children[side]
        cdef Node* smaller = &children[1 - side]
        cdef FixedPointScale scale = self.histograms.scales[node.histogram]
        cdef Py_ssize_t start = smaller.start, stop = start + smaller.n_rows
        if not is_open[side] or larger.is_small or not self.row_sums.is_fine_enough(&scale, larger):
            return 0
        if is_open[1 - side] and not smaller.is_small and (
            self.row_sums.is_fine_enough(&scale, smaller)
        ):
            smaller.histogram = self.histograms.create(smaller, scale, self.columns.varying)
            self.histograms.count(smaller.histogram, self.columns.varying, start, stop, 1)
            self.histograms.merge(node.histogram, self.histograms, smaller.histogram, -1)
        else:
            self.histograms.count(node.histogram, self.columns.varying, start, stop, -1)
        larger.histogram, node.histogram = node.histogram, NO_HISTOGRAM
        return 0

    cdef void free_histogram(self, Node* node) noexcept nogil:
        if node.histogram != NO_HISTOGRAM:
            self.histograms.is_used[node.histogram] = False

    cdef double value_of(self, const Node* node) noexcept nogil:
        """What a monotonic constraint orders."""
        return self.rows.value_of(node) if self.medians is None else self.medians.median_of(node)

    cdef void release(self, Node* node) noexcept nogil:
        """Frees what only the loaded node's own search needed."""
        self.free_histogram(node)
        self.columns.unload()
