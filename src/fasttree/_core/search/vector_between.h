/* A bit for each of 16 numbers that lies in [lowest, highest), where 0 <= lowest < highest. */
#include "cpu.h"

#ifdef FT_BUILDS_AVX
FT_ON_AVX512 static inline unsigned ft_lanes_between_avx512(const int32_t *block, int32_t lowest,
                                                            int32_t highest) {
    __m512i above = _mm512_sub_epi32(_mm512_loadu_si512(block), _mm512_set1_epi32(lowest));
    return _mm512_cmplt_epu32_mask(above, _mm512_set1_epi32(highest - lowest));
}
#endif

static inline unsigned ft_lanes_between(int simd_level, const int32_t *block, int32_t lowest,
                                        int32_t highest) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level)) return ft_lanes_between_avx512(block, lowest, highest);
#endif
    static const uint32_t bits[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                      256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    unsigned lanes = 0;
    (void)simd_level;
#pragma GCC unroll 1 /* unrolled, it would not vectorise */
    for (int i = 0; i < 16; i++) lanes |= bits[i] & -((block[i] >= lowest) & (block[i] < highest));
    return lanes;
}
