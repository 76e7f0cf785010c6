/* The one clock of the loop's deadlines and stamps. Tests link a simulated one in its place. */
#ifndef TIMEBASE_H
#define TIMEBASE_H

#include <stdint.h>
#include <time.h>

#include "wiretick_probe.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

typedef enum { TIMEBASE_COUNTER, TIMEBASE_MONOTONIC, TIMEBASE_REALTIME } timebase_kind;

/* Call once, before any thread reads the clock. */
const wiretick_clock *timebase_start(timebase_kind kind);

/* These are for the loop's thread alone. */
int64_t timebase_now_ns(void);
int64_t timebase_sleep_until(int64_t time_ns); /* returns the time, which is never earlier */
int64_t timebase_thread_cpu_ns(void);
void timebase_step(int64_t by_ns); /* as a time daemon would, but for this process only */

/* Sleeps likewise. On PREEMPT_RT, no timer of an ordinary task then interrupts the CPU until this
 * thread, if it has a real-time priority, gives the CPU up. */
int64_t timebase_sleep_and_hold_timers(int64_t time_ns);

static inline struct timespec timebase_timespec(int64_t time_ns) {
    return (struct timespec){.tv_sec = time_ns / SECOND, .tv_nsec = time_ns % SECOND};
}

static inline int64_t timebase_clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

#endif
