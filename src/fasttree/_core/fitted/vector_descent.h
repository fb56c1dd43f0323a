/* The passes of descent.pyx for one tree, eight lanes at a time. packed.pxd describes the nodes.
 *
 * A lane is one word: its node, whether it has arrived and on which side, and its row. */
#ifndef FT_VECTOR_DESCENT_H
#define FT_VECTOR_DESCENT_H
#include "coming.h"

enum { FT_ROW_BITS = 8, FT_RIGHT = 1 << FT_ROW_BITS, FT_ARRIVED = 2 * FT_RIGHT };
enum { FT_NODE_SHIFT = FT_ROW_BITS + 2 };
enum { FT_FEW_LANES = 16 }; /* a step of vectors takes long, and these would wait for each */
enum { FT_KEYS, FT_KEYS_WITH_MISSING, FT_KEYS_WITH_LEVELS, FT_FLOATS, FT_DOUBLES };

typedef struct {
    const char *nodes, *cells;
    int32_t row_stride, column_stride; /* in bytes; no cell is more than 2 GB away */
    const int32_t *rows; /* where the tile's rows are among floats or doubles; NULL if in order */
    int mode, is_wide;
    ft_coming *coming;
    size_t (*exact_side)(const void *node, const char *cell, const void *context, ptrdiff_t row);
    const void *context;
} ft_descent;

#ifdef FT_BUILDS_AVX
/* For each mask, the lanes that it holds, and then the others. */
static uint8_t ft_lane_orders[256][8];

static void ft_prepare_descent(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int side = 1, n = 0; side >= 0; side--)
            for (int lane = 0; lane < 8; lane++)
                if ((mask >> lane & 1) == side) ft_lane_orders[mask][n++] = (uint8_t)lane;
}

typedef int32_t ft_i32x8 __attribute__((vector_size(32)));
typedef uint32_t ft_u32x8 __attribute__((vector_size(32)));
#define ft_signs(v) _mm256_movemask_ps((__m256)(v))
#define ft_by_sign(v, if_set, otherwise) \
    ((ft_i32x8)_mm256_blendv_ps((__m256)(otherwise), (__m256)(if_set), (__m256)(v)))
#define ft_shifted_left(v, n) ((ft_i32x8)((ft_u32x8)(v) << (n)))

/* These two follow keys.pxd. */
FT_ON_AVX2 static inline ft_i32x8 ft_keys_of_bits(ft_i32x8 bits) {
    ft_i32x8 size = bits & INT32_MAX, is_nan = size > 0x7F800000;
    return (ft_i32x8)_mm256_sign_epi32((__m256i)size, (__m256i)(bits & ~is_nan)) |
           (ft_i32x8)((ft_u32x8)is_nan >> 1);
}

FT_ON_AVX2 static inline ft_i32x8 ft_keys_of_doubles(const char *cells, ft_i32x8 offsets) {
    const double *base = (const double *)cells;
    __m256d low = _mm256_i32gather_pd(base, _mm256_castsi256_si128((__m256i)offsets), 1);
    __m256d high = _mm256_i32gather_pd(base, _mm256_extracti128_si256((__m256i)offsets, 1), 1);
    __m128 near_low = _mm256_cvtpd_ps(low), near_high = _mm256_cvtpd_ps(high);
    __m256 is_below = _mm256_shuffle_ps((__m256)(_mm256_cvtps_pd(near_low) < low),
                                        (__m256)(_mm256_cvtps_pd(near_high) < high), 0x88);
    return ft_keys_of_bits((ft_i32x8)_mm256_set_m128(near_high, near_low)) -
           (ft_i32x8)_mm256_permute4x64_epi64((__m256i)is_below, 0xD8);
}

/* The first four words of the nodes of lanes i and i + 4. */
FT_ON_AVX2 static inline __m256 ft_two_nodes(const char *nodes, const uint32_t *lanes,
                                             size_t size) {
    return _mm256_loadu2_m128((const float *)(nodes + (lanes[4] >> FT_NODE_SHIFT) * size),
                              (const float *)(nodes + (lanes[0] >> FT_NODE_SHIFT) * size));
}

