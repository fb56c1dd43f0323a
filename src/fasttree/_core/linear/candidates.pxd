from libc.stdint cimport int32_t, uint64_t

cdef enum:
    LANES = 16
    MAX_SAMPLE = 256  # rows, before rare classes get up to half as many again
    MAX_ROWS = 400  # with those, and with room to pad them to a multiple of four

cdef enum:
    SCORE_SQUARES
    SCORE_GINI
    SCORE_ENTROPY

cdef enum:  # what the seed is used for, as an `index` of `random_bits`, plus the lane
    SUBSET_DRAW = 0
    CLASS_DRAW = LANES
    THRESHOLD_DRAW = 2 * LANES
    COLUMN_DRAW = 3 * LANES


cdef struct Candidates:
    # The arrays come first, so that each vector starts a cache line if the whole does.
    # The caller gives some rows of a node, in some columns. Each column has a lane.
    double cells[MAX_ROWS][LANES]
    double fills[LANES]  # NaN if no sum may take the column
    double levels[LANES]  # unless it is NO_LEVEL, a cell counts as 1 if it is this, or else 0
    float weights[MAX_ROWS]  # their mean is about 1
    float counts[MAX_ROWS]  # how many of the node's rows each stands for
    float targets[MAX_ROWS]  # in regression; standardised
    int32_t group_ends[MAX_ROWS]  # the rows of each class are a group; in regression, all rows

    # Each candidate has a lane too: first the leading columns on their own, then the sums. Its
    # value is the sum of its `factors` times `(cell - low) / width`, which is from 0 to 1.
    double lows[LANES]
    double half_widths[LANES]  # whole ones may overflow
    float factors[LANES][LANES]  # by column and candidate
    float thresholds[LANES]
    int32_t missing_left[LANES]
    float gains[LANES]  # minus infinity if a side is too small

    # Room to work in.
    float scaled[MAX_ROWS][LANES]
    float centred[MAX_ROWS][LANES]
    float values[MAX_ROWS][LANES]
    float means[MAX_ROWS][LANES]  # by group
    float products[LANES][LANES]
    float system[LANES][LANES][LANES]
    float pivots[LANES][LANES]
    int32_t is_summed[LANES]  # whether a sum may take the column
    float n_terms[LANES]

    # The caller gives these too.
    int32_t n_rows, n_columns, n_groups, n_singles, n_sums, most_terms, scoring
    float min_count, min_share  # on each side: of the rows, and of the weight
    float charge  # on each term after the first, beyond the usual
    uint64_t seed


cdef void try_candidates(int simd_level, Candidates* job) noexcept nogil
