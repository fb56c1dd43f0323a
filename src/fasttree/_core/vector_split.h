/* Stable partitions without branches. Flags are 0 or 1. Outputs need FT_SLACK spare words. */
#include "cpu.h"

#ifdef FT_X86
FT_ON_AVX512 static inline ptrdiff_t ft_split_by_place_avx512(int32_t *items, ptrdiff_t n,
                                                              const uint8_t *goes_left,
                                                              int32_t *right) {
    ptrdiff_t n_left = 0;
    for (ptrdiff_t i = 0; i < n; i += 16) {
        __mmask16 valid = (__mmask16)_bzhi_u32(0xFFFF, n - i < 16 ? (unsigned)(n - i) : 16);
        __m512i v = _mm512_maskz_loadu_epi32(valid, items + i);
        __m128i flags = _mm_maskz_loadu_epi8(valid, goes_left + i);
        __mmask16 left = _mm_test_epi8_mask(flags, flags);
        _mm512_mask_storeu_epi32(items + n_left, valid, _mm512_maskz_compress_epi32(left, v));
        _mm512_storeu_si512(right + (i - n_left), _mm512_maskz_compress_epi32(~left, v));
        n_left += _mm_popcnt_u32(left);
    }
    return n_left;
}

FT_ON_AVX512 static inline void ft_split_by_id_avx512(const uint32_t *entries, ptrdiff_t n,
                                                      const uint8_t *goes_left, uint32_t *left,
                                                      uint32_t *right) {
    ptrdiff_t n_left = 0;
    for (ptrdiff_t i = 0; i < n; i += 16) {
        __mmask16 valid = (__mmask16)_bzhi_u32(0xFFFF, n - i < 16 ? (unsigned)(n - i) : 16);
        __m512i v = _mm512_maskz_loadu_epi32(valid, entries + i);
        __m512i ids = _mm512_and_si512(v, _mm512_set1_epi32(0xFFFF));
        __m512i flags = _mm512_i32gather_epi32(ids, goes_left, 1);
        __mmask16 is_left = _mm512_test_epi32_mask(flags, _mm512_set1_epi32(1));
        _mm512_storeu_si512(left + n_left, _mm512_maskz_compress_epi32(is_left, v));
        _mm512_storeu_si512(right + (i - n_left), _mm512_maskz_compress_epi32(~is_left, v));
        n_left += _mm_popcnt_u32(is_left);
    }
}
#endif

/* Item i goes left if goes_left[i]. The left ones close up in place; their number is returned. */
static inline ptrdiff_t ft_split_by_place(int path, int32_t *items, ptrdiff_t n,
                                          const uint8_t *goes_left, int32_t *right) {
#ifdef FT_X86
    if (path == FT_AVX512) return ft_split_by_place_avx512(items, n, goes_left, right);
#endif
    ptrdiff_t n_left = 0;
    (void)path;
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t item = items[i];
        items[n_left] = right[i - n_left] = item;
        n_left += goes_left[i];
    }
    return n_left;
}

/* An entry goes left if goes_left[its low 16 bits]; the flags need three spare bytes. */
static inline void ft_split_by_id(int path, const uint32_t *entries, ptrdiff_t n,
                                  const uint8_t *goes_left, uint32_t *left, uint32_t *right) {
#ifdef FT_X86
    if (path == FT_AVX512) {
        ft_split_by_id_avx512(entries, n, goes_left, left, right);
        return;
    }
#endif
    ptrdiff_t n_left = 0;
    (void)path;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint32_t entry = entries[i];
        left[n_left] = right[i - n_left] = entry;
        n_left += goes_left[entry & 0xFFFF];
    }
}
