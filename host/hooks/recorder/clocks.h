/* Carries a deadline from the clock that the master slept on to the log's. Reading both in the loop
 * would double what a sleep's stamps cost, so the recorder does it, some forty times a second. */
#ifndef HOOKS_CLOCKS_H
#define HOOKS_CLOCKS_H

#include "ring.h"

/* What the log's clock and a system clock read at one moment. */
typedef struct {
    int64_t log_ns, own_ns, error_ns;
} clocks_pair;

/* One system clock. It starts as all zeros. */
typedef struct {
    clocks_pair last;
    double slew, slew_error; /* by how much the log's clock gains on it, as a share */
    int64_t steady_from_ns;  /* before this, it was stepped or its rate changed */
} clocks_line;

clocks_pair clocks_read(const wiretick_clock *clock, clockid_t own);
void clocks_extend(clocks_line *line, clocks_pair pair);

/* Gives an absolute wait that has ended since the last pair but one its `deadline_ns`. If that
 * cannot be known, the wait becomes a coarse one. */
void clocks_date(const clocks_line *line, hooks_event *wait);

#endif
