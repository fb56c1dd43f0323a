/* The cells that the next tile needs. They are fetched a few lines at a time, among other work. */
#ifndef FT_COMING_H
#define FT_COMING_H
#include "cpu.h"

typedef struct {
    const char *next, *end;
} ft_coming;

static inline void ft_fetch_lines(ft_coming *coming, int n_lines) {
    if (coming->end - coming->next < 64 * n_lines) return;
    for (int k = 0; k < n_lines; k++, coming->next += 64) ft_prefetch(coming->next);
}

#endif
