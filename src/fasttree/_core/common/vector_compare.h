/* Which of the wanted 64 bytes differ from the usual ones, in any of four rows. */
#include "cpu.h"

#ifdef FT_BUILDS_AVX
FT_ON_AVX512 static inline uint64_t ft_unusual_bytes_avx512(const uint8_t **rows,
                                                            const uint8_t *usual, uint64_t wanted) {
    __m512i expected = _mm512_loadu_si512(usual), differences = _mm512_setzero_si512();
    for (int k = 0; k < 4; k++)
        differences |= expected ^ _mm512_maskz_loadu_epi8(wanted, rows[k]);
    return _mm512_mask_test_epi8_mask(wanted, differences, differences);
}
#endif

static inline uint64_t ft_unusual_bytes(int simd_level, const uint8_t **rows, const uint8_t *usual,
                                        uint64_t wanted) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level)) return ft_unusual_bytes_avx512(rows, usual, wanted);
#endif
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7FULL;
    uint64_t unusual = 0;
    (void)simd_level;
    for (int i = ft_lowest_bit(wanted) & ~7; i < 64 && wanted >> i; i += 8) {
        uint64_t expected, word, differences = 0;
        memcpy(&expected, usual + i, 8);
        for (int k = 0; k < 4; k++) {
            memcpy(&word, rows[k] + i, 8);
            differences |= word ^ expected;
        }
        /* Set the top bit of each byte that is not zero; the product lines those bits up. */
        differences = (((differences & low_bits) + low_bits) | differences) & ~low_bits;
        unusual |= differences * 0x0002040810204081ULL >> 56 << i;
    }
    return unusual & wanted;
}
