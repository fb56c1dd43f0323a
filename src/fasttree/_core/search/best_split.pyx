"""Picks a node's split: scores the candidates that the searches enter, and breaks ties."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from fasttree._core.search.criteria cimport LANE_STRIDE, score

cdef double BOUND_MARGIN = 4  # in tie tolerances: far more than rounding can move a bound


cdef inline bint wins_tie(const Scored* a, const Scored* b) noexcept nogil:
    """The last column, then the highest threshold, then missing values on the right."""
    if a.cut.column != b.cut.column:
        return a.cut.column > b.cut.column
    if a.cut.variant != b.cut.variant:
        return a.cut.variant > b.cut.variant
    if a.position != b.position:
        return a.position > b.position
    return a.cut.missing_size <= b.cut.missing_size


@cython.final
cdef class Contest:
    """Candidates may come in any order, and more than once."""

    def __cinit__(self, Tally tally not None, int path):
        self.tally, self.path = tally, path
        self.tie = tally.sample.split_tie
        self.lanes.criterion = tally.sample.criterion
        self.lanes.totals = tally.totals
        self.lane_memory, self.finalist_memory, self.doubt_memory = Scratch(), Scratch(), Scratch()

    cdef int begin(self) except -1 nogil:
        """Starts on the node that the tally has loaded and totalled."""
        cdef size_t n_bytes = self.tally.n_planes * LANE_STRIDE * sizeof(amount_t)
        cdef amount_t mass = 0
        cdef Py_ssize_t plane
        if n_bytes >= self.lane_memory.n_bytes:
            self.lanes.left = <amount_t*>self.lane_memory.reserve(n_bytes)
            memset(self.lanes.left, 0, self.lane_memory.n_bytes)
        for plane in range(self.tally.n_masses):
            mass += self.tally.totals[plane]
        self.lanes.n, self.lanes.wants_bounds = 0, False
        self.lanes.n_masses, self.lanes.mass_unit = self.tally.n_masses, 1.0 / mass
        self.lanes.impurity = self.tally.node.impurity
        if self.tally.sample.is_regression:
            self.lanes.sum_unit = self.tally.sum_unit()
            self.lanes.squares_unit = self.tally.squares_unit()
        self.least_share = (
            self.tally.sample.min_leaf_weight / self.tally.node.weight
            - self.tally.sample.weight_tie
        )
        self.perfect = 1 if self.tally.sample.is_regression else self.tally.node.impurity
        self.best, self.n_finalists, self.n_doubts = -1, 0, 0
        return 0

    cdef Py_ssize_t claim(self, int n) except -1 nogil:
        """The first of `n` neighbouring lanes, whose sums and cuts the caller fills in."""
        if self.lanes.n + n > LANES:
            self.judge()
        self.lanes.n += n
        return self.lanes.n - n

    cdef int enter(self, const amount_t* left, Cut cut) except -1 nogil:
        cdef Py_ssize_t plane, lane = self.claim(1)
        cdef amount_t* sums = self.lanes.left + lane
        for plane in range(self.tally.n_planes):
            sums[plane * LANE_STRIDE] = left[plane]
        self.cuts[lane] = cut
        return 0

    cdef int judge(self) except -1 nogil:
        """Scores the lanes entered so far, and keeps the finalists and the doubts."""
        cdef Py_ssize_t j, n = self.lanes.n, size_plane = self.tally.n_planes - 1
        cdef const amount_t* sizes = self.lanes.left + size_plane * LANE_STRIDE
        cdef double* gains = self.lanes.gains
        cdef const Cut* cuts = self.cuts
        cdef double best = self.best, floor
        if n == 0:
            return 0
        score(&self.lanes, self.path)
        for j in range(n):
            if gains[j] > best and self.is_allowed(j, j):
                best = gains[j]
        self.best, floor = best, best - self.tie
        for j in range(n):
            if gains[j] >= floor and self.is_allowed(j, j):
                self.admit(Scored(cuts[j], gains[j], sizes[j] - cuts[j].missing_size))

        if self.lanes.wants_bounds:
            floor = self.floor()
            self.doubts = <Scored*>self.doubt_memory.reserve((self.n_doubts + n) * sizeof(Scored))
            for j in range(n - 1):
                if (self.lanes.bounds[j] >= floor) & (cuts[j].span > 0):
                    if sizes[j + 1] > sizes[j] + 1 and self.is_allowed(j, j + 1):
                        self.doubts[self.n_doubts] = Scored(cuts[j], self.lanes.bounds[j], 0)
                        self.n_doubts += 1
        self.lanes.n, self.lanes.wants_bounds = 0, False
        return 0

    cdef bint is_allowed(self, Py_ssize_t lowest, Py_ssize_t highest) noexcept nogil:
        """Whether the limits on leaves may let a split through, from one lane up to another."""
        cdef Py_ssize_t plane = self.tally.n_planes - 1, fewest = self.tally.sample.min_leaf
        cdef const amount_t* sums = self.lanes.left + plane * LANE_STRIDE
        cdef amount_t left = 0, right = 0
        if sums[highest] < fewest or self.tally.totals[plane] - sums[lowest] < fewest:
            return False
        if sums[highest] == self.cuts[highest].missing_size:
            return False  # missing values alone go right
        if self.least_share <= 0:
            return True
        for plane in range(self.tally.n_masses):
            sums = self.lanes.left + plane * LANE_STRIDE
            left += sums[highest]
            right += self.tally.totals[plane] - sums[lowest]
        return min(left, right) * self.lanes.mass_unit >= self.least_share

    cdef int admit(self, Scored entrant) except -1 nogil:
        """Keeps each split that could still win: a better one may yet end a rival's tie."""
        cdef Py_ssize_t i, n_kept = 0
        cdef Scored* rival
        for i in range(self.n_finalists):
            if self.finalists[i].gain >= entrant.gain and wins_tie(&self.finalists[i], &entrant):
                return 0
        self.finalists = <Scored*>self.finalist_memory.reserve(
            (self.n_finalists + 1) * sizeof(Scored)
        )
        for i in range(self.n_finalists):
            rival = &self.finalists[i]
            if rival.gain >= self.best - self.tie and (
                rival.gain > entrant.gain or wins_tie(rival, &entrant)
            ):
                self.finalists[n_kept] = rival[0]
                n_kept += 1
        self.finalists[n_kept] = entrant
        self.n_finalists = n_kept + 1
        return 0

    cdef bint is_won_by_perfect_split(self, int32_t column) noexcept nogil:
        """Whether a column after this one reaches the gain that no split can pass."""
        cdef Py_ssize_t i
        for i in range(self.n_finalists):
            if self.finalists[i].cut.column > column:
                if self.finalists[i].gain >= self.perfect - self.tie / 64:
                    return True
        return False

    cdef double floor(self) noexcept nogil:
        """What a bound must reach for its splits to be worth a look."""
        return self.best - self.tie * (1 + BOUND_MARGIN) if self.best > -1 else -INFINITY

    cdef const Scored* winner(self) noexcept nogil:
        """After `judge`: writes the best split's outline to the node. NULL if there is none."""
        cdef const Scored* winner = NULL
        cdef Py_ssize_t i
        for i in range(self.n_finalists):
            if self.finalists[i].gain >= self.best - self.tie:
                if winner == NULL or wins_tie(&self.finalists[i], winner):
                    winner = &self.finalists[i]
        if winner != NULL:
            self.tally.node.column = winner.cut.column
            self.tally.node.gain = winner.gain if winner.gain > self.tie else 0
            self.tally.node.missing_left = winner.cut.missing_size > 0
        return winner
