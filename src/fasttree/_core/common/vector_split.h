/* Stable partitions without branches. Flags are 0 or 1. Outputs need FT_SLACK spare words. */
#include "vector_128.h"

enum { FT_GOES_LEFT = 1 << 16 };

/* The scalar code starts at item i, so that it can also finish what whole vectors leave over. */
#define FT_SPLIT_SCALAR(name, TYPE)                                                           \
    static inline ptrdiff_t name##_from(ptrdiff_t i, ptrdiff_t n_left, TYPE *items,           \
                                        ptrdiff_t n, const uint8_t *goes_left, TYPE *right) { \
        for (; i < n; i++) {                                                                  \
            TYPE item = items[i];                                                             \
            items[n_left] = right[i - n_left] = item;                                         \
            n_left += goes_left[i];                                                           \
        }                                                                                     \
        return n_left;                                                                        \
    }
FT_SPLIT_SCALAR(ft_split_wholes, int32_t)
FT_SPLIT_SCALAR(ft_split_reals, double)

static inline void ft_split_entries_from(ptrdiff_t i, ptrdiff_t n_left, const uint32_t *entries,
                                         ptrdiff_t n, const uint32_t *moves, uint32_t *left,
                                         uint32_t *right) {
    for (; i < n; i++) {
        uint32_t move = moves[entries[i] & 0xFFFF];
        left[n_left] = right[i - n_left] = (entries[i] & 0xFFFF0000) | (move & 0xFFFF);
        n_left += move >> 16;
    }
}

#ifdef FT_BUILDS_VECTORS_128
/* The lanes whose bits are set in a mask, as hexadecimal digits: 0b1101 gives 0x320. */
#define FT_ADD_LANE(rest, mask, k) ((rest) << 4 * ((mask) >> k & 1) | k * ((mask) >> k & 1))
#define FT_ADD_LANES(rest, mask, j, k) FT_ADD_LANE(FT_ADD_LANE(rest, mask, k), mask, j)
#define FT_LANES_OF_4(rest, mask) FT_ADD_LANES(FT_ADD_LANES(rest, mask, 2, 3), mask, 0, 1)
#define FT_LANES_OF(m) FT_LANES_OF_4(FT_ADD_LANES(FT_ADD_LANES(0u, m, 6, 7), m, 4, 5), m)
#define FT_LIST_4(F, m) F(m), F(m + 1), F(m + 2), F(m + 3)
#define FT_LIST_16(F, m) \
    FT_LIST_4(F, m), FT_LIST_4(F, m + 4), FT_LIST_4(F, m + 8), FT_LIST_4(F, m + 12)
#define FT_LIST_64(F, m) \
    FT_LIST_16(F, m), FT_LIST_16(F, m + 16), FT_LIST_16(F, m + 32), FT_LIST_16(F, m + 48)

#define FT_BYTES_OF_LANE(m, k) (0x03020100u + 0x04040404u * (FT_LANES_OF_4(0u, m) >> 4 * k & 3))
#define FT_BYTES_OF(m) \
    {FT_BYTES_OF_LANE(m, 0), FT_BYTES_OF_LANE(m, 1), FT_BYTES_OF_LANE(m, 2), FT_BYTES_OF_LANE(m, 3)}
static const ft_u32x4 ft_bytes_of_mask[16] = {FT_LIST_16(FT_BYTES_OF, 0)};

/* Writes the 32-bit lanes that `mask` names at `left`, and the others at `right`. */
FT_ON_VECTORS_128 static inline void ft_store_sides_128(const void *lanes, unsigned mask,
                                                        void *left, void *right) {
    ft_u32x4 v = ft_load_128(lanes);
    ft_store_128(left, ft_pick_bytes(v, ft_bytes_of_mask[mask]));
    ft_store_128(right, ft_pick_bytes(v, ft_bytes_of_mask[mask ^ 15]));
}

