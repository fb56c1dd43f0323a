/* Sorts 32-bit words with a bitonic network, which has no branches to mispredict. */
#include "vector_128.h"

#ifdef __GNUC__
#define FT_UNROLLED _Pragma("GCC unroll 4")
#else
#define FT_UNROLLED
#endif

/* Every comparison puts the lower word first, so vectors past the end, as if they held the highest
 * word, can be left out. P##_flip(v, bits) moves lane i to lane i ^ bits. P##_step(v, flip, upper)
 * compares lanes i and i ^ flip, and gives the higher word to the lane that has the bit `upper`. */
#define FT_BITONIC_SORT(P, TARGET, VECTOR, LANES)                                                \
    TARGET static inline VECTOR P##_finish(VECTOR v, int distance) {                             \
        FT_UNROLLED for (; distance; distance /= 2) v = P##_step(v, distance, distance);         \
        return v;                                                                                \
    }                                                                                            \
    TARGET static inline VECTOR P##_sort_lanes(VECTOR v) {                                       \
        FT_UNROLLED for (int run = 2; run <= LANES; run *= 2)                                    \
            v = P##_finish(P##_step(v, run - 1, run / 2), run / 4);                              \
        return v;                                                                                \
    }                                                                                            \
    /* The last steps of a merge, for vectors i and i + 1, stay in registers. */                 \
    TARGET static inline void P##_finish_pair(uint32_t *words, ptrdiff_t i, VECTOR a, VECTOR b) { \
        P##_store(words, i, P##_finish(P##_min(a, b), LANES / 2));                               \
        P##_store(words, i + 1, P##_finish(P##_max(a, b), LANES / 2));                           \
    }                                                                                            \
    TARGET static inline void P##_sort(uint32_t *words, ptrdiff_t n) {                           \
        ptrdiff_t count = (n + LANES - 1) / LANES, last = count - 1;                             \
        memset(words + n, 0xFF, LANES * sizeof *words);                                          \
        for (ptrdiff_t i = 0; i < last; i += 2)                                                  \
            P##_finish_pair(words, i, P##_sort_lanes(P##_load(words, i)),                        \
                            P##_flip(P##_sort_lanes(P##_load(words, i + 1)), LANES - 1));        \
        if (count % 2) P##_store(words, last, P##_sort_lanes(P##_load(words, last)));            \
        for (ptrdiff_t half = 2; half < count; half *= 2) {                                      \
            for (ptrdiff_t i = half; i < count; i = (i + 1) | half) {                            \
                ptrdiff_t mirror = i ^ (2 * half - 1);                                           \
                VECTOR a = P##_load(words, mirror), b = P##_flip(P##_load(words, i), LANES - 1); \
                P##_store(words, mirror, P##_min(a, b));                                         \
                P##_store(words, i, P##_flip(P##_max(a, b), LANES - 1));                         \
            }                                                                                    \
            for (ptrdiff_t distance = half / 2; distance > 1; distance /= 2)                     \
                for (ptrdiff_t i = distance; i < count; i = (i + 1) | distance) {                \
                    VECTOR a = P##_load(words, i - distance), b = P##_load(words, i);            \
                    P##_store(words, i - distance, P##_min(a, b));                               \
                    P##_store(words, i, P##_max(a, b));                                          \
                }                                                                                \
            /* A last run that had no other to merge with is still in order. */                  \
            ptrdiff_t end = last & half ? count : last & -(2 * half);                            \
            for (ptrdiff_t i = 0; i + 1 < end; i += 2)                                           \
                P##_finish_pair(words, i, P##_load(words, i), P##_load(words, i + 1));           \
            if (end % 2) P##_store(words, last, P##_finish(P##_load(words, last), LANES / 2));   \
        }                                                                                        \
    }

#ifdef FT_BUILDS_AVX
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

#ifdef FT_BUILDS_VECTORS_128
#define ft4_load(words, i) ft_load_128((words) + 4 * (i))
#define ft4_store(words, i, v) ft_store_128((words) + 4 * (i), v)
#define ft4_min ft_min_128
#define ft4_max ft_max_128

FT_ON_VECTORS_128 static inline ft_u32x4 ft4_flip(ft_u32x4 v, int bits) {
    return bits == 1   ? ft_shuffle(v, v, 1, 0, 3, 2)
           : bits == 2 ? ft_shuffle(v, v, 2, 3, 0, 1)
                       : ft_shuffle(v, v, 3, 2, 1, 0);
}

FT_ON_VECTORS_128 static inline ft_u32x4 ft4_step(ft_u32x4 v, int flip, int upper) {
    ft_u32x4 other = ft4_flip(v, flip), low = ft4_min(v, other), high = ft4_max(v, other);
    if (upper == 1) return ft_shuffle(low, high, 0, 4, 2, 6);
    return flip == 2 ? ft_shuffle(low, high, 0, 1, 4, 5) : ft_shuffle(low, high, 0, 1, 6, 7);
}
FT_BITONIC_SORT(ft4, FT_ON_VECTORS_128, ft_u32x4, 4)
#endif

/* Without vectors, the same network runs on one lane. */
#define FT_ON_ANY_CPU
#define ft1_load(words, i) (words)[i]
#define ft1_store(words, i, v) ((words)[i] = (v))
#define ft1_min(a, b) ((a) < (b) ? (a) : (b))
#define ft1_max(a, b) ((a) < (b) ? (b) : (a))
#define ft1_flip(v, bits) (v)
#define ft1_step(v, flip, upper) (v)
FT_BITONIC_SORT(ft1, FT_ON_ANY_CPU, uint32_t, 1)

/* Beyond this many words, the network's extra log n loses to a radix sort. */
static inline ptrdiff_t ft_network_limit(int simd_level) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level)) return 2048;
    if (ft_has_avx2(simd_level)) return 768;
#endif
    (void)simd_level;
    return ft_has_vectors_128(simd_level) ? 256 : 24;
}

/* The FT_SLACK words past the end are overwritten. */
static inline void ft_sort_words(int simd_level, uint32_t *words, ptrdiff_t n) {
    (void)simd_level;
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level)) ft16_sort(words, n);
    else if (ft_has_avx2(simd_level)) ft8_sort(words, n);
    else
#endif
#ifdef FT_BUILDS_VECTORS_128
    if (ft_has_vectors_128(simd_level)) ft4_sort(words, n);
    else
#endif
        ft1_sort(words, n);
}
