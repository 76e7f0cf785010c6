#include "analysis.h"

#include <math.h>

void analysis_elapsed(const int64_t *start, const int64_t *end, size_t count, int64_t absent,
                      double *elapsed) {
    for (size_t i = 0; i < count; i++) {
        const int64_t difference = (int64_t)((uint64_t)end[i] - (uint64_t)start[i]);
        elapsed[i] = start[i] == absent || end[i] == absent ? (double)NAN : (double)difference;
    }
}

void analysis_passed(const int64_t *marks, size_t mark_count, const int64_t *times, size_t count,
                     int64_t *passed) {
    size_t mark = 0;
    for (size_t i = 0; i < count; i++) {
        while (mark < mark_count && marks[mark] <= times[i]) {
            mark++;
        }
        passed[i] = (int64_t)mark;
    }
}
