// The analysis's hot loops. wiretick/analysis/kernels.py mirrors these declarations.
//
// The caller owns all memory, and hands over state zeroed. Nothing here fails or keeps a pointer.
// Times and cycle numbers never decrease, and any two of them differ by less than 2^63.
#ifndef WIRETICK_ANALYSIS_H
#define WIRETICK_ANALYSIS_H

#include <stddef.h>
#include <stdint.h>

// --- Cycle numbers: inferred from times alone, or held against them.

struct analysis_grid {
    double period;     // in ticks
    double tolerance;  // how far from a whole number of periods is still on the grid
    double rate_error; // widens the tolerance over a long gap
    int64_t walks;     // the loop has no deadlines: a stall shifts all later events
    // The calls add to these: places at which the times do not settle the count of cycles.
    int64_t doubts, first_doubt_ticks;
};

// Numbers the events after the first, whose number is in cycle[0]. Returns the index of the last
// one that is certain; pass it and the rest again with more events. With `final`, all are.
size_t analysis_number(struct analysis_grid *grid, const int64_t *ticks, size_t count,
                       int64_t final, int64_t *cycle);

// Finds where given numbers slip against the times for good, by whole periods. Writes how many
// slips there are to slips[0], and then the row of each and what its number lacks: up to
// 2 * count values in all. Returns as analysis_number does. These ticks may decrease.
// Where the loop takes a new period for good, so does `grid`.
size_t analysis_slips(struct analysis_grid *grid, const int64_t *ticks, const int64_t *cycle,
                      size_t count, int64_t final, int64_t *slips);

// --- Columns of times.

// Writes the time from each start to its end, or NaN where either is `absent`.
void analysis_elapsed(const int64_t *start, const int64_t *end, size_t count, int64_t absent,
                      double *elapsed);

// Writes for each time how many of the marks are at or before it.
void analysis_passed(const int64_t *marks, size_t mark_count, const int64_t *times, size_t count,
                     int64_t *passed);

// --- The first pass: periods, and the sums of a least-squares line.

struct analysis_scan {
    double period, nominal; // in ticks; set by the caller
    int64_t has_last, last_ticks, last_cycle;
    int64_t absent;                        // cycle numbers without an event
    int64_t empty;                         // whole periods without one, rounded
    int64_t repeats;                       // events with the number of the one before
    double jitter, jitter_max, jitter_sum; // RFC 3550, in ticks
    // Of the latest call alone. x is the cycle and y is ticks - x * period, from its first event.
    int64_t longest;
    double sum_x, sum_y, sum_xx, sum_xy;
};

// Writes each event's period. The first is zero, and counts for nothing, without `has_last`.
void analysis_scan(struct analysis_scan *scan, const int64_t *ticks, const int64_t *cycle,
                   size_t count, int64_t *periods);

// --- The second pass: time interval error.

struct analysis_line {
    int64_t origin_ticks, origin_cycle;
    double slope, intercept; // in ticks
    double tick_ns, quanta_per_ns;
    double tie_min, tie_max, detrended_min, detrended_max; // of the latest call, in nanoseconds
};

// The wander is a polyline of at least two knots: cycles from the origin, and nanoseconds.
void analysis_tie(struct analysis_line *line, const double *knot_x, const double *knot_y,
                  size_t knots, const int64_t *ticks, const int64_t *cycle, size_t count,
                  double *tie_ns, int64_t *tie_quanta, int64_t *detrended_quanta);

// --- A histogram with a bin for each integer near its centre, and 2^12 for each octave beyond.

enum {
    ANALYSIS_EXACT_BITS = 16,
    ANALYSIS_OCTAVE_BITS = 12,
    ANALYSIS_FAR_BINS = (64 - ANALYSIS_EXACT_BITS) << ANALYSIS_OCTAVE_BITS, // on each side
    ANALYSIS_KEPT = 1 << 18,
};

struct analysis_histogram {
    int64_t centre; // set by the caller
    int64_t far_count;
    int64_t near[2 << ANALYSIS_EXACT_BITS]; // from centre - 2^16
    int64_t kept[ANALYSIS_KEPT];            // the first far values themselves
    // Below, then above. Each bin: count, sum and sum of squares of the distance from its inner
    // end.
    double far[2][ANALYSIS_FAR_BINS][3];
};

void analysis_count(struct analysis_histogram *histogram, const int64_t *values, size_t count);

// Writes the values that are no NaN as the nearest integers within 2^62. Returns how many.
size_t analysis_whole(const double *values, size_t count, int64_t *known);

// --- ADEV and MTIE of phase samples, some of which are missing.

enum {
    ANALYSIS_MTIE_LEVELS = 16, // windows of 2, 4, ... 2^16 samples
    ANALYSIS_BLOCK = 1 << ANALYSIS_MTIE_LEVELS,
    ANALYSIS_ADEV_TAUS = 21,
};

struct analysis_adev {
    int64_t step; // set by the caller
    int64_t terms, next_slot;
    double squares, last, before_last;
};

// Level k starts at 2 * BLOCK - (2 * BLOCK >> k), and holds the extremes of each 2^k samples.
struct analysis_pyramid {
    double high[2 * ANALYSIS_BLOCK], low[2 * ANALYSIS_BLOCK];
};

struct analysis_stability {
    struct analysis_adev adev[ANALYSIS_ADEV_TAUS];
    double mtie[ANALYSIS_MTIE_LEVELS];
    int64_t block_slot, filled, current, has_previous;
    struct analysis_pyramid pyramids[2];
};

// Puts each sample in the slot cycle - origin. Slots never decrease, from call to call too.
void analysis_stability_add(struct analysis_stability *state, const int64_t *cycle, int64_t origin,
                            const double *phase, size_t count);

// Takes in the last samples, and starts afresh from slot zero with the results kept.
void analysis_stability_end(struct analysis_stability *state);

#endif
