#include "cycle/loop.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "cycle/planner.h"
#include "runtime/lifetime.h"
#include "runtime/timebase.h"

enum { STACK_TOUCHED_BYTES = 32 * 1024 };

static int64_t page_faults(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

__attribute__((noinline)) static void touch_stack(void) {
    volatile uint8_t stack[STACK_TOUCHED_BYTES];
    for (size_t i = 0; i < sizeof stack; i += 512) {
        stack[i] = 0;
    }
}

static void publish(loop *self) {
    self->figures.plan = self->pace.plan;
    self->figures.dropped_records = (int64_t)self->log->dropped;
    seqlock_write_begin(&self->published_lock);
    self->published = self->figures;
    seqlock_write_end(&self->published_lock);
}

bool loop_read(const loop *self, loop_figures *figures) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        unsigned begun = seqlock_read_begin(&self->published_lock);
        loop_figures copy = self->published;
        if (seqlock_read_end(&self->published_lock, begun)) {
            *figures = copy;
            return begun > 0;
        }
    }
    return false;
}

static void set_up(loop *self) {
    const settings *asked = self->asked;
    touch_stack();
    tunings_apply(&asked->tuning, self->tunings);
    if (asked->spin_ns || asked->compensation != COMPENSATION_NONE) {
        prctl(PR_SET_TIMERSLACK, 1UL); /* without P, the default 50 us would use up the margin */
    }
    pacer_start(&self->pace, asked);
    if (asked->spin_ns && self->pace.plan.kind == PACER_SPIN) {
        tuning_record(&self->tunings[TUNING_S], true, "spins for up to %lld ns",
                      (long long)self->pace.plan.margin_ns);
    } else if (asked->spin_ns) {
        tuning_record(&self->tunings[TUNING_S], true, "spins as the compensation says");
    }
    if (asked->busy_poll) {
        tuning_record(&self->tunings[TUNING_BUSY_POLL], true, "polls the socket without sleeping");
    }
    dc_lock_start(&self->lock, asked);
    self->random = (uint64_t)asked->seed;
    self->figures.page_faults = self->figures.cpu_ns = UNSET;
    publish(self);
    self->tuned = true;
}

static void begin_measuring(loop *self) {
    self->measuring = true;
    self->pace.plan.polled_ns = 0;
    self->first_faults = page_faults();
    self->first_cpu_ns = timebase_thread_cpu_ns();
    self->first_wake_ns = timebase_now_ns();
}

/* The faults that the settings ask for. Returns when the sleep ended. */
static int64_t disturb(loop *self, int64_t woke_ns) {
    const settings *asked = self->asked;
    if (!self->measuring || (!asked->stall_ns && !asked->clock_step_ns)) {
        return woke_ns;
    }
    int64_t since_ns = (self->cycle - asked->warmup_cycles - 1) * asked->period_ns;
    if (asked->clock_step_ns && !self->stepped && since_ns >= asked->clock_step_at_ns) {
        self->stepped = true;
        self->first_wake_ns += asked->clock_step_ns;
        timebase_step(asked->clock_step_ns);
        woke_ns = pacer_sleep(&self->pace);
    }
    if (asked->stall_ns && asked->stall_every_ns &&
        since_ns / asked->stall_every_ns > self->stalls) {
        self->stalls = since_ns / asked->stall_every_ns;
        woke_ns = timebase_sleep_until(self->pace.deadline_ns + asked->stall_ns);
    }
    return woke_ns;
}

static void compute(loop *self) {
    planner_work(self->asked, &self->random);
    if (self->clients) {
        cache_take_commands(self->clients, self->image);
    }
    if (self->image) {
        planner_echo(self->image);
    }
}

static void build_frames(loop *self) {
    if (self->frames) {
        planner_number(self->image, self->cycle);
        exchange_build(self->frames);
    }
}

static void share_with_clients(loop *self) {
    int64_t before_ns = timebase_now_ns();
    int64_t next_in_ns = self->pace.deadline_ns + self->asked->period_ns - before_ns;
    bool shared = cache_publish(self->clients, self->image, next_in_ns);
    if (self->measuring) {
        spread_add(&self->figures.cache_wait, timebase_now_ns() - before_ns);
        self->figures.cache_timeouts += !shared;
    }
}

/* Yoon's cycle: collect, send, compute, sleep. The spin comes last before the send, so that the
 * time that collecting takes does not show on the wire. */
