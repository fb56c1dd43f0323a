"""The exact best split of a large node: groups of bins, bins, slices, then the rows in doubt."""

cimport cython
from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcpy, memset

from fasttree._core.search.criteria cimport LANE_STRIDE, LANES
from fasttree._core.data.edges cimport Edges
from fasttree._core.rows.histogram cimport GROUP, STEP_STRIDE
from fasttree._core.rows.slices cimport Slice
from fasttree._core.common.types cimport MAX_BINS, MISSING_RANK, row_t


@cython.final
cdef class BinSearch:
    def __cinit__(
        self, Counter counter not None, LevelSearch levels not None, InterruptCheck interrupt not None
    ):
        self.counter, self.bins, self.tally = counter, counter.bins, counter.tally
        self.levels, self.contest, self.sorter = levels, levels.contest, levels.sorter
        self.slices = Slices(self.bins, self.tally, self.sorter)
        self.interrupt, self.sum_memory = interrupt, Scratch()

    cdef int search(self, Node* node) except -1 nogil:
        """Also drops the columns that have become constant from the node's histogram."""
        cdef Histogram* histogram = <Histogram*>node.histogram
        cdef Py_ssize_t j, n_varying = 0
        cdef int32_t column = histogram.columns[0]
        cdef const Scored* winner
        self.histogram = histogram
        self.tally.load(node, histogram.basis)
        self.counter.keep_loaded_classes(histogram)
        self.steps = <amount_t*>self.sum_memory.reserve(
            self.tally.n_planes * (STEP_STRIDE + 3) * sizeof(amount_t)
        )
        self.left = self.steps + self.tally.n_planes * STEP_STRIDE
        self.missing = self.left + self.tally.n_planes
        self.prefix, self.prefix_column = self.missing + self.tally.n_planes, -1
        self.sum_bins(column, 0, self.bins.edges[column].n_bins + 1, self.tally.totals)

        self.contest.begin()
        for j in range(histogram.n_columns):
            histogram.columns[n_varying] = histogram.columns[j]
            n_varying += self.enter_column(histogram.columns[j])
        histogram.n_columns = n_varying
        self.contest.judge()
        self.open_doubtful_groups()
        self.refine_doubtful_bins()

        winner = self.contest.winner()
        if winner == NULL:
            return 0
        if self.bins.table.columns[node.column].n_levels:
            self.load_levels(node.column)
            return self.levels.record(&winner.cut)
        self.record(&winner.cut)
        return 0

    cdef amount_t sum_bins(
        self, int32_t column, int first, int stop, amount_t* sums
    ) noexcept nogil:
        """Returns their size."""
        cdef Py_ssize_t plane
        self.counter.read(self.histogram, column, first, stop, 0, self.steps)
        for plane in range(self.tally.n_planes):
            sums[plane] = self.steps[plane * STEP_STRIDE]
        return sums[self.tally.n_planes - 1]

    cdef void sum_left(self, const Cut* cut) noexcept nogil:
        """Sets `left` to what lies left of a cut at a bin's edge. Quickest from left to right."""
        cdef int missing_bin = self.bins.edges[cut.column].n_bins
        cdef Py_ssize_t plane, n_bytes = self.tally.n_planes * sizeof(amount_t)
        if cut.column != self.prefix_column or cut.next_bin < self.prefix_stop:
            self.prefix_column, self.prefix_stop = cut.column, 0
            memset(self.prefix, 0, n_bytes)
        if cut.next_bin > self.prefix_stop:
            self.sum_bins(cut.column, self.prefix_stop, cut.next_bin, self.left)
            self.prefix_stop = cut.next_bin
            for plane in range(self.tally.n_planes):
                self.prefix[plane] += self.left[plane]
        memcpy(self.left, self.prefix, n_bytes)
        if cut.missing_size:
            self.sum_bins(cut.column, missing_bin, missing_bin + 1, self.missing)
            for plane in range(self.tally.n_planes):
                self.left[plane] += self.missing[plane]

    cdef bint enter_column(self, int32_t column) except -1 nogil:
        """Returns whether the column may still vary."""
        if self.bins.table.columns[column].n_levels:
            self.load_levels(column)
            self.levels.enter(column)
            return self.levels.n_levels > 1
        cdef int n_bins = self.bins.edges[column].n_bins
        cdef int step = GROUP if n_bins > 2 * GROUP else 1
        cdef amount_t missing_size = self.sum_bins(column, n_bins, n_bins + 1, self.missing)
        if missing_size:
            self.enter_bins(Cut(column, 0, missing_size, -1, 0, 0), n_bins, step, True)
        return self.enter_bins(Cut(column, 0, 0, -1, 0, 0), n_bins, step, missing_size > 0)

    cdef bint enter_bins(self, Cut first, int stop, int step, bint has_missing) except -1 nogil:
        """Enters the edges from `first` to `stop`; false if the bins between prove no cut useful.

        Empty steps get no lane: with sizes 0 4 0 3 the lanes hold 0, 4 and 7.
        """
        cdef const uint8_t* is_mixed = self.bins.edges[first.column].is_mixed
        cdef const amount_t* sizes = self.steps + (self.tally.n_planes - 1) * STEP_STRIDE
        cdef int16_t held[LANES]
        cdef Py_ssize_t i, plane, lane, n = 0
        cdef int start = first.next_bin
        self.sum_left(&first)
        for i in range(
            self.counter.read(self.histogram, first.column, start, stop, step, self.steps)
        ):
            held[n] = i
            n += sizes[i] > 0
        if n == 0:
            return False
        if n == 1 and not has_missing:
            if step == GROUP:
                first.next_bin += held[0] * GROUP
                return self.enter_bins(first, min(first.next_bin + GROUP, stop), 1, False)
            if not is_mixed[start + held[0]]:
                return False

        cdef amount_t total
        cdef amount_t* lanes
        cdef const amount_t* steps
        lane = self.contest.claim(n + 1)
        for plane in range(self.tally.n_planes):
            lanes = self.contest.lanes.left + plane * LANE_STRIDE + lane
            steps, total = self.steps + plane * STEP_STRIDE, self.left[plane]
            lanes[0] = total
            for i in range(n):
                total += steps[held[i]]
                lanes[i + 1] = total
        cdef Cut* cuts = &self.contest.cuts[lane]
        cdef int spans = 0
        for i in range(n):
            cuts[i] = first
            cuts[i].next_bin = start + held[i] * step
            cuts[i].span = GROUP if step == GROUP else is_mixed[start + held[i]]
            spans |= cuts[i].span
        cuts[n] = first
        cuts[n].next_bin, cuts[n].span = stop, 0
        self.contest.lanes.wants_bounds |= spans != 0
        return True

    cdef int open_doubtful_groups(self) except -1 nogil:
        cdef Py_ssize_t i = 0, n = self.contest.n_doubts
        cdef Scored doubt
        cdef const Scored* following
        cdef int stop
        while i < n:
            doubt = self.contest.doubts[i]  # a copy: new doubts may move the list
            i += 1
            if doubt.cut.span == 1 or doubt.gain < self.contest.floor():
                continue
            stop = doubt.cut.next_bin + GROUP
            while i < n and stop - doubt.cut.next_bin < LANES // 2 - GROUP:
                following = &self.contest.doubts[i]
                if (
                    following.cut.column != doubt.cut.column or following.cut.next_bin != stop
                    or following.cut.missing_size != doubt.cut.missing_size
                    or following.gain < self.contest.floor()
                ):
                    break
                i, stop = i + 1, stop + GROUP
            stop = min(stop, self.bins.edges[doubt.cut.column].n_bins)
            self.enter_bins(doubt.cut, stop, 1, False)
        return self.contest.judge()

    cdef int refine_doubtful_bins(self) except -1 nogil:
        """The most promising column goes first, and often settles the others."""
        cdef Scored* doubts = self.contest.doubts
        cdef double floor = self.contest.floor()
        cdef Py_ssize_t i, n = 0, top = 0
        for i in range(self.contest.n_doubts):
            if doubts[i].cut.span == 1 and doubts[i].gain >= floor:
                doubts[n] = doubts[i]
                if doubts[n].gain > doubts[top].gain:
                    top = n
                n += 1
        self.contest.n_doubts = n
        if n == 0:
            return 0
        while top and doubts[top - 1].cut.column == doubts[top].cut.column:
            top -= 1
        cdef Py_ssize_t after_top = self.refine_column(top)
        i = 0
        while i < n:
            i = after_top if i == top else self.refine_column(i)
        return 0

    cdef Py_ssize_t refine_column(self, Py_ssize_t first) except -1 nogil:
        """Enters the cuts that could win in one column's doubtful bins. Returns where these end."""
        cdef Scored* doubts = self.contest.doubts
        cdef int32_t column = doubts[first].cut.column
        cdef double floor = self.contest.floor()
        cdef uint8_t is_wanted[MAX_BINS]
        cdef Py_ssize_t i, stop = first, n_doubts = self.contest.n_doubts
        cdef bint is_needed = False
        memset(is_wanted, 0, MAX_BINS)
        while stop < n_doubts and doubts[stop].cut.column == column:
            if doubts[stop].gain >= floor:
                is_wanted[doubts[stop].cut.next_bin] = is_needed = True
            stop += 1
        if not is_needed:
            return stop

        self.interrupt.count(self.tally.node.n_rows)
        self.slices.load(column, is_wanted)
        if self.slices.per_bin == 1:
            for i in range(first, stop):
                doubts[i].cut.span = self.slices.first_of_bin[doubts[i].cut.next_bin] + 1
            self.enter_rows(first, stop)
            return stop
        for i in range(first, stop):
            if self.contest.doubts[i].gain >= floor:  # new doubts may move the list
                self.enter_slices(self.contest.doubts[i].cut)
        self.contest.judge()
        self.enter_rows(n_doubts, self.contest.n_doubts)
        self.contest.n_doubts = n_doubts
        return stop

    cdef int enter_slices(self, Cut cut) except -1 nogil:
        """Enters the edges of the slices of the bin that follows this cut."""
        cdef Py_ssize_t first = self.slices.first_of_bin[cut.next_bin]
        cdef Py_ssize_t i, plane, n = 0, n_planes = self.tally.n_planes
        cdef const Slice* slices = self.slices.slices
        for i in range(first, first + self.slices.per_bin):
            n += slices[i].n_rows > 0
        cdef Py_ssize_t lane = self.contest.claim(n + 1)
        cdef amount_t* lanes = self.contest.lanes.left
        self.sum_left(&cut)
        for plane in range(n_planes):
            lanes[plane * LANE_STRIDE + lane] = self.left[plane]
        for i in range(first, first + self.slices.per_bin):
            if slices[i].n_rows:
                cut.span = i + 1 if slices[i].lowest < slices[i].highest else 0
                self.contest.cuts[lane], cut.last = cut, slices[i].top
                lane += 1
                for plane in range(n_planes):
                    lanes[plane * LANE_STRIDE + lane] = (
                        self.left[plane] + self.slices.sums[i * n_planes + plane]
                    )
        cut.next_bin, cut.last, cut.span = cut.next_bin + 1, -1, 0
        self.contest.cuts[lane] = cut
        self.contest.lanes.wants_bounds = True
        return 0

    cdef int enter_rows(self, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        """Enters every cut inside the slices of this range of doubts."""
        cdef const Scored* doubts = self.contest.doubts
        cdef const Slice* slices = self.slices.slices
        cdef double floor = self.contest.floor()
        cdef Py_ssize_t i, k, added, number, plane, n_planes = self.tally.n_planes
        cdef Cut cut
        for k in range(first, stop):
            if doubts[k].gain >= floor:
                self.slices.is_wanted[doubts[k].cut.span - 1] = True
        self.slices.sort_wanted()
        cdef const double* values = self.sorter.values
        cdef const row_t* places = self.sorter.items
        for k in range(first, stop):
            if doubts[k].gain < floor:
                continue
            cut, number = doubts[k].cut, doubts[k].cut.span - 1
            cut.span, added = 0, slices[number].start
            self.interrupt.count(slices[number].n_rows * n_planes)
            self.sum_left(&cut)
            if number > self.slices.first_of_bin[cut.next_bin]:
                for plane in range(n_planes):
                    self.left[plane] += self.slices.sums[(number - 1) * n_planes + plane]
            for i in range(added, added + slices[number].n_rows - 1):
                if values[i] != values[i + 1]:
                    self.tally.add_rows(self.left, places + added, i + 1 - added)
                    added, cut.last = i + 1, places[i]
                    self.contest.enter(self.left, cut)
        return self.contest.judge()

    cdef int load_levels(self, int32_t column) except -1 nogil:
        cdef Py_ssize_t n = self.tally.node.n_rows
        if not self.bins.has_too_many_levels(column) and self.load_binned_levels(column):
            return 0
        self.interrupt.count(n)
        self.sorter.sort_cells(
            self.bins.table, column, self.tally.sample.rows + self.tally.node.start, n
        )
        self.levels.n_levels = 0
        return self.levels.add_sorted_levels(self.sorter.values, self.sorter.items, n)

    cdef bint load_binned_levels(self, int32_t column) except -1 nogil:
        """False if a level is too light to be ordered by its sums."""
        cdef int code, missing_bin = self.bins.edges[column].n_bins
        cdef Py_ssize_t plane, n_planes = self.tally.n_planes
        cdef amount_t* sums
        self.levels.n_levels = 0
        self.counter.read(self.histogram, column, 0, missing_bin + 1, 1, self.steps)
        for code in range(missing_bin + 1):
            if self.steps[(n_planes - 1) * STEP_STRIDE + code]:
                sums = self.levels.add_level(MISSING_RANK if code == missing_bin else code)
                for plane in range(n_planes):
                    sums[plane] = self.steps[plane * STEP_STRIDE + code]
                if self.levels.is_light(self.levels.n_levels - 1):
                    return False
        return True

    cdef void record(self, const Cut* cut) noexcept nogil:
        """Names the bins on each side of the cut. Partitioning finds their exact values."""
        cdef Node* node = self.tally.node
        cdef const Edges* edges = &self.bins.edges[cut.column]
        cdef const amount_t* sizes = self.steps + (self.tally.n_planes - 1) * STEP_STRIDE
        self.counter.read(self.histogram, cut.column, 0, edges.n_bins + 1, 1, self.steps)
        node.saw_missing = sizes[edges.n_bins] > 0
        node.last_left = node.first_right = cut.next_bin
        if cut.last >= 0:
            self.bins.table.gather(
                cut.column, self.tally.sample.rows + node.start + cut.last, 1, &node.below
            )
            return
        node.last_left -= 1
        while not sizes[node.last_left]:
            node.last_left -= 1
        while not sizes[node.first_right]:
            node.first_right += 1
