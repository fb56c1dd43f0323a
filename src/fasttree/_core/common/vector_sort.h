/* Sorts 32-bit words with a bitonic network, which has no branches to mispredict. */
#include "cpu.h"

#ifdef FT_X86
/* Every comparison puts the lower word first, so vectors past the end, as if they held the highest
 * word, can be left out. P##_step(v, flip, upper) compares lanes i and i ^ flip, and gives the
 * higher word to the lane that has the bit `upper`. */
#define FT_BITONIC_SORT(P, TARGET, VECTOR, LANES)                                               \
    TARGET static inline VECTOR P##_finish(VECTOR v, int distance) {                            \
        _Pragma("GCC unroll 4") for (; distance; distance /= 2) v = P##_step(v, distance, distance); \
        return v;                                                                               \
    }                                                                                           \
    TARGET static inline void P##_sort(uint32_t *words, ptrdiff_t n) {                          \
        ptrdiff_t count = (n + LANES - 1) / LANES;                                              \
        memset(words + n, 0xFF, LANES * sizeof *words);                                         \
        for (ptrdiff_t i = 0; i < count; i++) {                                                 \
            VECTOR v = P##_load(words, i);                                                      \
            _Pragma("GCC unroll 4") for (int run = 2; run <= LANES; run *= 2)                   \
                v = P##_finish(P##_step(v, run - 1, run / 2), run / 4);                         \
            P##_store(words, i, v);                                                             \
        }                                                                                       \
        for (ptrdiff_t half = 1; half < count; half *= 2) {                                     \
            for (ptrdiff_t i = half; i < count; i = (i + 1) | half) {                           \
                ptrdiff_t mirror = i ^ (2 * half - 1);                                          \
                VECTOR a = P##_load(words, mirror), b = P##_flip(P##_load(words, i), LANES - 1); \
                P##_store(words, mirror, P##_min(a, b));                                        \
                P##_store(words, i, P##_flip(P##_max(a, b), LANES - 1));                        \
            }                                                                                   \
            for (ptrdiff_t distance = half / 2; distance; distance /= 2)                        \
                for (ptrdiff_t i = distance; i < count; i = (i + 1) | distance) {               \
                    VECTOR a = P##_load(words, i - distance), b = P##_load(words, i);           \
                    P##_store(words, i - distance, P##_min(a, b));                              \
                    P##_store(words, i, P##_max(a, b));                                         \
                }                                                                               \
            for (ptrdiff_t i = 0; i < count; i++)                                               \
                P##_store(words, i, P##_finish(P##_load(words, i), LANES / 2));                 \
        }                                                                                       \
    }

#define ft16_lanes _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define ft16_load(words, i) _mm512_loadu_si512((words) + 16 * (i))
#define ft16_store(words, i, v) _mm512_storeu_si512((words) + 16 * (i), v)
#define ft16_min _mm512_min_epu32
#define ft16_max _mm512_max_epu32
#define ft16_flip(v, bits) \
    _mm512_permutexvar_epi32(_mm512_xor_si512(ft16_lanes, _mm512_set1_epi32(bits)), v)

FT_ON_AVX512 static inline __m512i ft16_step(__m512i v, int flip, int upper) {
    __m512i other = ft16_flip(v, flip);
    __mmask16 is_upper = upper == 1 ? 0xAAAA : upper == 2 ? 0xCCCC : upper == 4 ? 0xF0F0 : 0xFF00;
    __m512i lower = ft16_min(v, other);
    return _mm512_mask_ternarylogic_epi32(lower, is_upper, v, other, 0x96); /* a ^ b ^ min = max */
}
FT_BITONIC_SORT(ft16, FT_ON_AVX512, __m512i, 16)

#define ft8_lanes _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)
#define ft8_load(words, i) _mm256_loadu_si256((const __m256i *)(words) + (i))
#define ft8_store(words, i, v) _mm256_storeu_si256((__m256i *)(words) + (i), v)
#define ft8_min _mm256_min_epu32
#define ft8_max _mm256_max_epu32
#define ft8_flip(v, bits) \
    _mm256_permutevar8x32_epi32(v, _mm256_xor_si256(ft8_lanes, _mm256_set1_epi32(bits)))

FT_ON_AVX2 static inline __m256i ft8_step(__m256i v, int flip, int upper) {
    __m256i other = ft8_flip(v, flip), low = ft8_min(v, other), high = ft8_max(v, other);
    return upper == 1   ? _mm256_blend_epi32(low, high, 0xAA)
           : upper == 2 ? _mm256_blend_epi32(low, high, 0xCC)
                        : _mm256_blend_epi32(low, high, 0xF0);
}
FT_BITONIC_SORT(ft8, FT_ON_AVX2, __m256i, 8)
#endif

/* Not for the portable path. The FT_SLACK words past the end are overwritten. */
static inline void ft_sort_words(int path, uint32_t *words, ptrdiff_t n) {
#ifdef FT_X86
    if (path == FT_AVX512) ft16_sort(words, n);
    else ft8_sort(words, n);
#endif
    (void)path, (void)words, (void)n;
}
