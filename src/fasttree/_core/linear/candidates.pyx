# distutils: extra_compile_args = --param=max-completely-peel-times=8
"""Makes and scores an oblique node's candidate splits side by side, one to a vector lane.

No lane's result depends on another's, and rows are added in their order. So all SIMD levels give
the same bits. Single precision is enough, since the winner's sides are worked out afresh.

The first line keeps GCC from unrolling the loops over the lanes before it has vectorised them.
"""

from libc.math cimport INFINITY, NAN, fabs, fabsf, sqrtf
from libc.stdint cimport uint32_t

from fasttree._core.common.draws cimport random_below, random_bits
from fasttree._core.search.screen cimport rough_log2


cdef struct Caution:
    # A ridge adds these to a column's scatter: a constant, and a share of that scatter.
    float ridge, ridge_share
    float least_factor  # a term that is lighter than this, beside its sum's heaviest, is dropped
    float charge  # what each term after the first must gain, times the rows


# Classes suffer from sums that fit their sample too well. Numbers often follow small differences
# between columns that go together, which a ridge would hide.
cdef Caution FOR_CLASSES = Caution(0.03, 0.03, 0.1, 1), FOR_NUMBERS = Caution(0.0001, 0, 0.03, 0)


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_try)
    """
    void try_on "ft_try_on"(int simd_level, Candidates* job)


cdef void try_candidates(int simd_level, Candidates* job) noexcept nogil:
    try_on(simd_level, job)


cdef inline void try_job "ft_try"(void* pointer) noexcept nogil:
    cdef Candidates* job = <Candidates*>pointer
    cdef Caution caution = FOR_NUMBERS if job.scoring == SCORE_SQUARES else FOR_CLASSES
    scale(job)
    centre(job)
    multiply(job)
    choose_columns(job)
    aim(job)
    solve(job, caution)
    trim(job, caution.least_factor)
    project(job)
    draw_thresholds(job)
    score(job, (caution.charge + job.charge) / job.n_rows)


cdef inline float lesser(float value, float bound) noexcept nogil:
    """The bound, if the value is NaN."""
    return value if value < bound else bound


cdef inline float greater(float value, float bound) noexcept nogil:
    return value if value > bound else bound


cdef inline void scale(Candidates* job) noexcept nogil:
    """Infinite cells go to the ends. A missing one starts its own candidate's value as NaN."""
    cdef double lows[LANES]
    cdef double highs[LANES]
    cdef double units[LANES]
    cdef float starts[LANES]
    cdef double cell, fill, half, is_level
    cdef float start
    cdef Py_ssize_t i
    cdef int k, n_singles = job.n_singles, n_columns = job.n_columns
    cdef bint is_summed
    for k in range(LANES):
        lows[k], highs[k] = INFINITY, -INFINITY
    for i in range(job.n_rows):
        for k in range(LANES):
            cell, fill = job.cells[i][k], job.fills[k]
            is_level = 1 if cell == job.levels[k] else 0
            cell = job.cells[i][k] = is_level if job.levels[k] >= 0 else cell
            cell = cell if cell == cell else fill
            cell = cell + (cell - cell)  # NaN unless it is finite
            lows[k] = cell if cell < lows[k] else lows[k]
            highs[k] = cell if cell > highs[k] else highs[k]
    for k in range(LANES):
        half = highs[k] / 2 - lows[k] / 2
        half = job.half_widths[k] = half if half > 1e-300 else 0
        job.lows[k] = lows[k] if lows[k] < INFINITY else 0
        units[k] = 1 / half if half > 0 else 0
        # Within these, no weight overflows, and a sum's digits tell the rows apart.
        is_summed = (half > 1e-100) & (half < 1e100) & (half > 1e-10 * fabs(lows[k]))
        job.is_summed[k] = is_summed & (job.fills[k] == job.fills[k]) & (k < n_columns)
        starts[k] = <float>NAN if k < n_singles else 0
    for i in range(job.n_rows):
        for k in range(LANES):
            cell, fill, start = job.cells[i][k], job.fills[k], starts[k]
            job.values[i][k] = 0 if cell == cell else start
            cell = ((cell if cell == cell else fill) / 2 - job.lows[k] / 2) * units[k]
            job.scaled[i][k] = lesser(greater(<float>cell, 0), 1)


