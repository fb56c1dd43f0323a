"""Makes a column of a small node into entries: each row's rank, above its position in the node."""

from fasttree._core.common.cpu cimport bit_length
from fasttree._core.common.sorting cimport MAX_KEY_BITS
from fasttree._core.common.types cimport MISSING_RANK

cdef enum:
    FEW_ROWS = 8  # below it, plain loops beat vector code


cdef struct Slots:
    # The arguments of the inner loop, and its answer.
    entry_t* entries
    int32_t n
    uint32_t mask
    Span span


cdef struct Keys:
    # Likewise, for words that hold a key above as few bits as the positions need.
    entry_t* entries
    int32_t n
    uint32_t mask, missing
    int shift
    const double* values  # by position, if the keys are only rough; otherwise NULL
    bint is_exact  # equal keys stood for equal values


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_make_entries)
    FT_FOR_EACH_SIMD_LEVEL(ft_make_keys)
    FT_FOR_EACH_SIMD_LEVEL(ft_rank_keys)
    """
    void make_keys_on "ft_make_keys_on"(int simd_level, Keys* job)
    void rank_keys_on "ft_rank_keys_on"(int simd_level, Keys* job)
    void make_entries_on "ft_make_entries_on"(int simd_level, Slots* job)


cdef inline void make_entries "ft_make_entries"(void* pointer) noexcept nogil:
    cdef Slots job = (<Slots*>pointer)[0]
    cdef int32_t i, slot, lowest = job.mask, highest = 0
    for i in range(job.n):
        slot = job.entries[i] & job.mask
        job.entries[i] = <entry_t>(slot - 1) << POSITION_BITS | i
        lowest, highest = min(lowest, slot), max(highest, slot)
    (<Slots*>pointer).span = Span(lowest, highest + 1)


cdef inline void make_keys "ft_make_keys"(void* pointer) noexcept nogil:
    cdef Keys job = (<Keys*>pointer)[0]
    cdef int32_t i
    for i in range(job.n):
        job.entries[i] = ((job.entries[i] & job.mask) - 1 & job.missing) << job.shift | i


cdef inline void rank_keys "ft_rank_keys"(void* pointer) noexcept nogil:
    """Turns sorted keys into entries. Mostly all differ, and then a key's place is its rank."""
    cdef Keys job = (<Keys*>pointer)[0]
    cdef uint32_t key, previous = job.entries[0] >> job.shift, low = (1u << job.shift) - 1, rank = 0
    cdef int32_t i, has_ties = job.entries[job.n - 1] >> job.shift == job.missing
    for i in range(1, job.n):
        has_ties |= (job.entries[i] ^ job.entries[i - 1]) <= low
    if not has_ties:
        for i in range(job.n):
            job.entries[i] = <entry_t>i << POSITION_BITS | job.entries[i] & low
        return
    if job.values:
        for i in range(1, job.n):
            job.is_exact &= ((job.entries[i] ^ job.entries[i - 1]) > low) | (
                job.values[job.entries[i] & low] == job.values[job.entries[i - 1] & low]
            )
        (<Keys*>pointer).is_exact = job.is_exact
    for i in range(job.n):
        key = job.entries[i] >> job.shift
        rank, previous = rank + (key != previous), key
        job.entries[i] &= low
        job.entries[i] |= (<entry_t>MISSING_RANK if key == job.missing else rank) << POSITION_BITS


cdef Span entries_from_slots(
    int simd_level, entry_t* entries, Py_ssize_t n, uint32_t mask
) noexcept nogil:
    """In place, and not sorted. `mask` picks the slot out of each word."""
    cdef Slots job = Slots(entries, n, mask, Span(0, 0))
    if n < FEW_ROWS:
        make_entries(&job)
    else:
        make_entries_on(simd_level, &job)
    return job.span


cdef bint sort_slots(
    Sorter sorter, entry_t* entries, Py_ssize_t n, uint32_t mask, Py_ssize_t n_ranks
) except -1 nogil:
    """For more ranks than an entry holds. False if they are too many even so."""
    cdef int shift = bit_length(n - 1), rank_bits = bit_length(n_ranks)
    if shift + rank_bits > 32 or rank_bits > MAX_KEY_BITS:
        return False
    cdef Keys job = Keys(entries, n, mask, (1u << rank_bits) - 1, shift, NULL, True)
    make_keys_on(sorter.simd_level, &job)
    sorter.sort_keys(entries, n, shift, rank_bits)
    rank_keys_on(sorter.simd_level, &job)
    return True


cdef int entries_from_cells(
    Sorter sorter, FeatureMatrix matrix, int32_t column, const row_t* rows, Py_ssize_t n,
    entry_t* entries,
) except -1 nogil:
    """They come out sorted."""
    cdef bint has_levels = matrix.columns[column].n_levels
    sorter.make_room(n)
    matrix.gather(column, rows, n, &sorter.unsorted_values[0])
    cdef Keys job = Keys(
        entries, n, 0, <uint32_t>-1, bit_length(n - 1), &sorter.unsorted_values[0], True
    )
    if not has_levels and sorter.sort_roughly(n, entries):
        rank_keys_on(sorter.simd_level, &job)
        if job.is_exact:
            return 0

    cdef Py_ssize_t i
    for i in range(n):
        sorter.unsorted_items[i] = i
    cdef Py_ssize_t n_present = sorter.sort(n)
    cdef const double* values = &sorter.values[0]
    cdef const int32_t* positions = &sorter.items[0]
    cdef entry_t rank = 0
    if has_levels:
        for i in range(n_present):
            entries[i] = <entry_t>values[i] << POSITION_BITS | positions[i]
    else:
        entries[0] = positions[0]
        for i in range(1, n_present):
            rank += values[i] > values[i - 1]
            entries[i] = rank << POSITION_BITS | positions[i]
    for i in range(n_present, n):
        entries[i] = <entry_t>MISSING_RANK << POSITION_BITS | positions[i]
    return 0
