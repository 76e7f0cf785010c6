/* The cycle's deadlines, and the ways of waiting for one: a plain sleep, Yoon's spinning sleep
 * (section 3.2), Proctor's compensation (sections 9 and 9.2), and a margin that adapts.
 *
 * A wait has two halves, so that the frame can be made ready between the sleep and the spin. */
#ifndef PACER_H
#define PACER_H

#include "settings.h"

typedef enum { PACER_SLEEP, PACER_SPIN, PACER_BASELINE, PACER_SUBTASKS, PACER_ADAPTIVE } pacer_kind;

/* What is not known or does not apply is UNSET. */
typedef struct {
    pacer_kind kind;
    int64_t margin_ns; /* how long before the deadline the sleep is set to end */
    bool limited;      /* cut down, so that the loop still sleeps */
    int64_t jmax_ns, service_ns, subtask_period_ns;
    double predicted_load;
    int64_t polled_ns; /* in all */
} pacer_plan;

typedef struct {
    const settings *asked;
    pacer_plan plan;
    int64_t deadline_ns;
    int64_t subtask_origin_ns;
    int64_t planned_margin_ns; /* from the dummy cycles */
    /* Running 95th percentiles: of how late a sleep ends, and of the time from then to the spin. */
    double usual_latency_ns, usual_preparing_ns;
} pacer;

/* Sets the first deadline. The compensations first run dummy cycles, for up to 0.3 s. */
void pacer_start(pacer *self, const settings *asked);

/* Sleeps until the spin is due, and returns the time. */
int64_t pacer_sleep(pacer *self);

/* Spins until the deadline. Returns when the wait ended, given what pacer_sleep returned. */
int64_t pacer_spin(pacer *self, int64_t woke_ns);

/* Moves to the next deadline, and then on by `steer_ns`. Returns how many deadlines had passed by
 * `done_ns`; they are skipped, unless the loop catches up or sleeps for relative times. */
int64_t pacer_advance(pacer *self, int64_t wake_ns, int64_t done_ns, int64_t steer_ns);

static inline bool pacer_skips(const pacer *self) {
    return !self->asked->catch_up && !self->asked->relative_sleep;
}

#endif
