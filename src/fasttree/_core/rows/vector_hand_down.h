/* Splits each sorted column of a node between its children, keeping the order.
 *
 * An entry's low 16 bits are its row's position, which becomes its position in the child: sides
 * L R R L L give 0 0 1 1 2. `left` and `right` take one column after another, and need FT_SLACK
 * spare words. `moves` has room for n + 32 words. */
/* cpu.pxd has included vector_split.h. */
#include "cpu.h"

#ifdef FT_BUILDS_AVX
#define FT_FOR_EACH_VECTOR_OF_ENTRIES(MOVE)                                                    \
    for (ptrdiff_t j = 0; j < n_columns; j++, left += n_left, right += n - n_left) {           \
        const uint32_t *entries = words + entries_at[columns[j]];                              \
        ptrdiff_t i = 0, done_left = 0;                                                        \
        do {                                                                                   \
            __m512i v = _mm512_loadu_si512(entries + i), move;                                 \
            __mmask16 is_left;                                                                 \
            MOVE;                                                                              \
            v = _mm512_mask_mov_epi16(v, 0x55555555, move);                                    \
            _mm512_storeu_si512(left + done_left, _mm512_mask_compress_epi32(v, is_left, v));  \
            _mm512_storeu_si512(right + (i - done_left),                                       \
                                _mm512_mask_compress_epi32(v, _knot_mask16(is_left), v));      \
            done_left += _mm_popcnt_u32(is_left);                                              \
        } while ((i += 16) < n);                                                               \
    }

/* Gathers are slow, so the new positions are worked out in registers. The stale entries past a
 * column's end come last on either side, where the next column overwrites them. */
FT_ON_AVX512 static inline void ft_split_columns_avx512(
    const uint32_t *words, const ptrdiff_t *entries_at, const int32_t *columns, ptrdiff_t n_columns,
    const uint8_t *goes_left, ptrdiff_t n, ptrdiff_t n_left, uint32_t *left, uint32_t *right) {
    /* For each 16 rows: a bit for each that goes left, below the number that went left before. */
    uint32_t blocks[64];
    blocks[0] = 0; /* n is never 0, but the compiler cannot know */
    for (ptrdiff_t i = 0, before = 0; i < n; i += 16) {
        __m128i flags = _mm_maskz_loadu_epi8(_bzhi_u32(0xFFFF, n - i < 16 ? n - i : 16), goes_left + i);
        uint32_t bits = _mm_test_epi8_mask(flags, flags);
        blocks[i / 16] = (uint32_t)before << 16 | bits;
        before += _mm_popcnt_u32(bits);
    }
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    if (n <= 32) {
        const __m512i left_flag = _mm512_set1_epi32(FT_GOES_LEFT), to_left = lanes | left_flag;
        __m512i low = _mm512_mask_expand_epi32(_mm512_maskz_expand_epi32(~blocks[0], lanes),
                                               blocks[0], to_left), high = low;
        if (n > 16) {
            __m512i before = _mm512_set1_epi32(blocks[1] >> 16);
            __m512i to_right = _mm512_sub_epi32(_mm512_add_epi32(lanes, _mm512_set1_epi32(16)), before);
            high = _mm512_mask_expand_epi32(_mm512_maskz_expand_epi32(~blocks[1], to_right),
                                            blocks[1], _mm512_add_epi32(to_left, before));
        }
        FT_FOR_EACH_VECTOR_OF_ENTRIES({
            move = _mm512_permutex2var_epi32(low, v, high);
            is_left = _mm512_test_epi32_mask(move, left_flag);
        })
        return;
    }
    __m512i table[4];
    for (int k = 0; k < 4; k++) {
        ptrdiff_t rest = (n + 15) / 16 - 16 * k;
        table[k] = _mm512_maskz_loadu_epi32(_bzhi_u32(0xFFFF, rest > 0 ? rest : 0), blocks + 16 * k);
    }
    const __m512i bit_of = _mm512_sllv_epi32(_mm512_set1_epi32(1), lanes);
    const __m512i below_of = _mm512_sub_epi32(bit_of, _mm512_set1_epi32(1));
    const __m512i nibble = _mm512_set1_epi8(15);
    const __m512i bits_in = _mm512_broadcast_i32x4(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    FT_FOR_EACH_VECTOR_OF_ENTRIES({
        __m512i index = _mm512_srli_epi32(v, 4);
        __m512i block = _mm512_permutex2var_epi32(table[0], index, table[1]);
        if (n > 512)
            block = _mm512_mask_mov_epi32(block, _mm512_test_epi32_mask(v, _mm512_set1_epi32(512)),
                                          _mm512_permutex2var_epi32(table[2], index, table[3]));
        is_left = _mm512_test_epi32_mask(block, _mm512_permutexvar_epi32(v, bit_of));
        __m512i below = block & _mm512_permutexvar_epi32(v, below_of);
        __m512i counts = _mm512_add_epi8(
            _mm512_shuffle_epi8(bits_in, below & nibble),
            _mm512_shuffle_epi8(bits_in, _mm512_srli_epi16(below, 4) & nibble));
        move = _mm512_add_epi32(_mm512_maddubs_epi16(counts, _mm512_set1_epi8(1)),
                                _mm512_srli_epi32(block, 16));
        move = _mm512_mask_sub_epi32(move, _knot_mask16(is_left), v, move);
    })
}
#endif

static inline void ft_split_columns(int simd_level, const uint32_t *words,
                                    const ptrdiff_t *entries_at, const int32_t *columns,
                                    ptrdiff_t n_columns, const uint8_t *goes_left, ptrdiff_t n,
                                    ptrdiff_t n_left, uint32_t *moves, uint32_t *left,
                                    uint32_t *right) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level) && n <= 1024) {
        ft_split_columns_avx512(words, entries_at, columns, n_columns, goes_left, n, n_left, left,
                                right);
        return;
    }
#endif
    for (uint32_t i = 0, before = 0; i < n; before += goes_left[i++])
        moves[i] = goes_left[i] ? FT_GOES_LEFT | before : i - before;
    for (ptrdiff_t j = 0; j < n_columns; j++, left += n_left, right += n - n_left)
        ft_split_entries(simd_level, words + entries_at[columns[j]], n, moves, left, right);
}
