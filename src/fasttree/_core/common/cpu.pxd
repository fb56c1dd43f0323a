# Vector code. Each function takes the SIMD level to use; all levels give the same result.

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "cpu.h" nogil:
    enum:
        PORTABLE "FT_PORTABLE"
        AVX2 "FT_AVX2"
        AVX512 "FT_AVX512"
    int best_simd_level "ft_best_simd_level"()
    void prefetch "ft_prefetch"(const void* address)
    void prefetch_far "ft_prefetch_far"(const void* address)
    int lowest_bit "ft_lowest_bit"(uint64_t bits)
    int bit_length "ft_bit_length"(uint64_t number)
    int64_t bits_of "ft_bits_of"(double value)
    double from_bits "ft_from_bits"(int64_t bits)
    int32_t bits_of_float "ft_bits_of_float"(float value)
    float float_from_bits "ft_float_from_bits"(int32_t bits)


cdef extern from "vector_compare.h" nogil:
    uint64_t unusual_bytes "ft_unusual_bytes"(
        int simd_level, const uint8_t** rows, const uint8_t* usual, uint64_t wanted
    )


cdef extern from "vector_search.h" nogil:
    bint search_edges "ft_search_edges"(
        int simd_level, const float* keys, int n, const float* tree, int depth, int missing,
        uint8_t* out,
    )


cdef extern from "vector_sort.h" nogil:
    enum:
        VECTOR_SLACK "FT_SLACK"
    Py_ssize_t network_limit "ft_network_limit"(int simd_level)
    void sort_words "ft_sort_words"(int simd_level, uint32_t* words, Py_ssize_t n)


cdef extern from "vector_split.h" nogil:
    Py_ssize_t split_wholes "ft_split_wholes"(
        int simd_level, int32_t* items, Py_ssize_t n, const uint8_t* goes_left, void* spare
    )
    Py_ssize_t split_reals "ft_split_reals"(
        int simd_level, double* items, Py_ssize_t n, const uint8_t* goes_left, void* spare
    )
    enum:
        GOES_LEFT "FT_GOES_LEFT"
    void split_entries "ft_split_entries"(
        int simd_level, const uint32_t* entries, Py_ssize_t n, const uint32_t* moves,
        uint32_t* left, uint32_t* right,
    )


cdef inline int64_t in_order(int64_t bits) noexcept nogil:
    """Maps a double's bits to an integer of the same order, and back. Its minimum vectorises."""
    return bits ^ ((bits >> 63) & INT64_MAX)
