/* Holds every vector routine, at each SIMD level of this CPU, to a plain loop. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "vector_compare.h"
#include "vector_cuts.h"
#include "vector_search.h"
#include "vector_sort.h"
#include "vector_split.h"

enum { MOST = 1100, ROOM = MOST + 2 * FT_SLACK };

#define CHECK(condition)                                                     \
    if (!(condition)) {                                                      \
        printf("level %d, size %d: %s is false\n", simd_level, n, #condition); \
        exit(1);                                                             \
    }

static uint32_t draw(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(state >> 32);
}

static int ascending(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static void check_sorting(int simd_level, int n) {
    uint32_t words[ROOM], expected[ROOM];
    for (int i = 0; i < n; i++) words[i] = expected[i] = n % 3 ? draw() : 0xFFFFFFFF - draw() % 9;
    qsort(expected, n, sizeof *expected, ascending);
    ft_sort_words(simd_level, words, n);
    CHECK(!memcmp(words, expected, n * sizeof *words));
}

static void check_partitions(int simd_level, int n) {
    uint8_t goes_left[ROOM];
    int32_t wholes[ROOM];
    double reals[ROOM], spare[ROOM];
    uint32_t entries[ROOM], moves[ROOM] = {0}, sides[2][ROOM], eighths = draw() % 9;
    int n_left = 0;
    for (int i = 0; i < n; i++) {
        n_left += goes_left[i] = draw() % 8 < eighths;
        wholes[i] = i, reals[i] = i + 0.1;
        entries[i] = draw() << 16 | draw() % n;
        moves[i] = draw() % 0x10000 + goes_left[i] * FT_GOES_LEFT;
    }
    wholes[n] = -1, reals[n] = -1; /* the next node's */
    CHECK(ft_split_wholes(simd_level, wholes, n, goes_left, spare) == n_left);
    CHECK(ft_split_reals(simd_level, reals, n, goes_left, spare) == n_left);
    CHECK(wholes[n] == -1 && reals[n] == -1);
    ft_split_entries(simd_level, entries, n, moves, sides[1], sides[0]);
    int next_item[2] = {n_left, 0}, next_entry[2] = {0, 0};
    for (int i = 0; i < n; i++) {
        int at = next_item[goes_left[i]]++, row = entries[i] & 0xFFFF, side = goes_left[row];
        CHECK(wholes[at] == i && reals[at] == i + 0.1);
        CHECK(sides[side][next_entry[side]++] == entries[i] - row + moves[row] % 0x10000);
    }
}

/* With n edges, at 0, 1, 2 and so on. */
static void check_binning(int simd_level, int n, int on_edges) {
    float tree[256], keys[256];
    uint8_t bins[256];
    int depth = 0, all_on_edges = 1;
    while (1 << depth <= n) depth++;
    for (int i = 0; i < 256; i++) tree[i] = NAN;
    for (int level = 0; level < depth; level++)
        for (int j = 0; j < 1 << level; j++) {
            int edge = ((2 * j + 1) << (depth - 1 - level)) - 1;
            if (edge < n) tree[(1 << level) + j] = (float)edge;
        }
    for (int i = 0; i < 256; i++) keys[i] = !n || draw() % 16 == 0 ? NAN : (float)(draw() % n);
    const float others[] = {-INFINITY, INFINITY, -1, 0.5f, n - 1.5f, (float)n};
    if (!on_edges) keys[draw() % 256] = others[draw() % 6], all_on_edges = 0;
    int claimed = ft_search_edges(simd_level, keys, 256, tree, depth, n + 1, bins);
    CHECK(claimed == (all_on_edges && ft_has_vectors_128(simd_level)));
    for (int i = 0; i < 256; i++) {
        int expected = 0;
        while (expected < n && keys[i] >= expected) expected++;
        CHECK(bins[i] == (isnan(keys[i]) ? n + 1 : expected));
    }
}

static void check_comparing(int simd_level, int n) {
    uint8_t cells[4][64], usual[64];
    const uint8_t *rows[4] = {cells[0], cells[1], cells[2], cells[3]};
    uint64_t wanted = ((uint64_t)draw() << 32 | draw()) | 1ULL << n % 64, expected = 0;
    for (int i = 0; i < 64; i++) {
        usual[i] = (uint8_t)draw();
        for (int k = 0; k < 4; k++) {
            cells[k][i] = draw() % 8 ? usual[i] : (uint8_t)draw();
            expected |= (uint64_t)(cells[k][i] != usual[i]) << i;
        }
    }
    CHECK(ft_unusual_bytes(simd_level, rows, usual, wanted) == (expected & wanted));
}

static void check_cuts(int simd_level, int n) {
    uint32_t entries[ROOM], rank = draw() % 2 ? 0 : 0xFFFF - n / 2, eighths = draw() % 9;
    uint64_t amounts[ROOM], lefts[ROOM], left = 0;
    int64_t ids[ROOM], id = (int64_t)draw() << 18 | 1;
    for (int i = 0; i < n + FT_SLACK; i++) { /* what follows the rows must not count */
        rank += rank < 0xFFFF && draw() % 8 < eighths;
        entries[i] = i < n ? rank << 16 | draw() % n : draw();
        amounts[i] = (uint64_t)draw() << 32 | draw();
    }
    lefts[n + 8] = ids[n + 8] = 7;
    ptrdiff_t n_cuts = ft_list_cuts(simd_level, entries, n, amounts, id, lefts, ids), cut = 0;
    for (int i = 0; i + 1 < n; i++) {
        left += amounts[entries[i] & 0xFFFF];
        if (entries[i] >> 16 == entries[i + 1] >> 16) continue;
        CHECK(cut < n_cuts && lefts[cut] == left && ids[cut] == id + 2 * i);
        cut++;
    }
    CHECK(cut == n_cuts && lefts[n + 8] == 7 && ids[n + 8] == 7);
}

int main(void) {
    for (int simd_level = 0; simd_level <= ft_best_simd_level(); simd_level++) {
        for (int n = 0; n <= MOST; n++) {
            check_sorting(simd_level, n);
            check_partitions(simd_level, n);
            check_binning(simd_level, n % 255, n / 255 % 2);
            check_comparing(simd_level, n);
            check_cuts(simd_level, 1 + n % 20);
        }
        printf("level %d agrees, with%s vectors\n", simd_level,
               ft_has_vectors_128(simd_level) ? "" : "out");
    }
    return 0;
}
