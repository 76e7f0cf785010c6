/* Stands in for IgH's shared library, and sends nothing. Its slave answers from the 50th frame on,
 * and loses the 400th. The slave's clock is 100 ppm fast, and its 32 bits soon wrap. */
#include <errno.h>
#include <time.h>

#include "igh.h"

enum { FIRST_ANSWER = 50, LOST_FRAME = 400, COUNTER = 3, FIRST_WRAP_NS = 700000000 };

static struct {
    unsigned frames, queued, timed, answered;
    int64_t origin_ns;
    uint32_t latched_ns;
} bus;
static char only_domain;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void *ecrt_request_master(unsigned index) {
    bus.origin_ns = now_ns();
    return index ? NULL : &bus;
}

void *ecrt_master_create_domain(void *master) {
    return master == &bus ? &only_domain : NULL;
}

int ecrt_domain_queue(void *domain) {
    bus.queued = domain == &only_domain;
    return 0;
}

int ecrt_master_sync_slave_clocks(void *master) {
    bus.timed = master == &bus;
    return 0;
}

int ecrt_master_sync_reference_clock_to(void *master, uint64_t time_ns) {
    return master == &bus && time_ns >> 32 ? 0 : -EINVAL;
}

int ecrt_master_send(void *master) {
    const int64_t passed_ns = now_ns() - bus.origin_ns;
    bus.latched_ns = (uint32_t)(passed_ns + passed_ns / 10000 - FIRST_WRAP_NS);
    bus.frames += master == &bus && bus.queued;
    bus.queued = bus.answered = 0;
    return 0;
}

int ecrt_master_receive(void *master) {
    bus.answered = master == &bus && bus.frames >= FIRST_ANSWER && bus.frames != LOST_FRAME;
    return 0;
}

int ecrt_domain_state(const void *domain, ec_domain_state_t *state) {
    const unsigned back = domain == &only_domain && bus.answered;
    *state = (ec_domain_state_t){back * COUNTER, back ? EC_WC_COMPLETE : EC_WC_ZERO, 0};
    return 0;
}

int ecrt_master_reference_clock_time(const void *master, uint32_t *time_ns) {
    if (master != &bus || !bus.timed || !bus.answered) {
        return -EIO;
    }
    *time_ns = bus.latched_ns;
    return 0;
}