static wiretick_record run_cycle(loop *self) {
    const settings *asked = self->asked;
    wiretick_record stamps = wiretick_record_empty();
    stamps.cycle = self->cycle;
    stamps.deadline_ns = self->pace.deadline_ns;

    int64_t woke_ns = disturb(self, pacer_sleep(&self->pace));
    if (self->frames) {
        exchange_collect(self->frames);
    }
    build_frames(self);
    if (self->frames && woke_ns < stamps.deadline_ns) {
        link_clear_way();
    }
    stamps.wake_ns = pacer_spin(&self->pace, woke_ns);
    if (asked->work_before_send) {
        compute(self);
        build_frames(self);
    }
    /* Straight after a spin, another look at the clock would only hold the frame up. */
    bool just_read = woke_ns < stamps.deadline_ns && !asked->work_before_send;
    stamps.send_ns = just_read ? stamps.wake_ns : timebase_now_ns();
    flight *sent = self->frames ? exchange_send(self->frames, self->cycle) : NULL;
    if (sent && asked->wait_for_frame) {
        exchange_await(self->frames, stamps.send_ns + asked->receive_timeout_ns, asked->busy_poll);
    }
    if (self->clients) {
        share_with_clients(self);
    }
    if (!asked->work_before_send) {
        compute(self);
    }
    stamps.done_ns = timebase_now_ns();
    if (sent) {
        sent->stamps = stamps;
    } else {
        wiretick_log_push(self->log, &stamps);
    }
    return stamps;
}

/* Logs and counts a cycle once its frames are back or given up. */
static void settle(loop *self, flight *over) {
    const settings *asked = self->asked;
    wiretick_record *stamps = &over->stamps;
    bool returned = over->missing == 0, measured = stamps->cycle > asked->warmup_cycles;
    if (returned) {
        stamps->receive_ns = over->receive_ns;
        stamps->flags = over->bad_working_counter ? WIRETICK_LOG_BAD_WORKING_COUNTER : 0;
    }
    if (over->system_ns != WIRETICK_ABSENT && asked->dc == DC_LOCK) {
        int64_t lateness_ns = stamps->send_ns - stamps->deadline_ns;
        int64_t error_ns = dc_lock_error_ns(asked, over->system_ns, lateness_ns);
        dc_lock_observe(&self->lock, error_ns, stamps->deadline_ns, self->pace.deadline_ns);
        if (measured) {
            spread_add(&self->figures.dc_error, error_ns);
        }
    }
    if (stamps->cycle > 0) {
        wiretick_log_push(self->log, stamps);
    } else if (returned && (asked->dc != DC_LOCK || self->lock.acquired)) {
        self->in_phase = true;
    }
    if (measured) {
        self->figures.lost_frames += !returned;
        self->figures.failed_sends += over->send_failed;
        self->figures.late_frames += returned && over->late;
        self->figures.bad_working_counters += returned && over->bad_working_counter;
    }
}

static void settle_all(loop *self, bool even_unanswered) {
    for (flight *over; self->frames && (over = exchange_take(self->frames, even_unanswered));) {
        settle(self, over);
    }
}

static void count_and_advance(loop *self, const wiretick_record *stamps) {
    const settings *asked = self->asked;
    loop_figures *figures = &self->figures;
    int64_t steer_ns = dc_lock_steer_ns(&self->lock, 1);
    int64_t passed = pacer_advance(&self->pace, stamps->wake_ns, stamps->done_ns, steer_ns);
    int64_t skipped = pacer_skips(&self->pace) ? passed : 0;
    self->pace.deadline_ns += dc_lock_steer_ns(&self->lock, skipped);
    if (self->cycle == 0) {
        return;
    }
    figures->cycle = self->cycle + timebase_clamp(skipped, 0, asked->last_cycle - self->cycle);
    int64_t uncounted = self->measuring ? self->cycle : asked->warmup_cycles;
    figures->skipped_cycles += timebase_clamp(figures->cycle - uncounted, 0, skipped);
    self->cycle = figures->cycle + 1;
    if (self->measuring) {
        if (figures->cycles++ > 0) {
            spread_add(&figures->period, stamps->send_ns - self->last_send_ns);
        }
        self->last_send_ns = stamps->send_ns;
        spread_add(&figures->lateness, stamps->send_ns - stamps->deadline_ns);
        figures->overruns += passed > 0;
        figures->elapsed_ns = stamps->done_ns - self->first_wake_ns;
    }
}

void *loop_run(void *context) {
    loop *self = context;
    set_up(self);
    while (self->cycle <= self->asked->last_cycle && !lifetime_ending()) {
        if (self->cycle == 0 && self->operational) {
            self->cycle = 1;
        }
        if (!self->measuring && self->cycle > self->asked->warmup_cycles) {
            begin_measuring(self);
        }
        wiretick_record stamps = run_cycle(self);
        settle_all(self, false);
        count_and_advance(self, &stamps);
        publish(self);
    }
    if (self->measuring) {
        self->figures.cpu_ns = timebase_thread_cpu_ns() - self->first_cpu_ns;
        self->figures.page_faults = page_faults() - self->first_faults;
    }
    if (self->frames) {
        exchange_finish(self->frames);
    }
    settle_all(self, true);
    publish(self);
    self->ended = true;
    return NULL;
}
