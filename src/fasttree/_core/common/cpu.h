/* CPU paths. NEON is part of every 64-bit Arm, so there the portable path is the NEON path. */
#ifndef FT_CPU_H
#define FT_CPU_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { FT_PORTABLE, FT_AVX2, FT_AVX512 };

/* Vector code may touch this many words past the end of an array; callers allocate them. */
enum { FT_SLACK = 16 };

#if defined(__x86_64__) && defined(__GNUC__)
#define FT_X86 1
#include <immintrin.h>
#define FT_ON_AVX2 __attribute__((target("avx2,fma,bmi2,popcnt"), flatten))
#define FT_ON_AVX512 \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi2,popcnt"), flatten))

static inline int ft_best_path(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return FT_PORTABLE;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
               ? FT_AVX512
               : FT_AVX2;
}

/* Compiles the Cython function `name(void *job)` once for each path, as `name_on(path, job)`. */
#define FT_FOR_EACH_PATH(name)                                       \
    static CYTHON_INLINE void name(void *);                          \
    FT_ON_AVX2 static void name##_avx2(void *job) { name(job); }     \
    FT_ON_AVX512 static void name##_avx512(void *job) { name(job); } \
    static void name##_on(int path, void *job) {                     \
        if (path == FT_AVX512) name##_avx512(job);                   \
        else if (path == FT_AVX2) name##_avx2(job);                  \
        else name(job);                                              \
    }
#else
static inline int ft_best_path(void) { return FT_PORTABLE; }

#define FT_FOR_EACH_PATH(name)              \
    static CYTHON_INLINE void name(void *); \
    static void name##_on(int path, void *job) { (void)path; name(job); }
#endif

#ifdef __GNUC__
/* Without the empty statement, GCC deletes the calls of a function that only prefetches. */
static inline void ft_prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}
#define ft_prefetch_far(address) __builtin_prefetch(address, 0, 2)
#define ft_lowest_bit(bits) __builtin_ctzll(bits)
#else
#define ft_prefetch(address) ((void)(address))
#define ft_prefetch_far(address) ((void)(address))
static inline int ft_lowest_bit(uint64_t bits) {
    int index = 0;
    while (!(bits >> index & 1)) index++;
    return index;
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
