#include "views.h"

#include <math.h>
#include <string.h>

enum {
    OCTAVE_BITS = 10,
    OCTAVES = 34,
    BINS_PER_SIDE = OCTAVES << OCTAVE_BITS,
    DOUBLE_MANTISSA_BITS = 52,
    DOUBLE_BIAS = 1023,
};

size_t views_bin_count(void) {
    return 2 * (size_t)BINS_PER_SIDE;
}

/* A double's exponent and leading mantissa bits are a log-linear index already. */
static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static size_t bin_index(double ticks) {
    const uint64_t bits = bits_of(fabs(ticks) + (1 << OCTAVE_BITS));
    uint64_t step = (bits >> (DOUBLE_MANTISSA_BITS - OCTAVE_BITS)) -
                    ((uint64_t)(DOUBLE_BIAS + OCTAVE_BITS) << OCTAVE_BITS);
    if (step >= BINS_PER_SIDE) {
        step = BINS_PER_SIDE - 1;
    }
    /* No branch on the sign, which is a coin toss: below the centre, ~step is -1 - step. */
    return (size_t)(BINS_PER_SIDE + (step ^ -(uint64_t)(ticks < 0)));
}

size_t views_add(struct views_bin *bins, double centre, double tick, const double *values,
                 const double *shifts, const int64_t *owners, size_t count, int64_t *opened) {
    /* Whole ticks then lie in the middle of their bins, where rounding cannot move them. */
    const double boundary = centre - (tick / 2);
    const double per_tick = 1 / tick;
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = shifts ? values[i] + shifts[owners[i]] : values[i];
        if (isnan(value)) {
            continue;
        }
        struct views_bin *bin = &bins[bin_index((value - boundary) * per_tick)];
        if (bin->count == 0) {
            bin->low = bin->high = value;
            opened[written++] = bin - bins;
        }
        bin->low = value < bin->low ? value : bin->low;
        bin->high = value > bin->high ? value : bin->high;
        bin->count += 1;
    }
    return written;
}

size_t views_group(const double *values, size_t count, double knee, int64_t *firsts) {
    size_t written = 0;
    const double per_knee = 1 / knee;
    const double groups_per_step = ldexp(knee, -DOUBLE_MANTISSA_BITS);
    int64_t last = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        const uint64_t steps = bits_of(1 + (fabs(values[i]) * per_knee)) - bits_of(1);
        const int64_t away = (int64_t)((double)(int64_t)steps * groups_per_step);
        const int64_t group = values[i] < 0 ? -1 - away : away;
        firsts[written] = (int64_t)i;
        written += group != last;
        last = group;
    }
    return written;
}

size_t views_assign(const int64_t *starts, const int64_t *ends, size_t sweep_count,
                    const int64_t *edges, const bool *rising, size_t edge_count, bool direction,
                    double tick, int64_t *owners, double *since) {
    size_t written = 0;
    size_t begun = 0;
    for (size_t i = 0; i < edge_count; i++) {
        if (rising && rising[i] != direction) {
            continue;
        }
        while (begun < sweep_count && starts[begun] <= edges[i]) {
            begun++;
        }
        if (begun > 0 && edges[i] < ends[begun - 1]) {
            owners[written] = (int64_t)(begun - 1);
            since[written] = (double)((uint64_t)edges[i] - (uint64_t)starts[begun - 1]) * tick;
            written++;
        }
    }
    return written;
}

void views_levels(const int64_t *starts, size_t sweep_count, const int64_t *edges,
                  const bool *rising, size_t edge_count, bool level, bool *levels) {
    size_t passed = 0;
    for (size_t n = 0; n < sweep_count; n++) {
        while (passed < edge_count && edges[passed] < starts[n]) {
            level = rising[passed++];
        }
        levels[n] = level;
    }
}

void views_heat(double *cells, size_t columns, const double *bounds, double start,
                double columns_per_time, const int64_t *times, const double *values, size_t count) {
    const double last_column = (double)(columns - 1);
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        size_t row = 0;
        for (size_t step = VIEWS_HEAT_ROWS / 2; step > 0; step /= 2) {
            row += step & -(size_t)(bounds[row + step] <= value);
        }
        double column = ((double)times[i] - start) * columns_per_time;
        column = column > 0 ? column : 0;
        column = column < last_column ? column : last_column;
        cells[(row * columns) + (size_t)(int64_t)column] += !isnan(value);
    }
}
