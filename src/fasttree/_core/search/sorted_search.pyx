"""The exact best split of a small node: screens every cut, and scores the few that could win."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, uint32_t
from libc.string cimport memcpy, memset

from fasttree._core.search.best_split cimport Cut, Scored
from fasttree._core.rows.sorted_columns cimport list_of, place_of, rank_of
from fasttree._core.search.screen cimport (
    GAIN_STEPS, SCREEN_BLOCK, SCREEN_BYTES, WHOLE, WINDOW, add_pair, begin_screen, lay_out_screen,
    pack, shortlist, steps_of,
)
from fasttree._core.search.node_stats cimport basis_of
from fasttree._core.common.types cimport MISSING_RANK, PLACE_MASK, Moments

cdef enum:
    SPLITS_AT_ONCE = 8192
    RUNS_AT_ONCE = 128


@cython.final
cdef class ListSearch:
    def __cinit__(self, FeatureMatrix table not None, LevelSearch levels not None, InterruptCheck interrupt not None):
        self.table, self.levels, self.sample = table, levels, levels.tally.sample
        self.tally, self.contest, self.memory = levels.tally, levels.contest, Scratch()
        self.interrupt = interrupt

    cdef int search(self, Node* node) except -1 nogil:
        cdef const Lists* lists = <Lists*>node.lists
        cdef const entry_t* entries
        cdef const Scored* winner
        cdef Py_ssize_t j, n_present, n = node.n_rows
        self.lists = lists
        if n == 2 and self.split_pair(node):
            return 0
        self.tally.load(node, basis_of(node))
        self.tally.total_rows()
        self.contest.begin()
        self.make_room()
        begin_screen(&self.screen, self.tally, n)

        # From the last column, which wins ties, so that a perfect split ends the search.
        self.n_runs = self.screen.n = 0
        self.weigh_rows(0)
        for j in range(lists.n_columns - 1, -1, -1):
            entries = lists.entries + j * n
            if self.table.columns[lists.columns[j]].n_levels:
                self.load_levels(entries)
                self.levels.enter(lists.columns[j])
                if self.contest.is_won_by_perfect_split(lists.columns[j] - 1):
                    break
                continue
            n_present = n
            while rank_of(entries[n_present - 1]) == MISSING_RANK:
                n_present -= 1
            self.add_run(j, n_present, False)
            if n_present < n:
                self.add_run(j, n_present, True)
            if self.screen.n >= SPLITS_AT_ONCE or self.n_runs >= RUNS_AT_ONCE:
                self.interrupt.count(self.screen.n * self.tally.n_masses)
                if self.settle_runs():
                    break
                if self.tally.n_masses > 2:
                    self.weigh_rows(0)
        self.settle_runs()
        self.contest.judge()

        winner = self.contest.winner()
        if winner == NULL:
            return 0
        if self.table.columns[node.column].n_levels:
            self.load_levels(list_of(lists, node.column))
            return self.levels.record(&winner.cut)
        self.record(node, winner.cut.last)
        return 0

    cdef bint split_pair(self, Node* node) noexcept nogil:
        """Any split of two rows is perfect, so the last column wins. False if it is not so easy."""
        if not self.lists.n_columns or self.sample.min_leaf > 1 or self.sample.weights:
            return False
        node.column = self.lists.columns[self.lists.n_columns - 1]
        if self.table.columns[node.column].n_levels or self.sample.min_leaf_weight > 1:
            return False
        node.gain = 1 if self.sample.is_regression else node.impurity
        self.record(node, 0)
        return True

    cdef int make_room(self) except -1 nogil:
        cdef Py_ssize_t n_rows = self.lists.n_rows, n_planes = self.tally.n_planes
        cdef Py_ssize_t n = min(SPLITS_AT_ONCE, 2 * n_rows * self.lists.n_columns) + 2 * (
            n_rows + SCREEN_BLOCK
        )
        self.runs = <Run*>self.memory.reserve(
            (RUNS_AT_ONCE + 1) * sizeof(Run) + n_planes * 8 + n_rows * 20
            + n * (SCREEN_BYTES + sizeof(uint16_t))
        )
        self.left = <amount_t*>(self.runs + RUNS_AT_ONCE + 1)
        self.amounts = self.left + n_planes
        self.codes = <double*>(self.amounts + n_rows)
        self.pairs = <int64_t*>(self.codes + n_rows)
        lay_out_screen(&self.screen, self.pairs, n)
        self.places = <row_t*>(<char*>self.pairs + n * SCREEN_BYTES)
        self.lasts = <uint16_t*>(self.places + n_rows)
        return 0

    cdef void weigh_rows(self, Py_ssize_t plane) noexcept nogil:
        """Sets each row's pair: its mass in this plane and the next, or its mass and its sum."""
        cdef const Node* node = self.tally.node
        cdef const double* weights = self.sample.weights
        cdef const double* targets = self.sample.targets
        cdef int64_t* amounts = self.amounts
        cdef Moments moments = node.moments
        cdef double mass = WHOLE / node.weight, inverse = 1 / moments.deviation
        cdef int64_t total = 0
        cdef Py_ssize_t i, first = node.start, start = 0, middle = 0, stop = node.n_rows
        if not targets:
            start = self.tally.class_ends[plane - 1] - first if plane else 0
            middle = self.tally.class_ends[plane] - first
            stop = self.tally.class_ends[min(plane + 1, self.tally.n_masses - 1)] - first
            if self.tally.n_masses > 2:
                memset(amounts, 0, node.n_rows * sizeof(int64_t))
        for i in range(start, stop):
            if weights:
                mass = weights[first + i] / node.weight * WHOLE
            if targets:
                amounts[i] = pack(<int32_t>mass, <int32_t>(
                    mass * inverse * (targets[first + i] * moments.scale - moments.mean)
                ))
            else:
                amounts[i] = pack(<int32_t>mass, 0) if i < middle else pack(0, <int32_t>mass)
            total += amounts[i]
        self.screen.totals[0], self.screen.totals[1] = <uint32_t>total, total >> 32

    cdef void add_run(self, Py_ssize_t j, Py_ssize_t n_present, bint missing_left) noexcept nogil:
        cdef Py_ssize_t n = self.lists.n_rows, least = self.sample.min_leaf
        cdef Py_ssize_t moved = n - n_present if missing_left else 0
        cdef Run* run = &self.runs[self.n_runs]
        run.entries, run.column = self.lists.entries + j * n, self.lists.columns[j]
        run.n_missing_left = moved
        run.first, run.stop = max(least - 1 - moved, 0), min(n_present, n - moved - least)
        if run.first < run.stop:
            run.end = self.screen.n = self.scan(run, self.screen.n)
            self.n_runs += 1

    cdef Py_ssize_t scan(self, const Run* run, Py_ssize_t n) noexcept nogil:
        """Appends the run's splits to the `n` in the screen, and returns their new number."""
        cdef const entry_t* entries = run.entries
        cdef const int64_t* amounts = self.amounts
        cdef int64_t* pairs = self.pairs
        cdef uint16_t* lasts = self.lasts
        cdef Py_ssize_t i, before, n_rows = self.lists.n_rows
        cdef entry_t entry = entries[run.first], following
        cdef int64_t left = 0
        for i in range(n_rows - run.n_missing_left, n_rows):
            left += amounts[place_of(entries[i])]
        if run.n_missing_left and self.sample.min_leaf == 1:
            # The run before has the same cuts, and then the missing values alone.
            before = n - ((run - 2).end if run - self.runs > 1 else 0)
            for i in range(n, n + before - 1):
                pairs[i] = pairs[i - before] + left
            memcpy(lasts + n, lasts + n - before, (before - 1) * sizeof(uint16_t))
            return n + before - 1
        for i in range(run.first):
            left += amounts[place_of(entries[i])]
        for i in range(run.first, run.stop):
            following = entries[i + 1]
            left += amounts[place_of(entry)]
            pairs[n], lasts[n] = left, i
            n += (entry ^ following) > PLACE_MASK
            entry = following
        return n

    cdef bint settle_runs(self) except -1 nogil:
        """Enters the runs' splits that could win, and says whether one is perfect."""
        cdef Py_ssize_t plane, i, n
        cdef int32_t near_top, floor
        cdef bint is_perfect = False
        if self.screen.n:
            for plane in range(0, self.tally.n_masses, 2):
                if plane:
                    self.weigh_rows(plane)
                    n = 0
                    for i in range(self.n_runs):
                        n = self.scan(&self.runs[i], n)
                memset(self.pairs + self.screen.n, 0, SCREEN_BLOCK * sizeof(int64_t))
                add_pair(&self.screen, plane, self.contest.path)
            floor = steps_of(self.contest.floor())
            near_top = max(self.screen.top - WINDOW, floor)
            is_perfect = self.enter_shortlist(near_top, INT32_MAX)
            floor = steps_of(self.contest.floor())
            if floor < near_top:
                is_perfect = self.enter_shortlist(floor, near_top)
        self.n_runs = self.screen.n = 0
        return is_perfect

    cdef bint enter_shortlist(self, int32_t lowest, int32_t highest) except -1 nogil:
        """Stops at a column with a perfect split, and says so."""
        if self.screen.top < lowest:
            return False
        self.screen.lowest, self.screen.highest = lowest, highest
        shortlist(&self.screen, self.contest.path)
        cdef const int32_t* listed = self.screen.shortlist
        cdef const Run* run = self.runs
        cdef Py_ssize_t k = 0, added, last, n_rows = self.lists.n_rows
        cdef int32_t column = -1
        cdef Cut cut
        while k < self.screen.n_listed:
            while listed[k] >= run.end:
                run += 1
            if column > run.column and self.screen.top > self.contest.perfect * GAIN_STEPS:
                self.contest.judge()
                if self.contest.is_won_by_perfect_split(run.column):
                    return True
            column, added = run.column, 0
            memset(self.left, 0, self.tally.n_planes * sizeof(amount_t))
            self.add_entries(run.entries + n_rows - run.n_missing_left, run.n_missing_left)
            cut = Cut(column, 0, self.left[self.tally.n_planes - 1], 0, 0, 0)
            if 2 * self.lasts[listed[k]] > n_rows:
                added = self.lasts[listed[k]] + 1
                self.leave_out_entries(run.entries + added, n_rows - run.n_missing_left - added)
            while k < self.screen.n_listed and listed[k] < run.end:
                cut.last = last = self.lasts[listed[k]]
                self.add_entries(run.entries + added, last + 1 - added)
                self.contest.enter(self.left, cut)
                k, added = k + 1, last + 1
        self.contest.judge()
        return self.contest.is_won_by_perfect_split(self.runs[self.n_runs - 1].column - 1)

    cdef void add_entries(self, const entry_t* entries, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(n):
            self.places[i] = place_of(entries[i])
        self.tally.add_rows(self.left, self.places, n)

    cdef void leave_out_entries(self, const entry_t* entries, Py_ssize_t n) noexcept nogil:
        """Sets `left` to all other rows, which is sooner where these are the fewer."""
        cdef Py_ssize_t plane
        memset(self.left, 0, self.tally.n_planes * sizeof(amount_t))
        self.add_entries(entries, n)
        for plane in range(self.tally.n_planes):
            self.left[plane] = self.tally.totals[plane] - self.left[plane]

    cdef int load_levels(self, const entry_t* entries) except -1 nogil:
        cdef Py_ssize_t i, n = self.lists.n_rows
        for i in range(n):
            self.codes[i] = NAN if rank_of(entries[i]) == MISSING_RANK else rank_of(entries[i])
            self.places[i] = place_of(entries[i])
        self.levels.n_levels = 0
        return self.levels.add_sorted_levels(self.codes, self.places, n)

    cdef void record(self, Node* node, Py_ssize_t last) noexcept nogil:
        """The cut follows this entry of the node's column."""
        cdef const entry_t* entries = list_of(self.lists, node.column)
        cdef const row_t* rows = self.sample.rows + node.start
        cdef int side
        for side in range(2):
            node.neighbours[side] = rows[place_of(entries[last + side])]
        node.last_left = rank_of(entries[last])
        node.saw_missing = rank_of(entries[node.n_rows - 1]) == MISSING_RANK
