/* Finds the bins of many keys at once.
 *
 * `tree` holds a column's edges as a complete binary tree: the root at 1, the children of i at 2i
 * and 2i + 1, NaN at 0 and where there is no edge. A key's bin is the number of edges not above
 * it. `n` is a multiple of 64. The result is true only if every key is known to equal its bin's
 * lower edge, which spares the caller a check. */
#include "vector_128.h"

#ifdef FT_BUILDS_AVX
FT_ON_AVX512 static inline __m512 ft_pick_of_32(const float *table, __m512i index) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), index, _mm512_loadu_ps(table + 16));
}

FT_ON_AVX512 static inline __m512 ft_pick_of_64(const float *table, __m512i index) {
    return _mm512_mask_blend_ps(_mm512_test_epi32_mask(index, _mm512_set1_epi32(32)),
                                ft_pick_of_32(table, index), ft_pick_of_32(table + 32, index));
}

FT_ON_AVX512 static inline __m512 ft_edges_at(const float *tree, int level, __m512i node) {
    if (level == 0) return _mm512_set1_ps(tree[1]);
    if (level < 4) return _mm512_permutexvar_ps(node, _mm512_loadu_ps(tree));
    if (level == 4) return _mm512_permutexvar_ps(node, _mm512_loadu_ps(tree + 16));
    if (level == 5) return ft_pick_of_32(tree + 32, node);
    if (level == 6) return ft_pick_of_64(tree + 64, node);
    return _mm512_mask_blend_ps(_mm512_test_epi32_mask(node, _mm512_set1_epi32(64)),
                                ft_pick_of_64(tree + 128, node), ft_pick_of_64(tree + 192, node));
}

FT_ON_AVX512 static inline int ft_search_edges_avx512(const float *keys, int n, const float *tree,
                                                      int depth, int missing, uint8_t *out) {
    const __m512i one = _mm512_set1_epi32(1);
    __mmask16 all_on_edges = 0xFFFF;
    for (int i = 0; i < n; i += 64) { /* four searches in step hide the look-ups' latency */
        __m512 key[4], lower[4];
        __m512i node[4];
        for (int k = 0; k < 4; k++) {
            key[k] = _mm512_loadu_ps(keys + i + 16 * k), node[k] = one;
            lower[k] = _mm512_set1_ps(tree[0]); /* NaN: no edge yet */
        }
#pragma GCC unroll 8
        for (int level = 0; level < 8; level++) {
            if (level == depth) break;
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++) {
                __m512 edge = ft_edges_at(tree, level, node[k]);
                __mmask16 right = _mm512_cmp_ps_mask(key[k], edge, _CMP_GE_OQ);
                lower[k] = _mm512_mask_mov_ps(lower[k], right, edge);
                node[k] = _mm512_add_epi32(node[k], node[k]);
                node[k] = _mm512_mask_add_epi32(node[k], right, node[k], one);
            }
        }
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            __mmask16 present = _mm512_cmp_ps_mask(key[k], key[k], _CMP_ORD_Q);
            all_on_edges &= ~_mm512_mask_cmp_ps_mask(present, key[k], lower[k], _CMP_NEQ_UQ);
            node[k] = _mm512_mask_sub_epi32(_mm512_set1_epi32(missing), present, node[k],
                                            _mm512_set1_epi32(1 << depth));
        }
        /* Packing leaves each vector's quarters four words apart. */
        __m512i bytes = _mm512_packus_epi16(_mm512_packus_epi32(node[0], node[1]),
                                            _mm512_packus_epi32(node[2], node[3]));
        const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
        _mm512_storeu_si512(out + i, _mm512_permutexvar_epi32(order, bytes));
    }
    return all_on_edges == 0xFFFF;
}

FT_ON_AVX2 static inline int ft_search_edges_avx2(const float *keys, int n, const float *tree,
                                                  int depth, int missing, uint8_t *out) {
    __m256 all_on_edges = _mm256_castsi256_ps(_mm256_set1_epi32(-1));
    for (int i = 0; i < n; i += 8) {
        __m256 key = _mm256_loadu_ps(keys + i), lower = _mm256_broadcast_ss(tree);
        __m256i node = _mm256_set1_epi32(1);
#pragma GCC unroll 8
        for (int level = 0; level < 8; level++) {
            if (level == depth) break;
            __m256 edge = level < 4 ? _mm256_permutevar8x32_ps(
                                          _mm256_loadu_ps(tree + (level == 3 ? 8 : 0)), node)
                                    : _mm256_i32gather_ps(tree, node, 4);
            __m256 right = _mm256_cmp_ps(key, edge, _CMP_GE_OQ);
            lower = _mm256_blendv_ps(lower, edge, right);
            node = _mm256_sub_epi32(_mm256_add_epi32(node, node), _mm256_castps_si256(right));
        }
        __m256 absent = _mm256_cmp_ps(key, key, _CMP_UNORD_Q);
        all_on_edges = _mm256_and_ps(all_on_edges,
                                     _mm256_or_ps(absent, _mm256_cmp_ps(key, lower, _CMP_EQ_OQ)));
        node = _mm256_sub_epi32(node, _mm256_set1_epi32(1 << depth));
        node = _mm256_blendv_epi8(node, _mm256_set1_epi32(missing), _mm256_castps_si256(absent));
        __m128i halves =
            _mm_packus_epi32(_mm256_castsi256_si128(node), _mm256_extracti128_si256(node, 1));
        _mm_storel_epi64((__m128i *)(out + i), _mm_packus_epi16(halves, halves));
    }
    return _mm256_movemask_ps(all_on_edges) == 0xFF;
}
#endif

