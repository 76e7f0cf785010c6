#include "cycle/pacer.h"

#include <math.h>

#include "runtime/timebase.h"

enum { DUMMY_CYCLES = 200 };
#define FIRST_ADAPTIVE_LATENCY_NS (30 * US)
#define ADAPTIVE_HEADROOM_NS (5 * US) /* for collecting the last frame and building the next */
#define SHORTEST_SUBTASK_NS (2 * US)

typedef struct {
    int64_t least_ns, most_ns, last_ns; /* wake-up latencies */
    int64_t service_ns;                 /* the CPU time of one cycle that does nothing */
} dummy_cycles;

static dummy_cycles run_dummy_cycles(int64_t period_ns) {
    dummy_cycles seen = {.least_ns = INT64_MAX};
    int64_t cpu_ns = timebase_thread_cpu_ns(), now_ns = timebase_now_ns();
    for (int i = 0; i < DUMMY_CYCLES; i++) {
        int64_t due_ns = now_ns + period_ns;
        now_ns = timebase_sleep_until(due_ns);
        seen.last_ns = now_ns - due_ns;
        seen.least_ns = seen.last_ns < seen.least_ns ? seen.last_ns : seen.least_ns;
        seen.most_ns = seen.last_ns > seen.most_ns ? seen.last_ns : seen.most_ns;
    }
    seen.service_ns = (timebase_thread_cpu_ns() - cpu_ns) / DUMMY_CYCLES;
    return seen;
}

/* Half of the period is left for sleeping: a thread that only spins starves the kernel's own. */
static void set_margin(pacer *self, int64_t wanted_ns) {
    self->plan.margin_ns = timebase_clamp(wanted_ns, 0, self->asked->period_ns / 2);
    self->plan.limited = self->plan.margin_ns < wanted_ns;
}

static int64_t jmax_of(const pacer *self, const dummy_cycles *seen) {
    return self->asked->jmax_ns == UNSET ? seen->most_ns - seen->least_ns : self->asked->jmax_ns;
}

/* The last dummy cycle is the baseline B, and the targets are B + Jmax + kT. The timer keeps its
 * own grid, so it always runs ahead of the target by Jmax and the baseline's latency. */
static void plan_baseline(pacer *self) {
    int64_t period_ns = self->asked->period_ns;
    dummy_cycles seen = run_dummy_cycles(timebase_clamp(period_ns, 0, MS));
    self->plan.jmax_ns = jmax_of(self, &seen);
    set_margin(self, seen.last_ns + self->plan.jmax_ns);
    int64_t poll_ns = timebase_clamp(self->plan.margin_ns - seen.least_ns, 0, period_ns);
    self->plan.predicted_load = (double)poll_ns / (double)period_ns;
}

/* The load ((T/A - 1) S + A) / T is least at A = sqrt(S T). */
static void plan_subtasks(pacer *self) {
    int64_t period_ns = self->asked->period_ns;
    dummy_cycles seen = run_dummy_cycles(timebase_clamp(period_ns / 3, 0, 100 * US));
    double period = (double)period_ns, service = (double)seen.service_ns;
    int64_t wanted_ns = self->asked->subtask_period_ns;
    wanted_ns = wanted_ns == UNSET ? (int64_t)sqrt(service * period) : wanted_ns;
    int64_t subtask_ns = timebase_clamp(wanted_ns, SHORTEST_SUBTASK_NS, period_ns / 3);
    self->plan.jmax_ns = jmax_of(self, &seen);
    self->plan.service_ns = seen.service_ns;
    self->plan.subtask_period_ns = subtask_ns;
    self->plan.limited = subtask_ns < wanted_ns;
    /* The paper polls once the target is within A. The next subtask can itself be late, though, so
     * a target that lies just beyond A is polled for as well. */
    self->plan.margin_ns = subtask_ns + timebase_clamp(self->plan.jmax_ns, 0, subtask_ns / 2);
    double subtask = (double)subtask_ns;
    self->plan.predicted_load = ((period / subtask - 1) * service + subtask) / period;
}

/* Rises 19 times as fast as it falls, so it settles where one time in 20 is above it. Returns a
 * quarter more than that. */
static int64_t follow(const pacer *self, double *usual_ns, int64_t seen_ns) {
    *usual_ns *= (double)seen_ns > *usual_ns ? 1.038 : 0.998;
    *usual_ns = fmin(*usual_ns, (double)self->asked->period_ns);
    return (int64_t)(1.25 * *usual_ns);
}

static void adapt(pacer *self, int64_t latency_ns) {
    set_margin(self, follow(self, &self->usual_latency_ns, latency_ns) + ADAPTIVE_HEADROOM_NS);
}

static bool is_proctors(const pacer *self) {
    return self->plan.kind == PACER_BASELINE || self->plan.kind == PACER_SUBTASKS;
}