/* `side_of` and the jump, for eight lanes. A flag of `column` is shifted to the sign to be read. */
FT_ON_AVX2 static inline ft_i32x8 ft_step(const ft_descent *job, const uint32_t *own, int mode,
                                          int is_wide) {
    const char *nodes = job->nodes;
    size_t size = is_wide ? 20 : 16;
    ft_u32x8 lanes = (ft_u32x8)_mm256_loadu_si256((const __m256i *)own);
    __m256 a = ft_two_nodes(nodes, own, size), b = ft_two_nodes(nodes, own + 1, size);
    __m256 c = ft_two_nodes(nodes, own + 2, size), d = ft_two_nodes(nodes, own + 3, size);
    __m256 ab_low = _mm256_unpacklo_ps(a, b), ab_high = _mm256_unpackhi_ps(a, b);
    __m256 cd_low = _mm256_unpacklo_ps(c, d), cd_high = _mm256_unpackhi_ps(c, d);
    ft_i32x8 key = (ft_i32x8)_mm256_shuffle_ps(ab_low, cd_low, 0x44);
    ft_i32x8 rest = (ft_i32x8)_mm256_shuffle_ps(ab_low, cd_low, 0xEE);
    ft_u32x8 column = (ft_u32x8)_mm256_shuffle_ps(ab_high, cd_high, 0x44);
    ft_i32x8 jumps = (ft_i32x8)_mm256_shuffle_ps(ab_high, cd_high, 0xEE);

    ft_i32x8 rows = (ft_i32x8)lanes & ((1 << FT_ROW_BITS) - 1);
    if (mode >= FT_FLOATS && job->rows)
        rows = (ft_i32x8)_mm256_i32gather_epi32(job->rows, (__m256i)rows, 4);
    ft_i32x8 index = (ft_i32x8)(column >> 8);
    ft_i32x8 offsets = mode < FT_FLOATS ? (index << FT_ROW_BITS | rows) << 2
                                        : index * job->column_stride + rows * job->row_stride;
    ft_i32x8 cell = mode == FT_DOUBLES ? ft_keys_of_doubles(job->cells, offsets)
                                       : (ft_i32x8)_mm256_i32gather_epi32((const int *)job->cells,
                                                                          (__m256i)offsets, 1);
    if (mode == FT_FLOATS) cell = ft_keys_of_bits(cell);

    ft_u32x8 shift = column & (uint32_t)(mode != FT_KEYS);
    /* Of these two, only the sign counts. */
    ft_i32x8 goes_right = (ft_i32x8)((ft_u32x8)cell + shift) > (ft_i32x8)((ft_u32x8)key + shift);
    ft_i32x8 is_unsure = cell == key;
    if (mode == FT_KEYS_WITH_LEVELS) {
        ft_i32x8 word = ft_by_sign(ft_shifted_left(cell, 26), rest, key);
        ft_i32x8 splits_levels = ft_shifted_left(column, 30);
        ft_i32x8 own_bit = ft_shifted_left(word, (ft_u32x8)~cell & 31);
        goes_right = ft_by_sign(splits_levels, own_bit, goes_right);
        is_unsure |= splits_levels & ft_shifted_left(column, 29);
    }
    if (__builtin_expect(ft_signs(is_unsure), 0)) {
        int32_t sides[8], at[8];
        memcpy(sides, &goes_right, sizeof sides), memcpy(at, &offsets, sizeof at);
        for (unsigned left = ft_signs(is_unsure); left; left &= left - 1) {
            int k = __builtin_ctz(left);
            sides[k] = -(int32_t)job->exact_side(nodes + (own[k] >> FT_NODE_SHIFT) * size,
                                                 job->cells + at[k], job->context,
                                                 own[k] & ((1 << FT_ROW_BITS) - 1));
        }
        memcpy(&goes_right, sides, sizeof sides);
    }

    ft_i32x8 jump;
    if (is_wide)
        jump = (ft_i32x8)_mm256_mask_i32gather_epi32((__m256i)jumps, (const int *)(nodes + 16),
                                                     (__m256i)((lanes >> FT_NODE_SHIFT) * 5),
                                                     (__m256i)goes_right, 4);
    else
        jump = ft_by_sign(goes_right, jumps, ft_shifted_left(jumps, 16)) >> 16;
    ft_i32x8 arrival = (jump == 0) & (FT_ARRIVED | (goes_right >> 31 & FT_RIGHT));
    return (ft_i32x8)(lanes + (ft_u32x8)ft_shifted_left(jump, FT_NODE_SHIFT)) | arrival;
}