/* One product gathers a vector's flags into a mask of 32-bit lanes, and another adds them up. */
#define FT_SPLIT_BY_TABLE(name, SUFFIX, TARGET, TYPE, ITEMS)                                     \
    TARGET static inline ptrdiff_t name##SUFFIX(TYPE *items, ptrdiff_t n,                        \
                                                const uint8_t *goes_left, TYPE *right) {         \
        const uint64_t bits = sizeof(TYPE) == 4 ? 0x0102040810204080ULL : 0x030C30C000000000ULL; \
        ptrdiff_t i = 0, n_left = 0;                                                             \
        for (; i + ITEMS <= n; i += ITEMS) {                                                     \
            uint64_t flags = 0;                                                                  \
            memcpy(&flags, goes_left + i, ITEMS);                                                \
            ft_store_sides##SUFFIX(items + i, (unsigned)(flags * bits >> 56), items + n_left,    \
                                   right + (i - n_left));                                        \
            n_left += flags * 0x0101010101010101ULL >> 56;                                       \
        }                                                                                        \
        return name##_from(i, n_left, items, n, goes_left, right);                               \
    }
FT_SPLIT_BY_TABLE(ft_split_wholes, _128, FT_ON_VECTORS_128, int32_t, 4)
FT_SPLIT_BY_TABLE(ft_split_reals, _128, FT_ON_VECTORS_128, double, 2)

FT_ON_VECTORS_128 static inline void ft_split_entries_128(const uint32_t *entries, ptrdiff_t n,
                                                          const uint32_t *moves, uint32_t *left,
                                                          uint32_t *right) {
    const ft_u32x4 flag_bytes = {0x0E0A0602};
    ptrdiff_t i = 0, n_left = 0;
    for (; i + 4 <= n; i += 4) {
        const uint32_t *e = entries + i;
        ft_u32x4 move = {moves[e[0] & 0xFFFF], moves[e[1] & 0xFFFF], moves[e[2] & 0xFFFF],
                         moves[e[3] & 0xFFFF]};
        ft_u32x4 v = (ft_load_128(e) & 0xFFFF0000) | (move & 0xFFFF);
        uint32_t flags = ft_pick_bytes(move, flag_bytes)[0];
        ft_store_sides_128(&v, flags * 0x01020408u >> 24, left + n_left, right + (i - n_left));
        n_left += flags * 0x01010101u >> 24;
    }
    ft_split_entries_from(i, n_left, entries, n, moves, left, right);
}
#define FT_IF_VECTORS_128(simd_level, call) ft_has_vectors_128(simd_level) ? call:
#else
#define FT_IF_VECTORS_128(simd_level, call)
#endif

#ifdef FT_BUILDS_AVX
static const uint32_t ft_lanes_of_mask[256] = {
    FT_LIST_64(FT_LANES_OF, 0), FT_LIST_64(FT_LANES_OF, 64), FT_LIST_64(FT_LANES_OF, 128),
    FT_LIST_64(FT_LANES_OF, 192)};

FT_ON_AVX2 static inline __m256i ft_compress_avx2(__m256i v, unsigned mask) {
    const __m256i shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    __m256i lanes = _mm256_srlv_epi32(_mm256_set1_epi32((int)ft_lanes_of_mask[mask]), shifts);
    return _mm256_permutevar8x32_epi32(v, lanes);
}

FT_ON_AVX2 static inline void ft_store_sides_avx2(const void *lanes, unsigned mask, void *left,
                                                  void *right) {
    __m256i v = _mm256_loadu_si256(lanes);
    _mm256_storeu_si256(left, ft_compress_avx2(v, mask));
    _mm256_storeu_si256(right, ft_compress_avx2(v, mask ^ 255));
}
FT_SPLIT_BY_TABLE(ft_split_wholes, _avx2, FT_ON_AVX2, int32_t, 8)
FT_SPLIT_BY_TABLE(ft_split_reals, _avx2, FT_ON_AVX2, double, 4)

#define ft_split_entries_avx2 ft_split_entries_128 /* AVX2's gather is slower than four loads */