cdef inline void centre(Candidates* job) noexcept nogil:
    """On each group's own mean, and weighted so that plain products give the scatter."""
    cdef float sums[LANES]
    cdef float total, weight
    cdef Py_ssize_t group, i, k, start = 0, stop
    for group in range(job.n_groups):
        stop, total = job.group_ends[group], 0
        for k in range(LANES):
            sums[k] = 0
        for i in range(start, stop):
            weight = job.weights[i]
            total += weight
            for k in range(LANES):
                sums[k] += weight * job.scaled[i][k]
        total = 1 / total
        for k in range(LANES):
            job.means[group][k] = sums[k] * total
        for i in range(start, stop):
            weight = sqrtf(job.weights[i])
            for k in range(LANES):
                job.centred[i][k] = weight * (job.scaled[i][k] - sums[k] * total)
        start = stop
    for i in range(3):
        for k in range(LANES):
            job.centred[start + i][k] = 0


cdef inline void multiply(Candidates* job) noexcept nogil:
    cdef Py_ssize_t block, i, j, k
    cdef float a, b, c, d
    for j in range(job.n_columns):
        for k in range(LANES):
            job.products[j][k] = 0
    for block in range((job.n_rows + 3) // 4):
        i = 4 * block
        for j in range(job.n_columns):
            a, b = job.centred[i][j], job.centred[i + 1][j]
            c, d = job.centred[i + 2][j], job.centred[i + 3][j]
            for k in range(LANES):
                job.products[j][k] += (a * job.centred[i][k] + b * job.centred[i + 1][k]) + (
                    c * job.centred[i + 2][k] + d * job.centred[i + 3][k]
                )


cdef inline void choose_columns(Candidates* job) noexcept nogil:
    """Each sum gets from 2 to `most_terms` columns, which `pivots` marks with 1."""
    cdef uint32_t states[LANES]
    cdef int32_t wanted[LANES]
    cdef int32_t j, k, is_taken, is_open, n_left = 0, first = job.n_singles, n_sums = job.n_sums
    cdef uint32_t state, seed = <uint32_t>random_bits(job.seed, SUBSET_DRAW)
    for k in range(LANES):
        n_left += job.is_summed[k]
    cdef uint32_t n_sizes = max(min(n_left, job.most_terms) - 1, 1)
    for k in range(LANES):
        state = (seed + k * 0x9E3779B9u) * 0x85EBCA6Bu
        state = states[k] = (state ^ state >> 15) * 0xC2B2AE35u
        is_open = (k >= first) & (k < first + n_sums)
        wanted[k] = (2 + ((state >> 16) * n_sizes >> 16)) * is_open
    for j in range(job.n_columns):
        is_open = job.is_summed[j]
        for k in range(LANES):
            state = states[k] = states[k] * 0x2C9277B5u + 0xAC564B05u
            is_taken = is_open & (<int32_t>((state >> 16) * n_left >> 16) < wanted[k])
            job.pivots[j][k] = is_taken
            wanted[k] -= is_taken
        n_left -= is_open


cdef inline Py_ssize_t group_of(const Candidates* job, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t group, found = 0
    for group in range(job.n_groups):
        found += job.group_ends[group] <= row
    return found


cdef inline void aim(Candidates* job) noexcept nogil:
    """The right sides of the equations: the target, or one class against another."""
    cdef float sums[LANES]
    cdef float weight
    cdef Py_ssize_t i, j, k, one, other, start, size
    cdef uint64_t bits
    for k in range(LANES):
        sums[k] = job.means[0][k] - job.means[job.n_groups - 1][k]
    if job.scoring == SCORE_SQUARES:
        for i in range(job.n_rows):
            weight = sqrtf(job.weights[i]) * job.targets[i]
            for k in range(LANES):
                sums[k] += weight * job.centred[i][k]
    for j in range(job.n_columns):
        weight = sums[j]
        for k in range(LANES):
            job.factors[j][k] = weight
    if job.n_groups <= 2:
        return
    for k in range(job.n_singles, job.n_singles + job.n_sums):
        bits = random_bits(job.seed, CLASS_DRAW + k)
        one = group_of(job, random_below(bits, job.n_rows))
        start = job.group_ends[one - 1] if one else 0
        size = job.group_ends[one] - start
        i = random_below(bits << 32, job.n_rows - size)
        other = group_of(job, i + size * (i >= start))
        for j in range(job.n_columns):
            job.factors[j][k] = job.means[one][j] - job.means[other][j]


cdef inline void solve(Candidates* job, Caution caution) noexcept nogil:
    """Ridge fits, by elimination. All lanes share the matrix, and skip the columns they lack."""
    cdef float line[LANES][LANES]
    cdef float ratios[LANES]
    cdef float right[LANES]
    cdef float value
    cdef Py_ssize_t i, j, k, t, n = job.n_columns
    for i in range(n):
        job.products[i][i] += job.products[i][i] * caution.ridge_share + caution.ridge
        for j in range(i, n):
            value = job.products[i][j]
            for k in range(LANES):
                job.system[i][j][k] = value
    for t in range(n):
        for k in range(LANES):
            job.pivots[t][k] /= greater(job.system[t][t][k], <float>1e-6)
            right[k] = job.factors[t][k]
        for j in range(t + 1, n):
            for k in range(LANES):
                line[j][k] = job.system[t][j][k]
        for i in range(t + 1, n):
            for k in range(LANES):
                ratios[k] = line[i][k] * job.pivots[t][k]
                job.factors[i][k] -= ratios[k] * right[k]
            for j in range(i, n):
                for k in range(LANES):
                    job.system[i][j][k] -= ratios[k] * line[j][k]
    for t in range(n - 1, -1, -1):
        for k in range(LANES):
            right[k] = job.factors[t][k] = job.factors[t][k] * job.pivots[t][k]
        for i in range(t):
            for k in range(LANES):
                job.factors[i][k] -= job.system[i][t][k] * right[k]


cdef inline void trim(Candidates* job, float least) noexcept nogil:
    """Makes each sum's heaviest factor 1, and drops light ones. A single column gets its 1."""
    cdef float units[LANES]
    cdef float value
    cdef Py_ssize_t j, k, n = job.n_columns
    for k in range(LANES):
        units[k] = 1e-30
    for j in range(n):
        for k in range(LANES):
            units[k] = greater(fabsf(job.factors[j][k]), units[k])
    for k in range(LANES):
        units[k], job.n_terms[k] = 1 / units[k], 0
    for j in range(n):
        for k in range(LANES):
            value = job.factors[j][k] * units[k]
            value = job.factors[j][k] = value if fabsf(value) > least else 0  # or if it is NaN
            job.n_terms[k] += value != 0
    for j in range(job.n_singles):
        job.factors[j][j] = job.n_terms[j] = 1
    for j in range(n, (n + 3) // 4 * 4):
        for k in range(LANES):
            job.factors[j][k] = 0


cdef inline void project(Candidates* job) noexcept nogil:
    cdef Py_ssize_t block, i, j, k
    cdef float a, b, c, d
    for block in range((job.n_columns + 3) // 4):
        j = 4 * block
        for i in range(job.n_rows):
            a, b = job.scaled[i][j], job.scaled[i][j + 1]
            c, d = job.scaled[i][j + 2], job.scaled[i][j + 3]
            for k in range(LANES):
                job.values[i][k] += (a * job.factors[j][k] + b * job.factors[j + 1][k]) + (
                    c * job.factors[j + 2][k] + d * job.factors[j + 3][k]
                )


cdef inline void draw_thresholds(Candidates* job) noexcept nogil:
    """Uniform over a candidate's range or, one time in four, between two random rows."""
    cdef float lows[LANES]
    cdef float highs[LANES]
    cdef float ones[LANES]
    cdef float others[LANES]
    cdef uint32_t draws[LANES]
    cdef float share, between, uniform, margin
    cdef uint64_t bits
    cdef Py_ssize_t i, k
    cdef bint is_between
    for k in range(LANES):
        lows[k], highs[k], ones[k], others[k], draws[k] = INFINITY, -INFINITY, 0, 0, 0
    for i in range(job.n_rows):
        for k in range(LANES):
            lows[k] = lesser(job.values[i][k], lows[k])
            highs[k] = greater(job.values[i][k], highs[k])
    for k in range(job.n_singles + job.n_sums):
        bits = random_bits(job.seed, THRESHOLD_DRAW + k)
        ones[k] = job.values[random_below(bits, job.n_rows)][k]
        others[k] = job.values[random_below(bits << 16, job.n_rows)][k]
        draws[k] = <uint32_t>bits
    for k in range(LANES):
        share = <int32_t>(draws[k] >> 8) * <float>(2.0**-24)
        margin = (highs[k] - lows[k]) * <float>1e-4  # so that rounding moves no row across
        between = ones[k] + share * (others[k] - ones[k]) + margin
        uniform = lows[k] + share * (highs[k] - lows[k])
        is_between = (draws[k] & 6 == 0) & (between < highs[k])
        job.thresholds[k] = between if is_between else uniform
        job.missing_left[k] = draws[k] & (lows[k] < highs[k])


cdef inline float times_log(float weight) noexcept nogil:
    """The logarithm's unit cancels out in a gain. No weight is above `MAX_ROWS`."""
    return weight * rough_log2(<int32_t>(weight * <float>(1 << 21)))


cdef inline void score(Candidates* job, float charge) noexcept nogil:
    """In bits, Gini's impurity or the node's variance; less a constant of the node."""
    cdef float left[LANES]  # the weight, of one group
    cdef float sums[LANES]
    cdef float counts[LANES]
    cdef float sides[LANES]  # the weight on the left, of all groups
    cdef float left_terms[LANES]
    cdef float right_terms[LANES]
    cdef float weight, count, target, value, own, one, other, gain
    cdef float group_weight, total = 0, total_count = 0, total_sum = 0
    cdef Py_ssize_t group, i, k, start = 0
    cdef bint is_left, is_allowed, is_entropy = job.scoring == SCORE_ENTROPY
    for k in range(LANES):
        sums[k] = counts[k] = sides[k] = left_terms[k] = right_terms[k] = 0
    for group in range(job.n_groups):
        group_weight = 0
        for k in range(LANES):
            left[k] = 0
        for i in range(start, job.group_ends[group]):
            weight, count, target = job.weights[i], job.counts[i], job.targets[i]
            group_weight, total_count = group_weight + weight, total_count + count
            total_sum += weight * target
            for k in range(LANES):
                value = job.values[i][k]
                is_left = (value <= job.thresholds[k]) | (value != value) & job.missing_left[k]
                own = is_left
                left[k] += own * weight
                counts[k] += own * count
                sums[k] += own * (weight * target)
        total, start = total + group_weight, job.group_ends[group]
        for k in range(LANES):
            one, other = left[k], greater(group_weight - left[k], 0)
            sides[k] += one
            value, gain = times_log(one), times_log(other)
            left_terms[k] += value if is_entropy else one * one
            right_terms[k] += gain if is_entropy else other * other
    if job.scoring == SCORE_SQUARES:
        for k in range(LANES):
            left_terms[k] = sums[k] * sums[k]
            right_terms[k] = (total_sum - sums[k]) * (total_sum - sums[k])
    own = total * <float>1e-6
    for k in range(LANES):
        one, other = greater(sides[k], own), greater(total - sides[k], own)
        gain = left_terms[k] / one + right_terms[k] / other
        value = left_terms[k] - times_log(one) + right_terms[k] - times_log(other)
        gain = (value if is_entropy else gain) / total - (job.n_terms[k] - 1) * charge
        count = lesser(counts[k], total_count - counts[k])
        is_allowed = (count >= job.min_count) & (lesser(one, other) >= job.min_share * total)
        job.gains[k] = gain if is_allowed else -INFINITY
