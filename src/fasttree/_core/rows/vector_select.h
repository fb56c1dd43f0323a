/* Lists the positions of the bytes that are wanted. `positions` needs FT_SLACK spare words. */
#include "cpu.h"

#ifdef FT_BUILDS_AVX
/* `rows[h][low]` has bit `high % 8` if the byte 16 * high + low is wanted, where h is high / 8. */
static inline void ft_wanted_bits(const uint8_t *is_wanted, __m128i rows[2]) {
    for (int h = 0; h < 2; h++) {
        rows[h] = _mm_setzero_si128();
        for (int high = 0; high < 8; high++) {
            __m128i flags = _mm_loadu_si128((const __m128i *)is_wanted + 8 * h + high);
            rows[h] = _mm_or_si128(rows[h], _mm_slli_epi16(flags, high));
        }
    }
}

FT_ON_AVX2 static inline ptrdiff_t ft_select_avx2(const uint8_t *bytes, ptrdiff_t n,
                                                  const uint8_t *is_wanted, int32_t *positions) {
    __m128i rows[2];
    ft_wanted_bits(is_wanted, rows);
    const __m256i lower = _mm256_broadcastsi128_si256(rows[0]);
    const __m256i upper = _mm256_broadcastsi128_si256(rows[1]);
    const __m256i bit_of = _mm256_set1_epi64x(0x8040201008040201), nibble = _mm256_set1_epi8(15);
    ptrdiff_t i = 0, count = 0;
    for (; i + 64 <= n; i += 64) {
        uint64_t found = 0;
        for (int half = 0; half < 2; half++) {
            __m256i v = _mm256_loadu_si256((const __m256i *)(bytes + i) + half), low = v & nibble;
            __m256i row = _mm256_blendv_epi8(_mm256_shuffle_epi8(lower, low),
                                             _mm256_shuffle_epi8(upper, low), v);
            __m256i bit = _mm256_shuffle_epi8(bit_of, _mm256_srli_epi16(v, 4) & nibble);
            found |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, bit))
                     << 32 * half;
        }
        /* Four at a time whatever their number, since a branch for each would be mispredicted. */
        int32_t *out = positions + count;
        count += _mm_popcnt_u64(found);
        do {
            for (int k = 0; k < 4; k++, found &= found - 1)
                *out++ = (int32_t)i + __builtin_ctzll(found | 1ULL << 63);
        } while (found);
    }
    for (; i < n; i++) {
        positions[count] = (int32_t)i;
        count += is_wanted[bytes[i]];
    }
    return count;
}
#endif

static inline ptrdiff_t ft_select(int simd_level, const uint8_t *bytes, ptrdiff_t n,
                                  const uint8_t *is_wanted, int32_t *positions) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx2(simd_level)) return ft_select_avx2(bytes, n, is_wanted, positions);
#endif
    ptrdiff_t count = 0;
    (void)simd_level;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < n; i++) {
        positions[count] = (int32_t)i;
        count += is_wanted[bytes[i]];
    }
    return count;
}