#ifdef FT_BUILDS_VECTORS_128
/* Each vector's sum, in the vectors' order. */
FT_ON_VECTORS_128 static inline ft_i32x4 ft_sum_each(const ft_i32x4 v[4]) {
    ft_i32x4 a = ft_shuffle(v[0], v[1], 0, 4, 1, 5) + ft_shuffle(v[0], v[1], 2, 6, 3, 7);
    ft_i32x4 b = ft_shuffle(v[2], v[3], 0, 4, 1, 5) + ft_shuffle(v[2], v[3], 2, 6, 3, 7);
    return ft_shuffle(a, b, 0, 1, 4, 5) + ft_shuffle(a, b, 2, 3, 6, 7);
}

/* For each of four keys, how many of the 16 edges from its own start on are not above it. */
FT_ON_VECTORS_128 static inline ft_i32x4 ft_count_in_group(ft_f32x4 keys, const float *edges,
                                                           ft_i32x4 starts) {
    ft_i32x4 counts[4];
    for (int k = 0; k < 4; k++) {
        const float *group = edges + (uint32_t)starts[k];
        counts[k] = keys[k] >= (ft_f32x4)ft_load_128(group);
        for (int j = 4; j < 16; j += 4) counts[k] += keys[k] >= (ft_f32x4)ft_load_128(group + j);
    }
    return -ft_sum_each(counts);
}

/* These vectors cannot gather, so the edges are counted, not walked: all of them if they are few;
 * otherwise every 16th, which finds a key's group, and then that group's. */
FT_ON_VECTORS_128 static inline int ft_search_edges_128(const float *keys, int n, const float *tree,
                                                        int depth, int missing, uint8_t *out) {
    float lower_edges[257]; /* of each bin */
    lower_edges[0] = lower_edges[1 << depth] = tree[0];
    for (int level = 0; level < depth; level++)
        for (int j = 0; j < 1 << level; j++)
            lower_edges[(2 * j + 1) << (depth - 1 - level)] = tree[(1 << level) + j];

    const ft_u32x4 low_bytes = {0x0C080400};
    ft_i32x4 all_on_edges = {-1, -1, -1, -1};
    int all_known_on_edges = 1;
    for (int i = 0; i < n; i += 16) {
        ft_f32x4 key[4];
        ft_i32x4 bin[4] = {{0}}, on_edge[4] = {{0}};
        for (int k = 0; k < 4; k++) key[k] = (ft_f32x4)ft_load_128(keys + i + 4 * k);
        if (depth <= 4) {
            for (int j = 1; j < 1 << depth; j++)
                for (int k = 0; k < 4; k++) {
                    bin[k] -= key[k] >= lower_edges[j];
                    on_edge[k] |= key[k] == lower_edges[j];
                }
            for (int k = 0; k < 4; k++) all_on_edges &= on_edge[k] | (key[k] != key[k]);
        } else {
            for (int j = 16; j < 1 << depth; j += 16)
                for (int k = 0; k < 4; k++) bin[k] -= key[k] >= lower_edges[j];
            for (int k = 0; k < 4; k++)
                bin[k] = (bin[k] << 4) + ft_count_in_group(key[k], lower_edges + 1, bin[k] << 4);
            for (int k = 0; k < 4 && all_known_on_edges; k++) {
                ft_f32x4 lower = {lower_edges[bin[k][0]], lower_edges[bin[k][1]],
                                  lower_edges[bin[k][2]], lower_edges[bin[k][3]]};
                all_on_edges &= (key[k] == lower) | (key[k] != key[k]);
            }
        }
        all_known_on_edges = ft_pick_bytes(all_on_edges, low_bytes)[0] == 0xFFFFFFFF;
        for (int k = 0; k < 4; k++) { /* a missing key has counted no edge */
            uint32_t bytes = ft_pick_bytes(bin[k] | ((key[k] != key[k]) & missing), low_bytes)[0];
            memcpy(out + i + 4 * k, &bytes, 4);
        }
    }
    return all_known_on_edges;
}
#endif

static inline int ft_search_edges(int simd_level, const float *keys, int n, const float *tree,
                                  int depth, int missing, uint8_t *out) {
#ifdef FT_BUILDS_AVX
    if (ft_has_avx512(simd_level))
        return ft_search_edges_avx512(keys, n, tree, depth, missing, out);
    if (ft_has_avx2(simd_level)) return ft_search_edges_avx2(keys, n, tree, depth, missing, out);
#endif
#ifdef FT_BUILDS_VECTORS_128
    if (ft_has_vectors_128(simd_level))
        return ft_search_edges_128(keys, n, tree, depth, missing, out);
#endif
    (void)simd_level;
    for (int i = 0; i < n; i += 8) { /* eight searches in step hide the loads' latency */
        size_t node[8] = {1, 1, 1, 1, 1, 1, 1, 1};
        for (int level = 0; level < depth; level++)
            for (int k = 0; k < 8; k++) node[k] = 2 * node[k] + (keys[i + k] >= tree[node[k]]);
        for (int k = 0; k < 8; k++)
            out[i + k] = (uint8_t)(keys[i + k] == keys[i + k] ? (int)node[k] - (1 << depth) : missing);
    }
    return 0;
}
