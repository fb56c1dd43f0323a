/* Running sums of two amounts along a sorted column, kept where the next entry has another rank. */
#include "cpu.h"

typedef struct {
    /* Each row's two amounts, by position. There is room for whole blocks of 32. */
    const int32_t *first_amounts, *second_amounts;
    const int32_t *row_weights; /* likewise */
    ptrdiff_t n_rows;
    int32_t row_weight; /* if all rows weigh the same; otherwise 0 */
    /* Classes: the rows from `start` have the first class, and from `middle` to `stop` the second. */
    int is_regression;
    int32_t start, middle, stop;
    /* A split between two rows of one class, each alone with its value, gains less than one of its
     * neighbours, so vector code may leave it out. `class_ends` are positions. */
    int skips_within_class;
    const int32_t *class_ends;
    ptrdiff_t n_classes;
    /* The output, with FT_SLACK spare words. */
    int32_t *firsts, *seconds;
    uint32_t *ids;
    /* Scalar code packs two amounts, and two sums, into one word. The first is never negative. */
    int64_t *packed_amounts, *packed_sums;
} FtScan;

#ifdef FT_BUILDS_AVX
/* Gathers are slow, so the table is looked up in registers, 32 amounts at a time. */
FT_ON_AVX512 static inline __m512i ft_look_up(const int32_t *table, ptrdiff_t n, __m512i position) {
    __m512i found = _mm512_permutex2var_epi32(_mm512_loadu_si512(table), position,
                                              _mm512_loadu_si512(table + 16));
    for (ptrdiff_t i = 32; i < n; i += 32)
        found = _mm512_mask_mov_epi32(
            found, _mm512_cmpge_epi32_mask(position, _mm512_set1_epi32((int)i)),
            _mm512_permutex2var_epi32(_mm512_loadu_si512(table + i), position,
                                      _mm512_loadu_si512(table + i + 16)));
    return found;
}

FT_ON_AVX512 static inline __m512i ft_running_sums(__m512i v) {
    const __m512i zero = _mm512_setzero_si512();
    v = _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 15));
    v = _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 14));
    v = _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 12));
    return _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 8));
}

/* A bit for each row whose class differs from the following row's. */
FT_ON_AVX512 static inline unsigned ft_class_changes(const FtScan *job, __m512i position,
                                                     __m512i following) {
    __m512i lower = _mm512_min_epu32(position, following);
    __m512i distance = _mm512_sub_epi32(_mm512_max_epu32(position, following), lower);
    __m512i nearest = _mm512_set1_epi32(-1); /* from `lower` up to the last row of its class */
    for (ptrdiff_t k = 0; k < job->n_classes - 1; k++)
        nearest = _mm512_min_epu32(
            nearest, _mm512_sub_epi32(_mm512_set1_epi32(job->class_ends[k] - 1), lower));
    return _mm512_cmplt_epu32_mask(nearest, distance);
}

/* The splits of the next vector count as absent, which only keeps one more. */
static inline unsigned ft_without_inner_splits(unsigned splits, unsigned same_class,
                                               unsigned *last_split) {
    unsigned inner = same_class & (splits << 1 | *last_split) & splits >> 1;
    *last_split = splits >> 15;
    return splits & ~inner;
}

enum { FT_TWO_EQUAL_CLASSES, FT_EQUAL_CLASSES, FT_WEIGHTED_CLASSES, FT_EQUAL_TARGETS, FT_WEIGHTED };

