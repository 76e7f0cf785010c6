#include "analysis.h"

#include <math.h>

static void count_far(struct analysis_histogram *histogram, int64_t value) {
    const uint64_t offset = (uint64_t)value - (uint64_t)histogram->centre;
    const int above = value > histogram->centre;
    const uint64_t distance = above ? offset : ~offset; // from centre, or from centre - 1
    const int octave = 63 - __builtin_clzll(distance);
    const int shift = octave - ANALYSIS_OCTAVE_BITS;
    const uint64_t step = (distance >> shift) - (UINT64_C(1) << ANALYSIS_OCTAVE_BITS);
    const uint64_t index =
        ((uint64_t)(octave - ANALYSIS_EXACT_BITS) << ANALYSIS_OCTAVE_BITS) + step;
    const double within = (double)(int64_t)(distance & ((UINT64_C(1) << shift) - 1));
    double *bin = histogram->far[above][index];
    bin[0] += 1;
    bin[1] += within;
    bin[2] += within * within;
    if (histogram->far_count < ANALYSIS_KEPT) {
        histogram->kept[histogram->far_count] = value;
    }
    histogram->far_count++;
}

void analysis_count(struct analysis_histogram *histogram, const int64_t *values, size_t count) {
    const uint64_t lowest = (uint64_t)histogram->centre - (UINT64_C(1) << ANALYSIS_EXACT_BITS);
    for (size_t i = 0; i < count; i++) {
        const uint64_t index = (uint64_t)values[i] - lowest;
        if (index < (UINT64_C(2) << ANALYSIS_EXACT_BITS)) {
            histogram->near[index]++;
        } else {
            count_far(histogram, values[i]);
        }
    }
}

size_t analysis_whole(const double *values, size_t count, int64_t *known) {
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        if (fabs(value) < 0x1p51) {
            known[written++] = (int64_t)((value + 0x1.8p52) - 0x1.8p52); // rint(), without a call
        } else if (!isnan(value)) {
            known[written++] = (int64_t)rint(fmax(fmin(value, 0x1p62), -0x1p62));
        }
    }
    return written;
}
