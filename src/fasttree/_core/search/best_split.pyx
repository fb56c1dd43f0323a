"""Picks a node's split: scores the candidates that the searches add, and breaks ties."""

cimport cython
from libc.math cimport INFINITY, fabs

from fasttree._core.common.buffers cimport dtype_of, enlarged, new_array
from fasttree._core.search.node_stats cimport SUM, WEIGHT

cdef double BOUND_MARGIN = 4  # in tie tolerances: far more than rounding can move a bound

cdef Scored probe
cdef object SCORED = dtype_of(<Scored[:1]>&probe)


cdef inline bint wins_tie(const Scored* a, const Scored* b) noexcept nogil:
    """The request's last column, then the highest threshold, then missing values on the right."""
    if a.candidate.order != b.candidate.order:
        return a.candidate.order > b.candidate.order
    if a.candidate.variant != b.candidate.variant:
        return a.candidate.variant > b.candidate.variant
    if a.size != b.size:
        return a.size > b.size
    return a.candidate.missing_size <= b.candidate.missing_size


@cython.final
cdef class BestSplit:
    """Call `begin`, `add` candidates in any order and as often as suits, and `decide`."""

    def __cinit__(
        self, NodeStats stats not None, Criterion criterion not None, SplitRules rules not None,
        SearchRequest request not None, int simd_level,
    ):
        if criterion.is_regression != stats.is_regression:
            raise ValueError("the criterion does not suit the target")
        self.stats, self.criterion, self.rules, self.request = stats, criterion, rules, request
        self.lanes, self.tie = Lanes(stats, simd_level), criterion.tie
        self.finalists = new_array(8, SCORED)

    cdef int begin(self) except -1 nogil:
        """Starts on the node that `stats` describes."""
        self.lanes.reserve()
        self.lanes.n, self.lanes.wants_bounds = 0, False
        self.min_share = -1
        if self.rules.min_weight_leaf > 0:
            self.min_share = self.rules.min_weight_leaf / self.stats.weight - self.rules.weight_tie
        self.max_gain = self.criterion.max_gain(self.stats.impurity)
        self.best_gain, self.n_finalists = -1, 0
        return 0

    cdef int add(self, const sum_t* left, Candidate candidate) except -1 nogil:
        """`left` holds the statistics of the rows that the candidate sends left."""
        if self.lanes.n == LANES:
            self.score()
        cdef Py_ssize_t stat, lane = self.lanes.n
        for stat in range(self.stats.n_stats):
            self.lanes.left[stat, lane] = left[stat]
        self.candidates[lane] = candidate
        self.lanes.n += 1
        return 0

    cdef int score(self) except -1 nogil:
        """Scores the lanes, keeps the finalists, and frees the lanes."""
        cdef Py_ssize_t j, n = self.lanes.n, size = self.stats.n_stats - 1
        cdef double best = self.best_gain
        if n == 0:
            return 0
        self.criterion.score(self.lanes)
        for j in range(n):
            if self.lanes.gains[j] > best and self.is_allowed(j):
                best = self.lanes.gains[j]
        self.best_gain = best
        best = max(best - self.tie, -0.5)
        for j in range(n):
            if self.lanes.gains[j] >= best and self.is_allowed(j):
                self.admit(Scored(
                    self.candidates[j], self.lanes.gains[j],
                    self.lanes.left[size, j] - self.candidates[j].missing_size,
                ))
        self.lanes.n, self.lanes.wants_bounds = 0, False
        return 0

    cdef bint has_room(self, Py_ssize_t lowest, Py_ssize_t highest) noexcept nogil:
        """Whether the limits on leaves may let a split through, from one lane up to another."""
        cdef Py_ssize_t stat, size = self.stats.n_stats - 1
        cdef sum_t left = self.lanes.left[size, highest]
        cdef sum_t right = self.stats.totals[size] - self.lanes.left[size, lowest]
        if min(left, right) < self.rules.min_samples_leaf:
            return False
        if left == self.candidates[highest].missing_size:
            return False  # missing values alone go right
        if self.min_share <= 0:
            return True
        left = right = 0
        for stat in range(self.stats.n_weights):
            left += self.lanes.left[stat, highest]
            right += self.stats.totals[stat] - self.lanes.left[stat, lowest]
        return min(left, right) * self.stats.weight_unit >= self.min_share

    cdef bint is_allowed(self, Py_ssize_t lane) noexcept nogil:
        return self.has_room(lane, lane) and (
            not self.rules.is_monotonic or self.is_monotonic(lane)
        )

    cdef bint is_monotonic(self, Py_ssize_t lane) noexcept nogil:
        """Whether the children's values are in the column's order, and within the node's limits."""
        cdef int direction = self.rules.monotonic_cst[
            self.request.columns[self.candidates[lane].order]
        ]
        cdef double values[2]
        cdef double tie = self.rules.weight_tie, first, second
        cdef int side
        if not direction:
            return True
        for side in range(2):
            first = self.lanes.left[<int>WEIGHT, lane]
            second = self.lanes.left[<int>SUM, lane]  # or the second class's weight
            if side:
                first = self.stats.totals[<int>WEIGHT] - self.lanes.left[<int>WEIGHT, lane]
                second = self.stats.totals[<int>SUM] - self.lanes.left[<int>SUM, lane]
            if not self.stats.is_regression:
                values[side] = second / (first + second)
                continue
            values[side] = (self.stats.scale.center + self.stats.scale.spread * (
                second * 2.0**-60 * (self.stats.scale.weight / self.stats.weight)
                / (first * self.stats.weight_unit)
            )) / self.stats.scale.scale
            tie = (
                self.rules.value_tie * self.stats.moments.deviation
                + self.rules.value_rounding * fabs(self.stats.moments.mean)
            ) / self.stats.moments.scale
        return (
            (values[1] - values[0]) * direction >= -tie
            and min(values[0], values[1]) >= self.request.min_value - tie
            and max(values[0], values[1]) <= self.request.max_value + tie
        )

    cdef int admit(self, Scored entrant) except -1 nogil:
        """Keeps each split that could still win: a better one may yet end a rival's tie."""
        cdef Py_ssize_t i, n_kept = 0
        for i in range(self.n_finalists):
            if self.finalists[i].gain >= entrant.gain and wins_tie(&self.finalists[i], &entrant):
                return 0
        for i in range(self.n_finalists):
            if self.finalists[i].gain >= self.best_gain - self.tie and (
                self.finalists[i].gain > entrant.gain or wins_tie(&self.finalists[i], &entrant)
            ):
                self.finalists[n_kept] = self.finalists[i]
                n_kept += 1
        if n_kept == self.finalists.shape[0]:
            with gil:
                self.finalists = enlarged(self.finalists.base, 2 * n_kept)
        self.finalists[n_kept] = entrant
        self.n_finalists = n_kept + 1
        return 0

    cdef bint is_won_above(self, int32_t order) noexcept nogil:
        """Whether a later column of the request reaches the gain that no split can pass."""
        cdef Py_ssize_t i
        for i in range(self.n_finalists):
            if self.finalists[i].candidate.order > order:
                if self.finalists[i].gain >= self.max_gain - self.tie / 64:
                    return True
        return False

    cdef double gain_to_beat(self) noexcept nogil:
        """What a bound must reach for its splits to be worth a look."""
        if self.best_gain > -1:
            return self.best_gain - self.tie * (1 + BOUND_MARGIN)
        return -INFINITY

    cdef int decide(self, SplitInfo split, Candidate* winner) except -1 nogil:
        """Writes the best split's gain, column and side for missing values. 0 if there is none."""
        cdef Py_ssize_t i, best = -1
        self.score()
        for i in range(self.n_finalists):
            if self.finalists[i].gain >= self.best_gain - self.tie:
                if best < 0 or wins_tie(&self.finalists[i], &self.finalists[best]):
                    best = i
        split.gain, split.n_levels = -1, 0
        if best < 0:
            return 0
        winner[0] = self.finalists[best].candidate
        split.gain = self.finalists[best].gain if self.finalists[best].gain > self.tie else 0
        split.column = self.request.columns[winner.order]
        split.missing_left = winner.missing_size > 0
        return 1