FT_ON_AVX512 static inline ptrdiff_t ft_scan_avx512(int kind, const FtScan *job,
                                                    const uint32_t *entries, ptrdiff_t first,
                                                    ptrdiff_t stop, uint32_t id,
                                                    int32_t first_sum, int32_t second_sum,
                                                    ptrdiff_t n) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i low_bits = _mm512_set1_epi32(0xFFFF), last = _mm512_set1_epi32(15);
    const __m512i weight = _mm512_set1_epi32(job->row_weight);
    const __m512i start = _mm512_set1_epi32(job->start), middle = _mm512_set1_epi32(job->middle);
    const __m512i n_first = _mm512_set1_epi32(job->middle - job->start);
    const __m512i n_second = _mm512_set1_epi32(job->stop - job->middle);
    const __m512i first_id = _mm512_set1_epi32(id + first);
    const __m512i n_ids = _mm512_set1_epi32(stop - first);
    const int32_t *row_weights = job->row_weights, *second_amounts = job->second_amounts;
    const ptrdiff_t n_rows = job->n_rows;
    int32_t *firsts = job->firsts, *seconds = job->seconds;
    uint32_t *all_ids = job->ids;
    __m512i ids = _mm512_add_epi32(lanes, _mm512_set1_epi32(id));
    __m512i carry_a = _mm512_set1_epi32(first_sum), carry_b = _mm512_set1_epi32(second_sum);
    unsigned last_split = 0;
    __m512i steps = _mm512_mullo_epi32(weight, _mm512_add_epi32(lanes, _mm512_set1_epi32(1)));
    for (ptrdiff_t i = 0; i < stop; i += 16) {
        __m512i entry = _mm512_loadu_si512(entries + i), position = entry & low_bits, a, b;
        __m512i following = _mm512_loadu_si512(entries + i + 1);
        __m512i index = _mm512_sub_epi32(ids, first_id);
        __mmask16 is_split = _mm512_mask_cmpgt_epu32_mask(_mm512_cmplt_epu32_mask(index, n_ids),
                                                          entry ^ following, low_bits);
        __mmask16 is_first = _mm512_cmplt_epu32_mask(_mm512_sub_epi32(position, start), n_first);
        __mmask16 is_second = _mm512_cmplt_epu32_mask(_mm512_sub_epi32(position, middle), n_second);
        if (kind == FT_TWO_EQUAL_CLASSES) {
            unsigned changes = is_second ^ _mm512_cmpge_epu32_mask(following & low_bits, middle);
            is_split = ft_without_inner_splits(is_split, ~changes, &last_split);
        } else if (kind <= FT_WEIGHTED_CLASSES && job->skips_within_class) {
            unsigned changes = ft_class_changes(job, position, following & low_bits);
            is_split = ft_without_inner_splits(is_split, ~changes, &last_split);
        }
        if (kind == FT_TWO_EQUAL_CLASSES) { /* each row adds to one of the two */
            b = ft_running_sums(_mm512_maskz_mov_epi32(is_second, weight));
            a = _mm512_sub_epi32(steps, b);
        } else if (kind == FT_EQUAL_CLASSES) { /* both counts in one word, so that one sum serves */
            __m512i counts = ft_running_sums(
                _mm512_mask_set1_epi32(_mm512_maskz_set1_epi32(is_first, 1), is_second, 1 << 16));
            a = _mm512_mullo_epi32(weight, counts & low_bits);
            b = _mm512_mullo_epi32(weight, _mm512_srli_epi32(counts, 16));
        } else if (kind == FT_WEIGHTED_CLASSES) {
            __m512i weights = ft_look_up(row_weights, n_rows, position);
            a = ft_running_sums(_mm512_maskz_mov_epi32(is_first, weights));
            b = ft_running_sums(_mm512_maskz_mov_epi32(is_second, weights));
        } else {
            a = kind == FT_WEIGHTED ? ft_running_sums(ft_look_up(row_weights, n_rows, position)) : steps;
            b = ft_running_sums(ft_look_up(second_amounts, n_rows, position));
        }
        __m512i sum_a = _mm512_permutexvar_epi32(last, a), sum_b = _mm512_permutexvar_epi32(last, b);
        a = _mm512_add_epi32(a, carry_a), b = _mm512_add_epi32(b, carry_b);
        carry_a = _mm512_add_epi32(carry_a, sum_a), carry_b = _mm512_add_epi32(carry_b, sum_b);
        _mm512_storeu_si512(firsts + n, _mm512_mask_compress_epi32(a, is_split, a));
        _mm512_storeu_si512(seconds + n, _mm512_mask_compress_epi32(b, is_split, b));
        _mm512_storeu_si512(all_ids + n, _mm512_mask_compress_epi32(ids, is_split, ids));
        n += _mm_popcnt_u32(is_split);
        ids = _mm512_add_epi32(ids, _mm512_set1_epi32(16));
    }
    return n;
}
#endif

