/* Stable partitions without branches. Flags are 0 or 1. Outputs need FT_SLACK spare words. */
#include "cpu.h"

enum { FT_GOES_LEFT = 1 << 16 };

#ifdef FT_X86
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
    const __m512i place_mask = _mm512_set1_epi32(0xFFFF);
    ptrdiff_t n_left = 0;
    for (ptrdiff_t i = 0; i < n; i += 16) {
        __mmask16 valid = (__mmask16)_bzhi_u32(0xFFFF, n - i < 16 ? (unsigned)(n - i) : 16);
        __m512i v = _mm512_maskz_loadu_epi32(valid, entries + i);
        __m512i move = n <= 32 ? _mm512_permutex2var_epi32(_mm512_loadu_si512(moves), v,
                                                           _mm512_loadu_si512(moves + 16))
                               : _mm512_i32gather_epi32(_mm512_and_si512(v, place_mask), moves, 4);
        __mmask16 is_left = _mm512_test_epi32_mask(move, _mm512_set1_epi32(FT_GOES_LEFT));
        v = _mm512_mask_mov_epi16(v, 0x55555555, move);
        _mm512_storeu_si512(left + n_left, _mm512_maskz_compress_epi32(is_left, v));
        _mm512_storeu_si512(right + (i - n_left), _mm512_maskz_compress_epi32(~is_left, v));
        n_left += _mm_popcnt_u32(is_left);
    }
}
#define FT_IF_AVX512(path, call, otherwise) ((path) == FT_AVX512 ? call : otherwise)
#else
#define FT_IF_AVX512(path, call, otherwise) ((void)(path), otherwise)
#endif

/* Moves item i to the front if goes_left[i], and returns how many went there. */
#define FT_SPLIT(name, TYPE)                                                                   \
    static inline ptrdiff_t name##_portable(TYPE *items, ptrdiff_t n, const uint8_t *goes_left, \
                                            TYPE *right) {                                     \
        ptrdiff_t n_left = 0;                                                                  \
        for (ptrdiff_t i = 0; i < n; i++) {                                                    \
            TYPE item = items[i];                                                              \
            items[n_left] = right[i - n_left] = item;                                          \
            n_left += goes_left[i];                                                            \
        }                                                                                      \
        return n_left;                                                                         \
    }                                                                                          \
    static inline ptrdiff_t name(int path, TYPE *items, ptrdiff_t n, const uint8_t *goes_left, \
                                 void *spare) {                                                \
        ptrdiff_t n_left = FT_IF_AVX512(path, name##_avx512(items, n, goes_left, spare),       \
                                        name##_portable(items, n, goes_left, spare));          \
        memcpy(items + n_left, spare, (n - n_left) * sizeof(TYPE));                            \
        return n_left;                                                                         \
    }
FT_SPLIT(ft_split_wholes, int32_t)
FT_SPLIT(ft_split_reals, double)

/* An entry's low 16 bits pick its move: its new low bits, plus FT_GOES_LEFT if it does. There is
 * room for at least 32 moves. */
static inline void ft_split_entries(int path, const uint32_t *entries, ptrdiff_t n,
                                    const uint32_t *moves, uint32_t *left, uint32_t *right) {
#ifdef FT_X86
    if (path == FT_AVX512) {
        ft_split_entries_avx512(entries, n, moves, left, right);
        return;
    }
#endif
    ptrdiff_t n_left = 0;
    (void)path;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint32_t move = moves[entries[i] & 0xFFFF];
        left[n_left] = right[i - n_left] = (entries[i] & 0xFFFF0000) | (move & 0xFFFF);
        n_left += move >> 16;
    }
}