FT_ON_AVX2 static inline __m256i ft_chosen_lanes(__m256i lanes, unsigned mask) {
    __m128i order = _mm_loadl_epi64((const __m128i *)ft_lane_orders[mask]);
    return _mm256_permutevar8x32_epi32(lanes, _mm256_cvtepu8_epi32(order));
}

/* Puts each of the `n` lanes on one list or the other. Returns how many are still moving. */
FT_ON_AVX2 static inline ptrdiff_t ft_part_lanes(const uint32_t *lanes, ptrdiff_t n,
                                                 uint32_t *moving, uint32_t *arrived) {
    const uint32_t *first = moving;
    for (; n > 0; n -= 8, lanes += 8) {
        __m256i own = _mm256_loadu_si256((const __m256i *)lanes);
        unsigned all = _bzhi_u32(255, n < 8 ? (unsigned)n : 8);
        unsigned done = ft_signs(ft_shifted_left(own, 30 - FT_ROW_BITS)) & all;
        _mm256_storeu_si256((__m256i *)moving, ft_chosen_lanes(own, done ^ all));
        _mm256_storeu_si256((__m256i *)arrived, ft_chosen_lanes(own, done));
        moving += __builtin_popcount(done ^ all), arrived += __builtin_popcount(done);
    }
    return moving - first;
}

/* Parting has a loop of its own, so that no step waits for the addresses of its stores. */
FT_ON_AVX2 static inline ptrdiff_t ft_passes(const ft_descent *given, uint32_t *lanes, ptrdiff_t n,
                                             uint32_t *arrived, int mode, int is_wide) {
    const ft_descent job = *given;
    ft_coming coming = *job.coming;
    uint32_t moving[(1 << FT_ROW_BITS) + FT_SLACK], *end = arrived + n;
    while ((n = ft_part_lanes(lanes, n, moving, end - n)) > FT_FEW_LANES) {
        _mm256_storeu_si256((__m256i *)(moving + n), _mm256_set1_epi32(moving[0]));
        for (ptrdiff_t i = 0; i < n; i += 8) {
            ft_fetch_lines(&coming, 4);
            _mm256_storeu_si256((__m256i *)(lanes + i),
                                (__m256i)ft_step(&job, moving + i, mode, is_wide));
        }
    }
    *job.coming = coming;
    memcpy(lanes, moving, FT_FEW_LANES * sizeof *lanes);
    return n;
}

FT_ON_AVX2 static ptrdiff_t ft_descend_avx2(const ft_descent *job, uint32_t *lanes, ptrdiff_t n,
                                            uint32_t *arrived) {
#define FT_CASE(mode)                                                    \
    case mode:                                                           \
        return job->is_wide ? ft_passes(job, lanes, n, arrived, mode, 1) \
                            : ft_passes(job, lanes, n, arrived, mode, 0);
    switch (job->mode) {
        FT_CASE(FT_KEYS) FT_CASE(FT_KEYS_WITH_MISSING) FT_CASE(FT_KEYS_WITH_LEVELS)
        FT_CASE(FT_FLOATS) FT_CASE(FT_DOUBLES)
    }
#undef FT_CASE
    return n;
}
#else
static void ft_prepare_descent(void) {}
#endif

/* Moves lanes on until few are left, and returns how many; without vectors, all. The others are
 * then in `arrived`, in any order. Both lists need FT_SLACK. */
static inline ptrdiff_t ft_descend(int simd_level, const ft_descent *job, uint32_t *lanes,
                                   ptrdiff_t n, uint32_t *arrived) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx2(simd_level)) return ft_descend_avx2(job, lanes, n, arrived);
#endif
    return (void)simd_level, (void)job, (void)lanes, (void)arrived, n;
}

#endif