#ifdef __GNUC__
__attribute__((noinline)) /* inlined, its loops would run out of registers */
#endif
static ptrdiff_t ft_scan_scalar(const FtScan *job, const uint32_t *entries, ptrdiff_t first,
                                ptrdiff_t stop, uint32_t id, int64_t sum, ptrdiff_t n) {
    const int64_t *amounts = job->packed_amounts;
    int64_t *sums = job->packed_sums;
    uint32_t *ids = job->ids;
    for (ptrdiff_t i = 0; i < first; i++) sum += amounts[entries[i] & 0xFFFF];
    uint32_t entry = entries[first];
    for (ptrdiff_t i = first; i < stop; i++) {
        uint32_t following = entries[i + 1];
        sums[n] = sum += amounts[entry & 0xFFFF];
        ids[n] = id + (uint32_t)i;
        n += (entry ^ following) > 0xFFFF;
        entry = following;
    }
    return n;
}

/* Beyond these sizes, looking the amounts up in registers takes longer than scalar code. */
static inline int ft_scans_vectors(int simd_level, const FtScan *job) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level))
        return job->row_weight ? !job->is_regression || job->n_rows <= 512
                               : job->n_rows <= (job->is_regression ? 256 : 512);
#endif
    (void)simd_level, (void)job;
    return 0;
}

static inline void ft_begin_scans(int simd_level, const FtScan *job) {
    const FtScan own = *job;
    if (ft_scans_vectors(simd_level, job)) return;
    for (ptrdiff_t i = 0; i < own.n_rows; i++)
        own.packed_amounts[i] = own.first_amounts[i] + own.second_amounts[i] * ((int64_t)1 << 32);
}

/* Appends the splits after entries `first` to `stop` to the `n` so far, and returns their new
 * number. The split after entry i has the id `id + i`. The sums start as given. */
static inline ptrdiff_t ft_scan(int simd_level, const FtScan *job, const uint32_t *entries,
                                ptrdiff_t first, ptrdiff_t stop, uint32_t id, int32_t first_sum,
                                int32_t second_sum, ptrdiff_t n) {
#ifdef FT_BUILDS_AVX
#define FT_SCAN_AS(kind) \
    return ft_scan_avx512(kind, job, entries, first, stop, id, first_sum, second_sum, n)
    if (ft_scans_vectors(simd_level, job)) {
        if (job->is_regression && job->row_weight) FT_SCAN_AS(FT_EQUAL_TARGETS);
        if (job->is_regression) FT_SCAN_AS(FT_WEIGHTED);
        if (!job->row_weight) FT_SCAN_AS(FT_WEIGHTED_CLASSES);
        if (job->skips_within_class && job->n_classes == 2) FT_SCAN_AS(FT_TWO_EQUAL_CLASSES);
        FT_SCAN_AS(FT_EQUAL_CLASSES);
    }
#endif
    (void)simd_level;
    return ft_scan_scalar(job, entries, first, stop, id,
                          first_sum + second_sum * ((int64_t)1 << 32), n);
}

static inline void ft_finish_scans(int simd_level, const FtScan *job, ptrdiff_t n) {
    const FtScan own = *job;
    if (ft_scans_vectors(simd_level, job)) return;
    for (ptrdiff_t i = 0; i < n; i++) {
        own.firsts[i] = (int32_t)own.packed_sums[i];
        own.seconds[i] = (int32_t)(own.packed_sums[i] >> 32);
    }
}
