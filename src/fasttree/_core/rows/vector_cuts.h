/* The running tally along a sorted column, kept where the next entry has another rank.
 *
 * `amounts` are by position, with room for at least 16. The split after entry i gets the id
 * `id + 2 * i`. The outputs have 8 spare words, and `entries` has FT_SLACK. */
#include "cpu.h"

#ifdef FT_BUILDS_AVX
/* For up to 16 rows, whose amounts are looked up in registers. */
FT_ON_AVX512 static inline ptrdiff_t ft_list_cuts_avx512(const uint32_t *entries, ptrdiff_t n_rows,
                                                         const uint64_t *amounts, int64_t id,
                                                         uint64_t *lefts, int64_t *ids) {
    const __m512i zero = _mm512_setzero_si512();
    const __m256i low_bits = _mm256_set1_epi32(0xFFFF);
    __m512i own_ids = _mm512_set1_epi64(id) + _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    __m512i before = zero;
    ptrdiff_t n = 0;
    for (ptrdiff_t i = 0;; i += 8) {
        __m256i entry = _mm256_loadu_si256((const __m256i *)(entries + i));
        __m256i following = _mm256_loadu_si256((const __m256i *)(entries + i + 1));
        __mmask8 valid = (__mmask8)_bzhi_u32(0xFF, (unsigned)(n_rows - 1 - i));
        __mmask8 is_cut = _mm256_mask_cmpgt_epu32_mask(valid, entry ^ following, low_bits);
        __m512i v = _mm512_permutex2var_epi64(_mm512_loadu_si512(amounts),
                                              _mm512_cvtepu32_epi64(entry),
                                              _mm512_loadu_si512(amounts + 8));
        v = _mm512_add_epi64(v, _mm512_alignr_epi64(v, zero, 7));
        v = _mm512_add_epi64(v, _mm512_alignr_epi64(v, zero, 6));
        v = _mm512_add_epi64(_mm512_add_epi64(v, before), _mm512_alignr_epi64(v, zero, 4));
        _mm512_storeu_si512(lefts + n, _mm512_mask_compress_epi64(v, is_cut, v));
        _mm512_storeu_si512(ids + n, _mm512_mask_compress_epi64(own_ids, is_cut, own_ids));
        n += _mm_popcnt_u32(is_cut);
        if (i + 9 >= n_rows) return n;
        before = _mm512_permutexvar_epi64(_mm512_set1_epi64(7), v);
        own_ids = _mm512_add_epi64(own_ids, _mm512_set1_epi64(16));
    }
}
#endif

/* Returns the number of cuts. */
static inline ptrdiff_t ft_list_cuts(int simd_level, const uint32_t *entries, ptrdiff_t n_rows,
                                     const uint64_t *amounts, int64_t id, uint64_t *lefts,
                                     int64_t *ids) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level) && n_rows <= 16)
        return ft_list_cuts_avx512(entries, n_rows, amounts, id, lefts, ids);
#endif
    (void)simd_level;
    ptrdiff_t n = 0;
    uint64_t left = 0;
    uint32_t entry = entries[0];
    for (ptrdiff_t i = 1; i < n_rows; i++, id += 2) {
        uint32_t following = entries[i];
        lefts[n] = left += amounts[entry & 0xFFFF];
        ids[n] = id;
        n += (entry ^ following) > 0xFFFF;
        entry = following;
    }
    return n;
}
