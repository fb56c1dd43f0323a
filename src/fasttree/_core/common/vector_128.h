/* 128-bit vectors that compile to NEON or SSE. Arithmetic and comparisons are C's operators, and
 * a comparison gives -1 where it holds. Only the last three functions differ between the two. */
#ifndef FT_VECTOR_128_H
#define FT_VECTOR_128_H
#include "cpu.h"

#ifdef FT_BUILDS_VECTORS_128
typedef uint32_t ft_u32x4 __attribute__((vector_size(16)));
typedef int32_t ft_i32x4 __attribute__((vector_size(16)));
typedef float ft_f32x4 __attribute__((vector_size(16)));

/* Lanes 0 to 3 are a's, and 4 to 7 are b's. */
#ifdef __clang__
#define ft_shuffle(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define ft_shuffle(a, b, ...) __builtin_shuffle(a, b, (ft_i32x4){__VA_ARGS__})
#endif

FT_ON_VECTORS_128 static inline ft_u32x4 ft_load_128(const void *address) {
    ft_u32x4 v;
    memcpy(&v, address, sizeof v);
    return v;
}

FT_ON_VECTORS_128 static inline void ft_store_128(void *address, ft_u32x4 v) {
    memcpy(address, &v, sizeof v);
}

#ifdef __aarch64__
#define ft_min_128(a, b) ((ft_u32x4)vminq_u32((uint32x4_t)(a), (uint32x4_t)(b)))
#define ft_max_128(a, b) ((ft_u32x4)vmaxq_u32((uint32x4_t)(a), (uint32x4_t)(b)))
#define ft_pick_bytes(v, which) ((ft_u32x4)vqtbl1q_u8((uint8x16_t)(v), (uint8x16_t)(which)))
#else
#define ft_min_128(a, b) ((ft_u32x4)_mm_min_epu32((__m128i)(a), (__m128i)(b)))
#define ft_max_128(a, b) ((ft_u32x4)_mm_max_epu32((__m128i)(a), (__m128i)(b)))
#define ft_pick_bytes(v, which) ((ft_u32x4)_mm_shuffle_epi8((__m128i)(v), (__m128i)(which)))
#endif

#endif
#endif
