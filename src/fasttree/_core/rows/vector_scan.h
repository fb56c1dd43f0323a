/* Running sums of two amounts along a sorted column, kept where the next entry has another rank. */
#include "cpu.h"

typedef struct {
    /* Each row's two amounts, by position. There is room for whole blocks of 32. */
    const int32_t *first_amounts, *second_amounts;
    ptrdiff_t n_rows;
    int32_t row_weight; /* if all rows weigh the same; otherwise 0 */
    /* Classes: the rows from `start` have the first class, and from `middle` to `stop` the second. */
    int is_regression;
    int32_t start, middle, stop;
    /* Two classes: a split between two rows of one class, each alone with its value, gains less than
     * one of its neighbours, so it may be left out. */
    int skips_within_class;
    /* The output, with FT_SLACK spare words. */
    int32_t *firsts, *seconds;
    uint32_t *labels;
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

enum { FT_TWO_EQUAL_CLASSES, FT_EQUAL_CLASSES, FT_EQUAL_TARGETS, FT_WEIGHTED };

FT_ON_AVX512 static inline ptrdiff_t ft_scan_avx512(int kind, const FtScan *job,
                                                    const uint32_t *entries, ptrdiff_t first,
                                                    ptrdiff_t stop, uint32_t label,
                                                    int32_t first_sum, int32_t second_sum,
                                                    ptrdiff_t n) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i low_bits = _mm512_set1_epi32(0xFFFF), last = _mm512_set1_epi32(15);
    const __m512i weight = _mm512_set1_epi32(job->row_weight);
    const __m512i start = _mm512_set1_epi32(job->start), middle = _mm512_set1_epi32(job->middle);
    const __m512i n_first = _mm512_set1_epi32(job->middle - job->start);
    const __m512i n_second = _mm512_set1_epi32(job->stop - job->middle);
    const __m512i first_label = _mm512_set1_epi32(label + first);
    const __m512i n_labels = _mm512_set1_epi32(stop - first);
    const int32_t *first_amounts = job->first_amounts, *second_amounts = job->second_amounts;
    const ptrdiff_t n_rows = job->n_rows;
    int32_t *firsts = job->firsts, *seconds = job->seconds;
    uint32_t *all_labels = job->labels;
    __m512i labels = _mm512_add_epi32(lanes, _mm512_set1_epi32(label));
    __m512i carry_a = _mm512_set1_epi32(first_sum), carry_b = _mm512_set1_epi32(second_sum);
    __m512i counts = _mm512_setzero_si512();
    unsigned last_split = 0;
    __m512i steps = _mm512_mullo_epi32(weight, _mm512_add_epi32(lanes, _mm512_set1_epi32(1)));
    for (ptrdiff_t i = 0; i < stop; i += 16) {
        __m512i entry = _mm512_loadu_si512(entries + i), position = entry & low_bits, a, b;
        __m512i following = _mm512_loadu_si512(entries + i + 1);
        __m512i index = _mm512_sub_epi32(labels, first_label);
        __mmask16 is_split = _mm512_mask_cmpgt_epu32_mask(_mm512_cmplt_epu32_mask(index, n_labels),
                                                          entry ^ following, low_bits);
        if (kind == FT_TWO_EQUAL_CLASSES) {
            __mmask16 is_second = _mm512_cmpge_epu32_mask(position, middle);
            unsigned same_class = ~(is_second ^ _mm512_cmpge_epu32_mask(following & low_bits, middle));
            unsigned splits = is_split; /* those of the next vector count as absent */
            is_split = splits & ~(same_class & (splits << 1 | last_split) & splits >> 1);
            last_split = splits >> 15;
            __m512i both = _mm512_add_epi32(
                carry_a, _mm512_add_epi32(steps, carry_b)); /* each row adds to one of the two */
            b = _mm512_add_epi32(carry_b, ft_running_sums(_mm512_maskz_mov_epi32(is_second, weight)));
            a = _mm512_sub_epi32(both, b);
            carry_a = _mm512_permutexvar_epi32(last, a), carry_b = _mm512_permutexvar_epi32(last, b);
        } else if (kind == FT_EQUAL_CLASSES) { /* both counts in one word, so that one sum serves */
            __m512i ones = _mm512_maskz_set1_epi32(
                _mm512_cmplt_epu32_mask(_mm512_sub_epi32(position, start), n_first), 1);
            ones = _mm512_mask_set1_epi32(
                ones, _mm512_cmplt_epu32_mask(_mm512_sub_epi32(position, middle), n_second), 1 << 16);
            ones = _mm512_add_epi32(ft_running_sums(ones), counts);
            counts = _mm512_permutexvar_epi32(last, ones);
            a = _mm512_add_epi32(carry_a, _mm512_mullo_epi32(weight, ones & low_bits));
            b = _mm512_add_epi32(carry_b, _mm512_mullo_epi32(weight, _mm512_srli_epi32(ones, 16)));
        } else {
            a = kind == FT_WEIGHTED ? ft_running_sums(ft_look_up(first_amounts, n_rows, position))
                                    : steps;
            b = ft_running_sums(ft_look_up(second_amounts, n_rows, position));
            a = _mm512_add_epi32(a, carry_a), b = _mm512_add_epi32(b, carry_b);
            carry_a = _mm512_permutexvar_epi32(last, a), carry_b = _mm512_permutexvar_epi32(last, b);
        }
        _mm512_storeu_si512(firsts + n, _mm512_mask_compress_epi32(a, is_split, a));
        _mm512_storeu_si512(seconds + n, _mm512_mask_compress_epi32(b, is_split, b));
        _mm512_storeu_si512(all_labels + n, _mm512_mask_compress_epi32(labels, is_split, labels));
        n += _mm_popcnt_u32(is_split);
        labels = _mm512_add_epi32(labels, _mm512_set1_epi32(16));
    }
    return n;
}
#endif

