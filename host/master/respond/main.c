/* wiretick-respond: answers each edge on one line with the same edge on another, so that the time
 * between the two, measured outside, is the host's interrupt latency (Proctor's section 4). */
#include <limits.h>
#include <stdatomic.h>

#include "respond/lines.h"
#include "runtime/arguments.h"
#include "runtime/lifetime.h"
#include "runtime/status_file.h"

typedef struct {
    tuning_request tuning;
    const char *status, *chip, *socket;
    int64_t input, output, link_fd, duration_ns;

    lines pins;
    tuning tunings[TUNING_COUNT];
    atomic_bool tuned;
    _Atomic int64_t edges, lost_edges;
} responder;

static bool parse(responder *self, int argc, char **argv) {
    self->tuning.cpu = self->link_fd = -1;
    self->duration_ns = INT64_MAX;
    const argument table[] = {
        {"tuning", .text = &self->tuning.letters, .required = true},
        {"priority", .number = &self->tuning.priority, .least = 1, .most = 99, .required = true},
        {"cpu", .number = &self->tuning.cpu, .most = CPU_SETSIZE - 1},
        {"status", .text = &self->status, .required = true},
        {"duration", .number = &self->duration_ns, .most = INT64_MAX},
        {"chip", .text = &self->chip},
        {"input", .number = &self->input, .most = UINT32_MAX},
        {"output", .number = &self->output, .most = UINT32_MAX},
        {"socket", .text = &self->socket},
        {"link-fd", .number = &self->link_fd, .most = INT_MAX},
    };
    return arguments_parse(table, sizeof table / sizeof *table, argc, argv);
}

static bool open_lines(responder *self) {
    if (self->chip) {
        return lines_open_gpio(&self->pins, self->chip, (uint32_t)self->input,
                               (uint32_t)self->output);
    }
    return self->socket ? lines_open_socket(&self->pins, self->socket)
                        : lines_adopt_socket(&self->pins, (int)self->link_fd);
}

static void *respond(void *context) {
    responder *self = context;
    tunings_apply(&self->tuning, self->tunings);
    self->tuned = true;
    lifetime_nudge();
    while (lines_answer(&self->pins)) {
        self->edges++;
        self->lost_edges = self->pins.lost_edges;
    }
    return NULL;
}

static bool write_status(const responder *self, const char *state) {
    static status_file file;
    status_file_begin(&file, state, self->tuned ? self->tunings : NULL);
    status_file_add(&file, ",\n\"edges\": %lld, \"lost_edges\": %lld", (long long)self->edges,
                    (long long)self->lost_edges);
    return status_file_commit(&file, self->status);
}

int main(int argc, char **argv) {
    static responder self;
    lifetime_start();
    if (!parse(&self, argc, argv)) {
        return EXIT_USAGE;
    }
    tunings_reserve_cpu(&self.tuning);
    pthread_t thread;
    int64_t left_ns = self.duration_ns;
    if (open_lines(&self) && lifetime_thread(&thread, "respond", respond, &self)) {
        int64_t start_ns = lifetime_now_ns();
        while (!lifetime_ending() && (left_ns > 0 || !self.tuned)) {
            write_status(&self, self.tuned ? "running" : "starting");
            lifetime_wait(timebase_clamp(left_ns, MS, STATUS_INTERVAL_NS));
            if (self.tuned) {
                tunings_watch(self.tunings);
            }
            left_ns = self.duration_ns - (lifetime_now_ns() - start_ns);
        }
    }
    write_status(&self, left_ns > 0 ? "stopped" : "finished");
    lifetime_exit();
}
