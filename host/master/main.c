/* wiretick-master: the robot controller of Yoon, Song and Lee (2009), on SOEM. */
#include "master.h"
#include "runtime/lifetime.h"
#include "runtime/status_file.h"

#define GRACE_NS (3 * SECOND)
#define LOG_FLUSH_NS (250 * MS)

static bool check_log(const master *self, int error) {
    return !error ||
           lifetime_fail("cannot write the host log %s: %s", self->asked.log, strerror(error));
}

static bool start(master *self) {
    const settings *asked = &self->asked;
    bool pipelined = settings_have_bus(asked) && !asked->wait_for_frame;
    pthread_t supervisor;
    return status_write(self, false) &&
           check_log(self, wiretick_log_open(&self->log, asked->log, self->clock, asked->period_ns,
                                             pipelined ? WIRETICK_LOG_PIPELINED : 0)) &&
           lifetime_thread(&supervisor, "supervisor", supervisor_run, self);
}

/* Returns when the supervisor has ended, or is no longer worth waiting for. */
static void attend(master *self) {
    int64_t give_up_ns = INT64_MAX;
    for (;;) {
        lifetime_wait(STATUS_INTERVAL_NS);
        check_log(self, wiretick_log_error(&self->log));
        if (self->task.tuned && !self->task.ended) {
            tunings_watch(self->task.tunings);
        }
        if (give_up_ns == INT64_MAX && (lifetime_ending() || self->task.ended)) {
            /* Before the loop has started, no slave is in OP and there is nothing to wind down. */
            give_up_ns = self->loop_started ? lifetime_now_ns() + GRACE_NS : 0;
        }
        if (self->supervisor_ended || lifetime_now_ns() >= give_up_ns) {
            return;
        }
        status_write(self, false);
    }
}

int main(int argc, char **argv) {
    static master self;
    lifetime_start();
    if (!settings_parse(&self.asked, argc, argv)) {
        return EXIT_USAGE;
    }
    tunings_reserve_cpu(&self.asked.tuning);
    self.clock = timebase_start((timebase_kind)self.asked.clock);
    if (start(&self)) {
        attend(&self);
    }
    server_stop(&self.clients);
    if (self.loop_started && !self.task.ended) {
        lifetime_nap(LOG_FLUSH_NS); /* the loop is stuck, and may yet touch the log */
    } else {
        check_log(&self, wiretick_log_close(&self.log));
    }
    status_write(&self, true);
    lifetime_exit();
}
