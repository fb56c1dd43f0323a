/* Transposes, for binning a row-major table. They need only the 128-bit vectors that every x86-64
 * and 64-bit Arm CPU has. */
#include "cpu.h"

#if defined(FT_BUILDS_VECTORS_128) && (defined(__clang__) || __GNUC__ >= 12)
#define FT_BUILDS_SHUFFLES 1
typedef float ft_floats __attribute__((vector_size(16)));
typedef uint8_t ft_bytes __attribute__((vector_size(16)));
#define ft_zip_low_floats(a, b) __builtin_shufflevector(a, b, 0, 4, 1, 5)
#define ft_zip_high_floats(a, b) __builtin_shufflevector(a, b, 2, 6, 3, 7)
#define ft_zip_low_bytes(a, b) \
    __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
#define ft_zip_high_bytes(a, b) \
    __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
#endif

/* Four neighbouring float32 columns of `n` rows become four rows of `out`, `width` apart.
 * `n` is a multiple of 4. */
static inline void ft_read_four_columns(const char *first, ptrdiff_t stride, ptrdiff_t n,
                                        float *out, ptrdiff_t width) {
#ifdef FT_BUILDS_SHUFFLES
    for (ptrdiff_t i = 0; i < n; i += 4) {
        ft_floats v[4];
        for (int k = 0; k < 4; k++) memcpy(&v[k], first + (i + k) * stride, 16);
        ft_floats a = ft_zip_low_floats(v[0], v[2]), b = ft_zip_low_floats(v[1], v[3]);
        ft_floats c = ft_zip_high_floats(v[0], v[2]), d = ft_zip_high_floats(v[1], v[3]);
        v[0] = ft_zip_low_floats(a, b), v[1] = ft_zip_high_floats(a, b);
        v[2] = ft_zip_low_floats(c, d), v[3] = ft_zip_high_floats(c, d);
        for (int k = 0; k < 4; k++) memcpy(out + k * width + i, &v[k], 16);
    }
#else
    for (ptrdiff_t i = 0; i < n; i++)
        for (int k = 0; k < 4; k++) memcpy(out + k * width + i, first + i * stride + 4 * k, 4);
#endif
}

/* Eight columns of bytes become the first eight bytes of `n` rows; `n` is a multiple of 16. */
static inline void ft_write_eight_columns(const uint8_t **columns, ptrdiff_t n, uint8_t *rows,
                                          ptrdiff_t width) {
    const uint8_t *from[8];
    memcpy(from, columns, sizeof from);
    for (ptrdiff_t i = 0; i < n; i += 16) {
#ifdef FT_BUILDS_SHUFFLES
        ft_bytes v[8], w[8];
        for (int k = 0; k < 8; k++) memcpy(&v[k], from[k] + i, 16);
        for (int round = 0; round < 3; round++) {
            for (int k = 0; k < 4; k++) {
                w[2 * k] = ft_zip_low_bytes(v[k], v[k + 4]);
                w[2 * k + 1] = ft_zip_high_bytes(v[k], v[k + 4]);
            }
            for (int k = 0; k < 8; k++) v[k] = w[k];
        }
        for (int k = 0; k < 16; k++) memcpy(rows + (i + k) * width, (uint8_t *)v + 8 * k, 8);
#else
        for (int j = 0; j < 16; j++)
            for (int k = 0; k < 8; k++) rows[(i + j) * width + k] = from[k][i + j];
#endif
    }
}