/* Appends the splits after entries `first` to `stop` to the `n` in the output, and returns their
 * new number. The split after entry i is labelled `label + i`. The sums start as given. */
static inline ptrdiff_t ft_scan(int simd_level, const FtScan *job, const uint32_t *entries,
                                ptrdiff_t first, ptrdiff_t stop, uint32_t label, int32_t first_sum,
                                int32_t second_sum, ptrdiff_t n) {
#ifdef FT_BUILDS_AVX
#define FT_SCAN_AS(kind) \
    return ft_scan_avx512(kind, job, entries, first, stop, label, first_sum, second_sum, n)
    if (ft_has_avx512(simd_level)) {
        if (job->skips_within_class) FT_SCAN_AS(FT_TWO_EQUAL_CLASSES);
        if (job->row_weight && !job->is_regression) FT_SCAN_AS(FT_EQUAL_CLASSES);
        if (job->row_weight && job->n_rows <= 512) FT_SCAN_AS(FT_EQUAL_TARGETS);
        if (job->n_rows <= 256) FT_SCAN_AS(FT_WEIGHTED);
    }
#endif
    const FtScan own = *job;
    (void)simd_level;
    for (ptrdiff_t i = 0; i < first; i++) {
        first_sum += own.first_amounts[entries[i] & 0xFFFF];
        second_sum += own.second_amounts[entries[i] & 0xFFFF];
    }
    uint32_t entry = entries[first];
    for (ptrdiff_t i = first; i < stop; i++) {
        uint32_t following = entries[i + 1];
        own.firsts[n] = first_sum += own.first_amounts[entry & 0xFFFF];
        own.seconds[n] = second_sum += own.second_amounts[entry & 0xFFFF];
        own.labels[n] = label + (uint32_t)i;
        n += (entry ^ following) > 0xFFFF;
        entry = following;
    }
    return n;
}