#define FT_SPLIT_AVX512(name, TYPE, LANES, EPI)                                                \
    FT_ON_AVX512 static inline ptrdiff_t name##_avx512(TYPE *items, ptrdiff_t n,               \
                                                       const uint8_t *goes_left, TYPE *right) { \
        ptrdiff_t n_left = 0;                                                                  \
        for (ptrdiff_t i = 0; i < n; i += LANES) {                                             \
            unsigned valid = _bzhi_u32(0xFFFF, n - i < LANES ? (unsigned)(n - i) : LANES);     \
            __m512i v = _mm512_maskz_loadu_##EPI(valid, items + i);                            \
            __m128i flags = _mm_maskz_loadu_epi8(valid, goes_left + i);                        \
            unsigned left = _mm_test_epi8_mask(flags, flags);                                  \
            _mm512_mask_storeu_##EPI(items + n_left, valid, _mm512_maskz_compress_##EPI(left, v)); \
            _mm512_storeu_si512(right + (i - n_left), _mm512_maskz_compress_##EPI(~left, v));  \
            n_left += _mm_popcnt_u32(left);                                                    \
        }                                                                                      \
        return n_left;                                                                         \
    }
FT_SPLIT_AVX512(ft_split_wholes, int32_t, 16, epi32)
FT_SPLIT_AVX512(ft_split_reals, double, 8, epi64)

FT_ON_AVX512 static inline void ft_split_entries_avx512(const uint32_t *entries, ptrdiff_t n,
                                                        const uint32_t *moves, uint32_t *left,
                                                        uint32_t *right) {
    const __m512i position_mask = _mm512_set1_epi32(0xFFFF);
    ptrdiff_t n_left = 0;
    for (ptrdiff_t i = 0; i < n; i += 16) {
        __mmask16 valid = (__mmask16)_bzhi_u32(0xFFFF, n - i < 16 ? (unsigned)(n - i) : 16);
        __m512i v = _mm512_maskz_loadu_epi32(valid, entries + i);
        __m512i move = n <= 32 ? _mm512_permutex2var_epi32(_mm512_loadu_si512(moves), v,
                                                           _mm512_loadu_si512(moves + 16))
                               : _mm512_i32gather_epi32(_mm512_and_si512(v, position_mask), moves, 4);
        __mmask16 is_left = _mm512_test_epi32_mask(move, _mm512_set1_epi32(FT_GOES_LEFT));
        v = _mm512_mask_mov_epi16(v, 0x55555555, move);
        _mm512_storeu_si512(left + n_left, _mm512_maskz_compress_epi32(is_left, v));
        _mm512_storeu_si512(right + (i - n_left), _mm512_maskz_compress_epi32(~is_left, v));
        n_left += _mm_popcnt_u32(is_left);
    }
}
#define FT_IF_AVX(simd_level, name, ...)                   \
    ft_has_avx512(simd_level) ? name##_avx512(__VA_ARGS__) \
    : ft_has_avx2(simd_level) ? name##_avx2(__VA_ARGS__):
#else
#define FT_IF_AVX(simd_level, name, ...)
#endif

/* Calls the widest version of `name` that the CPU has. */
#define FT_WIDEST(simd_level, name, ...)                            \
    ((void)(simd_level), FT_IF_AVX(simd_level, name, __VA_ARGS__)   \
         FT_IF_VECTORS_128(simd_level, name##_128(__VA_ARGS__)) name##_from(0, 0, __VA_ARGS__))

/* Moves item i to the front if goes_left[i], and returns how many went there. */
#define FT_SPLIT(name, TYPE)                                                               \
    static inline ptrdiff_t name(int simd_level, TYPE *items, ptrdiff_t n,                 \
                                 const uint8_t *goes_left, void *spare) {                  \
        ptrdiff_t n_left = FT_WIDEST(simd_level, name, items, n, goes_left, (TYPE *)spare); \
        memcpy(items + n_left, spare, (n - n_left) * sizeof(TYPE));                        \
        return n_left;                                                                     \
    }
FT_SPLIT(ft_split_wholes, int32_t)
FT_SPLIT(ft_split_reals, double)

/* An entry's low 16 bits pick its move: its new low bits, plus FT_GOES_LEFT if it does. There is
 * room for at least 32 moves. */
static inline void ft_split_entries(int simd_level, const uint32_t *entries, ptrdiff_t n,
                                    const uint32_t *moves, uint32_t *left, uint32_t *right) {
    FT_WIDEST(simd_level, ft_split_entries, entries, n, moves, left, right);
}
