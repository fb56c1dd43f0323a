/* What the CPU can do, and which of it a SIMD level allows.
 *
 * A routine asks for the capabilities that it has code for, widest first, and ends with scalar
 * code that needs none. So every routine does its whole job on every CPU. */
#ifndef FT_CPU_H
#define FT_CPU_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The SIMD levels that FASTTREE_CPU names. The portable one runs everywhere. */
enum { FT_PORTABLE, FT_AVX2, FT_AVX512 };

/* Vector code may touch this many words past the end of an array; callers allocate them. */
enum { FT_SLACK = 16 };

/* FT_BUILDS_x: the compiler can build such code. FT_ON_x marks a function that holds it. */
#if defined(FT_SCALAR_ONLY) || !defined(__GNUC__)
#define ft_has_vectors_128(simd_level) 0
#elif defined(__x86_64__)
#include <immintrin.h>
#define FT_BUILDS_VECTORS_128 1
#define FT_BUILDS_AVX 1
#define FT_ON_VECTORS_128 __attribute__((target("sse4.2"), flatten))
#define FT_ON_AVX2 __attribute__((target("avx2,fma,bmi2,popcnt"), flatten))
#define FT_ON_AVX512 \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi2,popcnt"), flatten))
#define ft_has_vectors_128(simd_level) __builtin_cpu_supports("sse4.2")
#define ft_has_avx2(simd_level) ((simd_level) >= FT_AVX2)
#define ft_has_avx512(simd_level) ((simd_level) >= FT_AVX512)
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define FT_BUILDS_VECTORS_128 1
#define FT_ON_VECTORS_128 __attribute__((flatten))
#define ft_has_vectors_128(simd_level) 1 /* NEON is part of every 64-bit Arm */
#else
#define ft_has_vectors_128(simd_level) 0
#endif

static inline int ft_best_simd_level(void) {
#ifdef FT_BUILDS_AVX
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                       __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
                   ? FT_AVX512
                   : FT_AVX2;
#endif
    return FT_PORTABLE;
}

/* Lets the compiler vectorise the Cython function `name(void *job)` for each capability.
 * Call it as `name_on(simd_level, job)`. */
#ifdef FT_BUILDS_AVX
#define FT_FOR_EACH_SIMD_LEVEL(name)                                   \
    static CYTHON_INLINE void name(void *);                            \
    FT_ON_VECTORS_128 static void name##_128(void *job) { name(job); } \
    FT_ON_AVX2 static void name##_avx2(void *job) { name(job); }       \
    FT_ON_AVX512 static void name##_avx512(void *job) { name(job); }   \
    static void name##_on(int simd_level, void *job) {                 \
        if (ft_has_avx512(simd_level)) name##_avx512(job);             \
        else if (ft_has_avx2(simd_level)) name##_avx2(job);            \
        else if (ft_has_vectors_128(simd_level)) name##_128(job);      \
        else name(job);                                                \
    }
#else
#define FT_FOR_EACH_SIMD_LEVEL(name)        \
    static CYTHON_INLINE void name(void *); \
    static void name##_on(int simd_level, void *job) { (void)simd_level; name(job); }
#endif

/* The same, with fused multiply-add where the CPU has it. Only for results that may differ between
 * SIMD levels, as the screen's bounds may. */
#if defined(FT_BUILDS_AVX) && !defined(__clang__) && __GNUC__ >= 12
#define FT_FOR_EACH_SIMD_LEVEL_FUSED(name)                                              \
    FT_ON_AVX2 __attribute__((optimize("fp-contract=fast"))) static void name##_avx2(void *); \
    FT_ON_AVX512 __attribute__((optimize("fp-contract=fast"))) static void name##_avx512(void *); \
    FT_FOR_EACH_SIMD_LEVEL(name)
#else
#define FT_FOR_EACH_SIMD_LEVEL_FUSED FT_FOR_EACH_SIMD_LEVEL
#endif

#ifdef __GNUC__
/* Without the empty statement, GCC deletes the calls of a function that only prefetches. */
static inline void ft_prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}
#define ft_prefetch_far(address) __builtin_prefetch(address, 0, 2)
#define ft_lowest_bit(bits) __builtin_ctzll(bits)
static inline int ft_bit_length(uint64_t number) { return number ? 64 - __builtin_clzll(number) : 0; }
#else
#define ft_prefetch(address) ((void)(address))
#define ft_prefetch_far(address) ((void)(address))
static inline int ft_lowest_bit(uint64_t bits) {
    int index = 0;
    while (!(bits >> index & 1)) index++;
    return index;
}
static inline int ft_bit_length(uint64_t number) {
    int length = 0;
    for (; number; number >>= 1) length++;
    return length;
}
#endif

static inline int64_t ft_bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline int32_t ft_bits_of_float(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float ft_float_from_bits(int32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double ft_from_bits(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
