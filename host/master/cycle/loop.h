/* The real-time task. It allocates nothing, prints nothing and shares no lock with the threads that
 * write files or talk to slaves. */
#ifndef LOOP_H
#define LOOP_H

#include "bus/exchange.h"
#include "control/cache.h"
#include "cycle/dc_lock.h"
#include "cycle/pacer.h"
#include "cycle/spread.h"
#include "runtime/seqlock.h"

/* All but `cycle` and `plan` cover what followed the warm-up. */
typedef struct {
    int64_t cycle;
    int64_t cycles, overruns, skipped_cycles;
    int64_t lost_frames, late_frames, failed_sends, bad_working_counters;
    int64_t dropped_records, cache_timeouts;
    int64_t page_faults, cpu_ns; /* UNSET until the loop has ended */
    int64_t elapsed_ns;
    spread period, lateness, cache_wait, dc_error;
    pacer_plan plan;
} loop_figures;

typedef struct {
    /* Set before the thread starts. Without a bus, the last three are NULL. */
    const settings *asked;
    wiretick_log *log;
    process_image *image;
    exchange *frames;
    cache *clients; /* NULL without the control interface */

    /* Between threads. */
    atomic_bool operational; /* to the loop: start numbering the cycles */
    atomic_bool tuned;       /* `tunings` is now the main thread's */
    atomic_bool in_phase;    /* frames come back, and any lock has made its jump */
    atomic_bool ended;
    tuning tunings[TUNING_COUNT];
    seqlock published_lock;
    loop_figures published;

    /* The loop's own. */
    loop_figures figures;
    pacer pace;
    dc_lock lock;
    int64_t cycle; /* 0 until OP */
    bool measuring, stepped;
    int64_t first_wake_ns, last_send_ns, first_cpu_ns, first_faults, stalls;
    uint64_t random;
} loop;

/* The thread's function; its argument is the loop. */
void *loop_run(void *context);

/* Copies the latest figures. Returns false, and leaves `figures` alone, if the loop is held up in
 * the middle of publishing them. */
bool loop_read(const loop *self, loop_figures *figures);

#endif
