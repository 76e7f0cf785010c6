/* A controller on IgH, as a plugin. It cycles until it is ended, and `clock` is what it does with
 * the reference slave's: `ignores`, `reads` or `steers`. */
#include <string.h>
#include <time.h>

#include "igh.h"

enum { PERIOD_NS = 1000000, SECOND = 1000000000 };

int control(const char *clock);

int control(const char *clock) {
    void *master = ecrt_request_master(0), *domain = ecrt_master_create_domain(master);
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    for (int failed = !domain; !failed;) {
        deadline.tv_sec += (deadline.tv_nsec + PERIOD_NS) / SECOND;
        deadline.tv_nsec = (deadline.tv_nsec + PERIOD_NS) % SECOND;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        ec_domain_state_t state;
        uint32_t slave_ns;
        failed = ecrt_master_receive(master) || ecrt_domain_state(domain, &state);
        if (strcmp(clock, "ignores") != 0) {
            ecrt_master_reference_clock_time(master, &slave_ns);
            failed |= ecrt_master_sync_slave_clocks(master);
        }
        if (strcmp(clock, "steers") == 0) {
            failed |= ecrt_master_sync_reference_clock_to(master, (uint64_t)1 << 40);
        }
        failed |= ecrt_domain_queue(domain) || ecrt_master_send(master);
    }
    return 1;
}
