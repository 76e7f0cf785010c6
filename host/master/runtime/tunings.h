/* Yoon's tunings and ours, for one thread of this process: asked for, applied and read back. */
#ifndef TUNINGS_H
#define TUNINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TUNING_P,
    TUNING_M,
    TUNING_C,
    TUNING_S,
    TUNING_DEADLINE,
    TUNING_BUSY_POLL,
    TUNING_COUNT,
} tuning_kind;

typedef struct {
    bool asked, granted, lost; /* one that is lost is no longer granted */
    char detail[160];
} tuning;

typedef struct {
    const char *letters;
    int64_t priority;
    int64_t cpu; /* negative: the last isolated one, or else the last one allowed */
    int64_t sched_deadline, runtime_ns, period_ns;
} tuning_request;

extern const char *const tuning_names[TUNING_COUNT];

/* Takes the real-time thread's CPU away from the calling thread and from those that it starts
 * later, if C is asked for and another CPU is left. Call on the main thread, before any other. */
void tunings_reserve_cpu(const tuning_request *request);

/* Applies P, M, C and SCHED_DEADLINE to the calling thread. A refusal is only recorded. */
void tunings_apply(const tuning_request *request, tuning outcome[TUNING_COUNT]);

/* Marks P, C and SCHED_DEADLINE as lost if something has changed the thread that applied them.
 * Call on the main thread, while that thread lives and no longer writes `outcome`. */
void tunings_watch(tuning outcome[TUNING_COUNT]);

__attribute__((format(printf, 3, 4))) void tuning_record(tuning *outcome, bool granted,
                                                         const char *format, ...);

#endif
