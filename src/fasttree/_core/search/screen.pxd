cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree._core.common.cpu cimport bits_of_float, float_from_bits
from fasttree._core.search.node_stats cimport NodeStats

cdef enum:
    WHOLE = 1 << 29  # the node's weight, in the screen's units
    GAIN_STEPS = 1 << 24  # in a gain of 1, in the units of a bound
    WINDOW = GAIN_STEPS // 4096  # below the top bound; the winner nearly always lies within it
    SCREEN_BLOCK = 16  # loops run over whole blocks

cdef enum ScreenStep:
    # `firsts` and `seconds` hold two statistics of the left side: the weights of two classes, or
    # the weight and the sum of targets. The last pair gives the bounds.
    ADD_PAIR
    # For many classes. `firsts` and `seconds` hold weights of a class, whose terms are wanted.
    CLASS_TERMS
    # For many classes. `weights` and the terms are complete, and give the bounds.
    BOUND_TERMS


@cython.final
cdef class Screen:
    cdef NodeStats stats
    cdef int simd_level
    cdef Py_ssize_t n, capacity
    cdef ScreenStep step
    cdef bint is_first_pair, is_last_pair
    cdef int32_t first_total, second_total  # of the whole node
    cdef int32_t total_weight  # of the classes so far
    cdef bint is_rounded  # unless all rows weigh the same, their weights were rounded down
    cdef Py_ssize_t n_rounded  # how many rounded numbers a sum may hold
    cdef int32_t[::1] firsts, seconds
    cdef uint32_t[::1] ids  # the caller's name for each split
    cdef int32_t[::1] weights  # on the left, of the classes so far
    cdef float[::1] left_terms, right_terms  # likewise
    cdef int32_t[::1] bounds  # no split gains more
    cdef int32_t top  # the highest bound

    cdef int32_t lowest, highest
    cdef int32_t[::1] shortlist
    cdef Py_ssize_t n_listed

    cdef int reserve(self, Py_ssize_t n) except -1 nogil
    cdef void begin_pair(self, Py_ssize_t stat, int32_t first, int32_t second) noexcept nogil
    cdef void pass_all(self) noexcept nogil
    cdef void list_between(self, int32_t lowest, int32_t highest) noexcept nogil


cdef inline int32_t steps_below(double gain) noexcept nogil:
    return <int32_t>(max(gain, 0.0) * GAIN_STEPS)


# Tools for `Criterion.screen`. Their loops read through pointers so that they vectorise.

ctypedef float (*class_term_t)(int32_t weight) noexcept nogil
ctypedef float (*side_cost_t)(int32_t weight, float terms) noexcept nogil


cdef inline int32_t steps_above(float gain) noexcept nogil:
    return <int32_t>(min(gain, <float>64) * GAIN_STEPS) + 1


cdef inline Py_ssize_t whole_blocks(Py_ssize_t n) noexcept nogil:
    return (n + SCREEN_BLOCK - 1) & ~<Py_ssize_t>(SCREEN_BLOCK - 1)


cdef inline int32_t minus(int32_t total, int32_t part) noexcept nogil:
    """Spare lanes hold stale sums, which may wrap."""
    return <int32_t>(<uint32_t>total - <uint32_t>part)


cdef inline float rough_log2(int32_t weight) noexcept nogil:
    """Of the weight's share of WHOLE, within 3e-5; finite at 0.

    A float's bits are nearly its logarithm. The curve is a Chebyshev fit of what they miss.
    """
    cdef int32_t bits = bits_of_float(<float>weight)
    cdef float m = float_from_bits(bits & 0x7FFFFF | 0x3F800000)
    cdef float curve = <float>1.58947429 + m * (<float>-0.40251339 + m * <float>0.04300496)
    curve = <float>-1.78792621 + m * (<float>4.04785541 + m * (<float>-3.48987855 + m * curve))
    return <float>minus(bits, 156 << 23) * <float>(2.0**-23) + curve


cdef inline void find_top(Screen screen) noexcept nogil:
    cdef int32_t* bounds = &screen.bounds[0]
    cdef int32_t i, top = 0, n = screen.n
    for i in range(<int32_t>whole_blocks(n)):
        bounds[i] = bounds[i] if i < n else -1
        top = max(top, bounds[i])
    screen.top = top


cdef inline void add_class_pair(
    Screen screen, class_term_t term, side_cost_t cost, float ceiling, float unit,
    bint has_pair, bint is_first, bint is_last,
) noexcept nogil:
    cdef const int32_t* firsts = &screen.firsts[0]
    cdef const int32_t* seconds = &screen.seconds[0]
    cdef int32_t* weights = &screen.weights[0]
    cdef float* left_terms = &screen.left_terms[0]
    cdef float* right_terms = &screen.right_terms[0]
    cdef int32_t* bounds = &screen.bounds[0]
    cdef int32_t first_total = screen.first_total, second_total = screen.second_total
    cdef int32_t total = screen.total_weight
    cdef uint32_t weight
    cdef float left, right
    cdef Py_ssize_t i
    for i in range(whole_blocks(screen.n)):
        weight, left, right = 0, 0, 0
        if has_pair:
            weight = <uint32_t>firsts[i] + <uint32_t>seconds[i]
            left = term(firsts[i]) + term(seconds[i])
            right = term(minus(first_total, firsts[i])) + term(minus(second_total, seconds[i]))
        if not is_first:
            weight, left, right = weight + weights[i], left + left_terms[i], right + right_terms[i]
        if is_last:
            bounds[i] = steps_above(max(<float>0, ceiling - unit * (
                cost(weight, left) + cost(minus(total, weight), right)
            )))
        else:
            weights[i], left_terms[i], right_terms[i] = weight, left, right


cdef inline double weight_unit(Screen screen) noexcept nogil:
    """Rounding down is safe as it is: less weight never costs more."""
    return 1.0 / (WHOLE if screen.is_rounded else max(screen.total_weight, 1))


cdef inline void screen_classes(
    Screen screen, class_term_t term, side_cost_t cost, float ceiling, float unit
) noexcept nogil:
    """Bounds a gain by `ceiling - unit * (both sides' cost(weight, sum of each class's term))`.

    Constant arguments give each case a loop without branches.
    """
    cdef Py_ssize_t i
    if screen.step == CLASS_TERMS:
        for i in range(whole_blocks(screen.n)):
            screen.left_terms[i] = term(screen.firsts[i])
            screen.right_terms[i] = term(screen.seconds[i])
        return
    if screen.step == BOUND_TERMS:
        add_class_pair(screen, term, cost, ceiling, unit, False, False, True)
    elif screen.is_first_pair and screen.is_last_pair:
        add_class_pair(screen, term, cost, ceiling, unit, True, True, True)
    elif screen.is_last_pair:
        add_class_pair(screen, term, cost, ceiling, unit, True, False, True)
    elif screen.is_first_pair:
        add_class_pair(screen, term, cost, ceiling, unit, True, True, False)
        return
    else:
        add_class_pair(screen, term, cost, ceiling, unit, True, False, False)
        return
    find_top(screen)
