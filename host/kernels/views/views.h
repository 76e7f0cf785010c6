/* The loops that touch every edge when a report's pictures are made. Callers own all memory. */
#ifndef WIRETICK_VIEWS_H
#define WIRETICK_VIEWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `low` and `high` mean nothing while `count` is 0. */
struct views_bin {
    double count;
    double low;
    double high;
};

/* How many bins views_add() needs. They are in the order of their values. */
size_t views_bin_count(void);

/*
 * Counts `values[i]`, plus `shifts[owners[i]]` unless `shifts` is NULL. A NaN is left out.
 * A bin is `tick` wide within 1,024 ticks of `centre`, and under 0.1 % of its distance beyond.
 * Writes the index of each bin that was empty to `opened`, and returns how many it wrote.
 */
size_t views_add(struct views_bin *bins, double centre, double tick, const double *values,
                 const double *shifts, const int64_t *owners, size_t count, int64_t *opened);

/*
 * Groups increasing values. A group is 1 wide within `knee` of zero, and each octave beyond has
 * `knee` groups. Writes each group's first index to `firsts`, and returns how many it wrote.
 */
size_t views_group(const double *values, size_t count, double knee, int64_t *firsts);

/*
 * Gives each edge of one direction to the sweep [starts[n], ends[n]) that holds it, if any.
 * Sweeps and edges are in time order. Writes the sweep's index to `owners` and the time since its
 * start to `since`, and returns how many it wrote. `rising` may be NULL, which takes every edge.
 */
size_t views_assign(const int64_t *starts, const int64_t *ends, size_t sweep_count,
                    const int64_t *edges, const bool *rising, size_t edge_count, bool direction,
                    double tick, int64_t *owners, double *since);

/* Writes the level just before each sweep's start. `level` is the one before the first edge. */
void views_levels(const int64_t *starts, size_t sweep_count, const int64_t *edges,
                  const bool *rising, size_t edge_count, bool level, bool *levels);

enum { VIEWS_HEAT_ROWS = 128 };

/*
 * Counts each value but a NaN in `cells[row * columns + column]`. Its row is the last whose bound
 * is not above it; the VIEWS_HEAT_ROWS `bounds` increase, and start with minus infinity. Its column
 * is `(time - start) * columns_per_time`, held within the grid.
 */
void views_heat(double *cells, size_t columns, const double *bounds, double start,
                double columns_per_time, const int64_t *times, const double *values, size_t count);

#endif