/* Proctor's task polls as soon as it wakes, and so do the dummy cycles. A real cycle first collects
 * the last frame and builds the next, which would use up a margin of a few microseconds. */
static void allow_for_preparing(pacer *self, int64_t took_ns) {
    if (self->usual_preparing_ns < 1) {
        self->usual_preparing_ns = (double)timebase_clamp(took_ns, 1, ADAPTIVE_HEADROOM_NS);
    }
    bool limited = self->plan.limited;
    set_margin(self, self->planned_margin_ns + follow(self, &self->usual_preparing_ns, took_ns));
    self->plan.limited |= limited;
}

void pacer_start(pacer *self, const settings *asked) {
    *self = (pacer){
        .asked = asked,
        .plan = {.jmax_ns = UNSET,
                 .service_ns = UNSET,
                 .subtask_period_ns = UNSET,
                 .predicted_load = UNSET},
        .usual_latency_ns = FIRST_ADAPTIVE_LATENCY_NS,
    };
    if (asked->compensation == COMPENSATION_BASELINE) {
        self->plan.kind = PACER_BASELINE;
        plan_baseline(self);
    } else if (asked->compensation == COMPENSATION_SUBTASKS) {
        self->plan.kind = PACER_SUBTASKS;
        plan_subtasks(self);
    } else if (asked->compensation == COMPENSATION_ADAPTIVE) {
        self->plan.kind = PACER_ADAPTIVE;
        adapt(self, 0);
    } else if (asked->spin_ns > 0) {
        self->plan.kind = PACER_SPIN;
        set_margin(self, asked->spin_ns);
        self->plan.predicted_load = (double)self->plan.margin_ns / (double)asked->period_ns;
    }
    self->planned_margin_ns = self->plan.margin_ns;
    self->subtask_origin_ns = timebase_now_ns();
    self->deadline_ns = self->subtask_origin_ns + asked->period_ns;
}

static int64_t run_subtasks(const pacer *self, int64_t now_ns) {
    int64_t subtask_ns = self->plan.subtask_period_ns;
    while (self->deadline_ns - now_ns > self->plan.margin_ns) {
        int64_t into_ns = (now_ns - self->subtask_origin_ns) % subtask_ns;
        int64_t due_ns = now_ns - (into_ns + subtask_ns) % subtask_ns + subtask_ns;
        bool may_be_last = self->deadline_ns - due_ns <= self->plan.margin_ns + subtask_ns / 2;
        now_ns =
            may_be_last ? timebase_sleep_and_hold_timers(due_ns) : timebase_sleep_until(due_ns);
    }
    return now_ns;
}

int64_t pacer_sleep(pacer *self) {
    int64_t now_ns = timebase_now_ns(), due_ns = self->deadline_ns - self->plan.margin_ns;
    if (now_ns >= self->deadline_ns) {
        return now_ns;
    }
    if (now_ns >= due_ns) {
        /* The work ran into the margin. The spin must not be all that is left. */
        return timebase_sleep_until(now_ns + (self->deadline_ns - now_ns + 1) / 2);
    }
    if (self->plan.kind == PACER_SUBTASKS) {
        return run_subtasks(self, now_ns);
    }
    if (self->plan.kind == PACER_BASELINE) {
        return timebase_sleep_and_hold_timers(due_ns);
    }
    now_ns = timebase_sleep_until(due_ns);
    if (self->plan.kind == PACER_ADAPTIVE) {
        adapt(self, now_ns - due_ns);
    }
    return now_ns;
}

int64_t pacer_spin(pacer *self, int64_t woke_ns) {
    if (woke_ns >= self->deadline_ns) {
        return woke_ns;
    }
    int64_t now_ns = timebase_now_ns(), left_ns = self->deadline_ns - now_ns;
    self->plan.polled_ns += left_ns > 0 ? left_ns : 0;
    if (is_proctors(self)) {
        allow_for_preparing(self, now_ns - woke_ns);
    }
    while (now_ns < self->deadline_ns) {
        now_ns = timebase_now_ns();
        if (self->deadline_ns - now_ns > self->asked->period_ns) { /* the clock was set back */
            now_ns = timebase_sleep_until(self->deadline_ns);
        }
    }
    return now_ns;
}

int64_t pacer_advance(pacer *self, int64_t wake_ns, int64_t done_ns, int64_t steer_ns) {
    int64_t period_ns = self->asked->period_ns;
    self->deadline_ns = self->asked->relative_sleep ? wake_ns : self->deadline_ns;
    self->deadline_ns += period_ns + steer_ns;
    if (done_ns <= self->deadline_ns) {
        return 0;
    }
    int64_t passed = (done_ns - self->deadline_ns + period_ns - 1) / period_ns;
    if (pacer_skips(self)) {
        self->deadline_ns += passed * period_ns;
    }
    return passed;
}
