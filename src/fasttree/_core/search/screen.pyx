"""Upper bounds on the gains of thousands of splits at once, in single precision.

They only choose which splits get an exact score, so they may differ between CPU paths. Masses
were rounded down, and less mass never costs more, so that rounding needs no margin.
"""

from fasttree._core.common.cpu cimport bits_of_float, float_from_bits
from fasttree._core.common.types cimport ENTROPY, GINI, SQUARED_ERROR


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_PATH(ft_add_pair)
    FT_FOR_EACH_PATH(ft_shortlist)
    """
    void add_pair_on "ft_add_pair_on"(int path, Screen* job)
    void shortlist_on "ft_shortlist_on"(int path, Screen* job)


cdef void lay_out_screen(Screen* screen, int64_t* pairs, Py_ssize_t room) noexcept nogil:
    """The other arrays follow the pairs, which the caller fills."""
    screen.pairs = <int32_t*>pairs
    screen.bounds = <int32_t*>(pairs + room)
    screen.masses = screen.bounds + room
    screen.shortlist = screen.masses + room
    screen.left_terms = <float*>(screen.shortlist + room)
    screen.right_terms = screen.left_terms + room


cdef void begin_screen(Screen* screen, Tally tally, Py_ssize_t n_terms) noexcept nogil:
    """For the tally's node, whose pairs will be sums of up to `n_terms` rounded ones."""
    screen.criterion, screen.n_masses = tally.sample.criterion, tally.n_masses
    screen.rounding = 1e-6 + 6.0 * n_terms / WHOLE
    if screen.criterion == ENTROPY:  # each class rounds the sums once more
        screen.ceiling = tally.node.impurity + 1e-4 + 1e-6 * tally.n_masses
    elif screen.criterion == GINI:
        screen.ceiling = tally.node.impurity + 4e-6 + 1e-7 * tally.n_masses


cdef void add_pair(Screen* screen, Py_ssize_t plane, int path) noexcept nogil:
    """Takes in the pairs of this plane and the next."""
    screen.is_first_pair, screen.is_last_pair = plane == 0, plane + 2 >= screen.n_masses
    if screen.criterion != SQUARED_ERROR:
        screen.total_mass = screen.totals[0] + screen.totals[1] + (
            0 if screen.is_first_pair else screen.total_mass
        )
    add_pair_on(path, screen)


cdef void shortlist(Screen* screen, int path) noexcept nogil:
    shortlist_on(path, screen)


cdef inline float log_term(int32_t mass) noexcept nogil:
    """`mass` times log2 of its share of WHOLE; the logarithm is within 3e-5.

    A float's bits are nearly its logarithm. The curve is a Chebyshev fit of what they miss.
    """
    cdef float x = mass
    cdef int32_t bits = bits_of_float(x)
    cdef float m = float_from_bits(bits & 0x7FFFFF | 0x3F800000)
    cdef float curve = <float>1.58947429 + m * (<float>-0.40251339 + m * <float>0.04300496)
    curve = <float>-1.78792621 + m * (<float>4.04785541 + m * (<float>-3.48987855 + m * curve))
    return x * (<float>(bits - (156 << 23)) * <float>(2.0**-23) + curve)


cdef inline int32_t in_steps(float gain) noexcept nogil:
    return <int32_t>(min(gain, <float>64) * GAIN_STEPS) + 1


cdef inline void bound_classes(
    Screen* screen, Criterion criterion, bint is_first, bint is_last
) noexcept nogil:
    cdef Screen job = screen[0]
    cdef float left, right = 0, cost
    cdef int32_t a, b, rest_a, rest_b, mass
    cdef Py_ssize_t i
    for i in range(whole_blocks(job.n)):
        a, b = job.pairs[2 * i], job.pairs[2 * i + 1]
        rest_a, rest_b, mass = job.totals[0] - a, job.totals[1] - b, a + b
        if criterion == ENTROPY:
            left = log_term(a) + log_term(b) + log_term(rest_a) + log_term(rest_b)
        else:
            left = <float>a * a + <float>b * b
            right = <float>rest_a * rest_a + <float>rest_b * rest_b
        if not is_first:
            mass, left = mass + job.masses[i], left + job.left_terms[i]
            if criterion == GINI:
                right += job.right_terms[i]
        if not is_last:
            job.masses[i], job.left_terms[i] = mass, left
            if criterion == GINI:
                job.right_terms[i] = right
            continue
        if criterion == ENTROPY:
            cost = log_term(mass) + log_term(job.total_mass - mass) - left
        else:
            cost = job.total_mass - left / max(mass, 1) - right / max(job.total_mass - mass, 1)
        job.bounds[i] = in_steps(job.ceiling - cost * <float>(1.0 / WHOLE))


cdef inline void bound_squared_error(Screen* screen) noexcept nogil:
    cdef Screen job = screen[0]
    cdef float unit = 1.0 / WHOLE, left_mass, right_mass, excess
    cdef Py_ssize_t i
    for i in range(whole_blocks(job.n)):
        left_mass, right_mass = job.pairs[2 * i] * unit, (job.totals[0] - job.pairs[2 * i]) * unit
        excess = (
            job.pairs[2 * i + 1] * unit * right_mass
            - (job.totals[1] - job.pairs[2 * i + 1]) * unit * left_mass
        )
        excess = max(excess, -excess) + job.rounding
        job.bounds[i] = in_steps(
            excess * excess / (left_mass * right_mass * <float>0.99999 + <float>1e-30)
        )


cdef inline Py_ssize_t whole_blocks(Py_ssize_t n) noexcept nogil:
    return (n + SCREEN_BLOCK - 1) // SCREEN_BLOCK * SCREEN_BLOCK


cdef inline void bound_either(Screen* screen, Criterion criterion) noexcept nogil:
    """Constant arguments give each case a loop without branches."""
    if screen.is_first_pair and screen.is_last_pair:
        bound_classes(screen, criterion, True, True)
    elif screen.is_first_pair:
        bound_classes(screen, criterion, True, False)
    elif screen.is_last_pair:
        bound_classes(screen, criterion, False, True)
    else:
        bound_classes(screen, criterion, False, False)


cdef inline void add_pair_here "ft_add_pair"(void* job) noexcept nogil:
    cdef Screen* screen = <Screen*>job
    cdef int32_t* bounds = screen.bounds
    cdef int32_t top = 0
    cdef Py_ssize_t i, n = screen.n
    if screen.criterion == ENTROPY:
        bound_either(screen, ENTROPY)
    elif screen.criterion == GINI:
        bound_either(screen, GINI)
    else:
        bound_squared_error(screen)
    if screen.is_last_pair:
        for i in range(SCREEN_BLOCK):
            bounds[n + i] = -1
        for i in range(whole_blocks(n)):
            top = max(top, bounds[i])
        screen.top = top


cdef inline void shortlist_here "ft_shortlist"(void* screen) noexcept nogil:
    cdef Screen job = (<Screen*>screen)[0]
    cdef Py_ssize_t block, start, i, n = 0
    cdef int32_t top
    for block in range(whole_blocks(job.n) // SCREEN_BLOCK):
        start, top = block * SCREEN_BLOCK, -1
        for i in range(SCREEN_BLOCK):
            top = max(top, job.bounds[start + i])
        if top >= job.lowest:
            for i in range(start, start + SCREEN_BLOCK):
                job.shortlist[n] = i
                n += (job.lowest <= job.bounds[i]) & (job.bounds[i] < job.highest)
    (<Screen*>screen).n_listed = n
