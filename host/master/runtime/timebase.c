#include "runtime/timebase.h"

#include <stdbool.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

static wiretick_clock source;
static clockid_t sleep_clock = CLOCK_MONOTONIC;
static int64_t stepped_ns;
static int holding_timer = -1;

const wiretick_clock *timebase_start(timebase_kind kind) {
    if (kind == TIMEBASE_COUNTER) {
        wiretick_clock_calibrate(&source);
    } else {
        source.system = sleep_clock = kind == TIMEBASE_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        source.name = kind == TIMEBASE_REALTIME ? "CLOCK_REALTIME" : "CLOCK_MONOTONIC";
    }
    struct utsname kernel;
    if (uname(&kernel) == 0 && strstr(kernel.version, "PREEMPT_RT")) {
        holding_timer = timerfd_create(sleep_clock, TFD_CLOEXEC);
    }
    return &source;
}

int64_t timebase_now_ns(void) {
    return wiretick_clock_ns(&source) + stepped_ns;
}

static int64_t sleep_until(int64_t time_ns, bool hold) {
    int64_t now_ns;
    while ((now_ns = timebase_now_ns()) < time_ns) {
        int64_t target_ns = time_ns - stepped_ns;
        if (source.system != sleep_clock) {
            /* The kernel's timers run on a clock that NTP slews. Translating each deadline afresh
             * keeps the two from drifting apart, which is the failure of Proctor's section 9.1. */
            int64_t system_ns;
            target_ns -= wiretick_clock_beside(&source, sleep_clock, &system_ns);
            target_ns += system_ns;
        }
        struct timespec target = timebase_timespec(target_ns);
        if (hold) {
            struct itimerspec once = {.it_value = target};
            timerfd_settime(holding_timer, TFD_TIMER_ABSTIME, &once, NULL);
        }
        clock_nanosleep(sleep_clock, TIMER_ABSTIME, &target, NULL);
    }
    return now_ns;
}

int64_t timebase_sleep_until(int64_t time_ns) {
    return sleep_until(time_ns, false);
}

/* Proctor polls with interrupts off, which a process cannot. But PREEMPT_RT leaves ordinary timers
 * to a thread of low priority, and once one is due it sets no interrupt for the others until that
 * thread has run (`softirq_activated` in kernel/time/hrtimer.c). So one is made due with ours. */
int64_t timebase_sleep_and_hold_timers(int64_t time_ns) {
    return sleep_until(time_ns, holding_timer >= 0);
}

int64_t timebase_thread_cpu_ns(void) {
    return wiretick_system_ns(CLOCK_THREAD_CPUTIME_ID);
}

void timebase_step(int64_t by_ns) {
    stepped_ns += by_ns;
}
