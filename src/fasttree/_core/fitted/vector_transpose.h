/* Turns rows of floats into columns, four at a time. */
#ifndef FT_VECTOR_TRANSPOSE_H
#define FT_VECTOR_TRANSPOSE_H
#include "coming.h"
#include "vector_128.h"

#ifdef FT_BUILDS_AVX
/* Four cells of row i, and beside them those of row i + 4. */
FT_ON_AVX2 static inline __m256 ft_two_rows(const char *cells, ptrdiff_t stride) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps((const float *)cells)),
                                _mm_loadu_ps((const float *)(cells + 4 * stride)), 1);
}

FT_ON_AVX2 static void ft_transpose_avx2(const char *cells, ptrdiff_t stride, ptrdiff_t n_rows,
                                         float *out, ptrdiff_t height, ft_coming *given) {
    ft_coming coming = *given;
    for (ptrdiff_t i = 0; i < n_rows; i += 8, cells += 8 * stride, out += 8) {
        ft_fetch_lines(&coming, 1);
        __m256 a = ft_two_rows(cells, stride), b = ft_two_rows(cells + stride, stride);
        __m256 c = ft_two_rows(cells + 2 * stride, stride);
        __m256 d = ft_two_rows(cells + 3 * stride, stride);
        __m256 ab_low = _mm256_unpacklo_ps(a, b), ab_high = _mm256_unpackhi_ps(a, b);
        __m256 cd_low = _mm256_unpacklo_ps(c, d), cd_high = _mm256_unpackhi_ps(c, d);
        _mm256_storeu_ps(out, _mm256_shuffle_ps(ab_low, cd_low, 0x44));
        _mm256_storeu_ps(out + height, _mm256_shuffle_ps(ab_low, cd_low, 0xEE));
        _mm256_storeu_ps(out + 2 * height, _mm256_shuffle_ps(ab_high, cd_high, 0x44));
        _mm256_storeu_ps(out + 3 * height, _mm256_shuffle_ps(ab_high, cd_high, 0xEE));
    }
    *given = coming;
}
#endif

#ifdef FT_BUILDS_VECTORS_128
FT_ON_VECTORS_128 static void ft_transpose_128(const char *cells, ptrdiff_t stride,
                                               ptrdiff_t n_rows, float *out, ptrdiff_t height,
                                               ft_coming *given) {
    ft_coming coming = *given;
    for (ptrdiff_t i = 0; i < n_rows; i += 4, cells += 4 * stride, out += 4) {
        ft_fetch_lines(&coming, 1);
        ft_u32x4 a = ft_load_128(cells), b = ft_load_128(cells + stride);
        ft_u32x4 c = ft_load_128(cells + 2 * stride), d = ft_load_128(cells + 3 * stride);
        ft_u32x4 ab_low = ft_shuffle(a, b, 0, 4, 1, 5), ab_high = ft_shuffle(a, b, 2, 6, 3, 7);
        ft_u32x4 cd_low = ft_shuffle(c, d, 0, 4, 1, 5), cd_high = ft_shuffle(c, d, 2, 6, 3, 7);
        ft_store_128(out, ft_shuffle(ab_low, cd_low, 0, 1, 4, 5));
        ft_store_128(out + height, ft_shuffle(ab_low, cd_low, 2, 3, 6, 7));
        ft_store_128(out + 2 * height, ft_shuffle(ab_high, cd_high, 0, 1, 4, 5));
        ft_store_128(out + 3 * height, ft_shuffle(ab_high, cd_high, 2, 3, 6, 7));
    }
    *given = coming;
}
#endif

/* Copies four adjacent columns, of rows that are `stride` bytes apart, to columns of `out` that are
 * `height` floats apart. */
static inline void ft_transpose(int simd_level, const char *cells, ptrdiff_t stride,
                                ptrdiff_t n_rows, float *out, ptrdiff_t height, ft_coming *coming) {
    ptrdiff_t i = 0;
    (void)simd_level, (void)coming;
#ifdef FT_BUILDS_AVX
    if (ft_has_avx2(simd_level))
        ft_transpose_avx2(cells, stride, i = n_rows & ~7, out, height, coming);
#endif
#ifdef FT_BUILDS_VECTORS_128
    if (i == 0 && ft_has_vectors_128(simd_level))
        ft_transpose_128(cells, stride, i = n_rows & ~3, out, height, coming);
#endif
    for (; i < n_rows; i++)
        for (int k = 0; k < 4; k++) memcpy(out + k * height + i, cells + i * stride + 4 * k, 4);
}

#endif
