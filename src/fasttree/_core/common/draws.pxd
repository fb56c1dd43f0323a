# A node's random draws. fasttree/reference/sampling.py has their twins.

from libc.stdint cimport uint64_t


cdef inline uint64_t random_bits(uint64_t seed, uint64_t index) noexcept nogil:
    """Output `index` of the SplitMix64 generator."""
    cdef uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t random_below(uint64_t bits, uint64_t n) noexcept nogil:
    return (bits >> 32) * n >> 32


cdef inline uint64_t split_seed(uint64_t node_seed, uint64_t column) noexcept nogil:
    return random_bits(random_bits(node_seed, THRESHOLD_SEED), column)


cdef inline double drawn_threshold(uint64_t seed, double lowest, double highest) noexcept nogil:
    """Uniform between a column's ends. The highest value goes right, unless it is the only one."""
    cdef double share = (seed >> 11) * 2.0**-53
    cdef double threshold = lowest * (1 - share) + highest * share
    return threshold if lowest <= threshold < highest else lowest


cdef inline bint is_missing_drawn_left(uint64_t seed, double lowest, double highest) noexcept nogil:
    return lowest < highest and seed & 1


cdef inline Py_ssize_t drawn_place(uint64_t seed, Py_ssize_t step, Py_ssize_t n) noexcept nogil:
    """The place among `n` columns that this step of a node's shuffle takes its column from."""
    return step + random_below(random_bits(seed, FIRST_DRAW + step), n - step)


cdef inline bint is_drawn_left(uint64_t seed, uint64_t level, uint64_t n_levels) noexcept nogil:
    """Each level after the first takes a random side; one of them, drawn first, goes right."""
    return level == 0 or (
        level != 1 + random_below(seed, n_levels - 1) and random_bits(seed, level) & 1
    )


# What a node's seed is used for, as the `index` of `random_bits`.
cdef enum:
    LEFT_SEED
    RIGHT_SEED
    THRESHOLD_SEED
    FIRST_DRAW
