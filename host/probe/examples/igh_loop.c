/* A pipelined loop on IgH's EtherCAT master, with wiretick_probe.h added on the lines marked PROBE.
 * SPDX-License-Identifier: Apache-2.0 OR MIT-0
 *
 *     igh_loop HOST_LOG PERIOD_NS SECONDS
 *
 * It uses master 0, and configures only the probe slave at position 0.
 */
#include <ecrt.h>
#include <stdio.h>

#include "wiretick_probe.h" /* PROBE */

/* The probe slave: docs/reference/probe-slave.md. */
enum { VENDOR = 0xE5717C, PRODUCT = 0x57540001, OUTPUTS = 0x7000, INPUTS = 0x6000 };
enum { SECOND = 1000000000 };

static ec_master_t *master;
static ec_domain_t *domain;
static uint8_t *counter, *echo, *stimulus;
static wiretick_probe probe; /* PROBE */
static volatile sig_atomic_t stopped;

static void stop(int number) {
    stopped = number;
}

static int fail(const char *what, const char *why) {
    fprintf(stderr, "igh_loop: %s: %s\n", what, why);
    return 1;
}

/* The mapping is fixed, so the one that the master has read from the slave serves. */
static int activate(void) {
    domain = ecrt_master_create_domain(master);
    ec_slave_config_t *slave = ecrt_master_slave_config(master, 0, 0, VENDOR, PRODUCT);
    if (!domain || !slave) {
        return 0;
    }
    int counter_at = ecrt_slave_config_reg_pdo_entry(slave, OUTPUTS, 1, domain, NULL);
    int echo_at = ecrt_slave_config_reg_pdo_entry(slave, OUTPUTS, 2, domain, NULL);
    int stimulus_at = ecrt_slave_config_reg_pdo_entry(slave, INPUTS, 3, domain, NULL);
    if (counter_at < 0 || echo_at < 0 || stimulus_at < 0 || ecrt_master_activate(master) != 0) {
        return 0;
    }
    uint8_t *image = ecrt_domain_data(domain);
    counter = image + counter_at;
    echo = image + echo_at;
    stimulus = image + stimulus_at;
    return 1;
}

static void run(int64_t period_ns, int64_t cycles) {
    uint8_t level = 0;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    for (int64_t cycle = 0; cycle < cycles && !stopped;) {
        deadline.tv_sec += (deadline.tv_nsec + period_ns) / SECOND;
        deadline.tv_nsec = (deadline.tv_nsec + period_ns) % SECOND;
        wiretick_probe_deadline(&probe, CLOCK_MONOTONIC, &deadline); /* PROBE, optional */
        if (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) != 0) {
            break;
        }
        wiretick_probe_wake(&probe); /* PROBE, optional */

        /* This is the frame of the cycle before. IgH shows a lost one as a working counter of 0. */
        ec_domain_state_t state;
        ecrt_master_receive(master);
        ecrt_domain_process(domain);
        ecrt_domain_state(domain, &state);
        if (state.wc_state != EC_WC_ZERO) {
            wiretick_probe_receive(&probe, state.wc_state == EC_WC_COMPLETE); /* PROBE, optional */
        }

        /* IgH brings the slave up while the loop runs. The cycles count from when it takes part. */
        cycle += cycle > 0 || state.wc_state == EC_WC_COMPLETE;

        /* The returned frame has replaced the whole image, so outputs are written only now. */
        EC_WRITE_U32(counter, cycle); /* its `tag` pin pairs the two records */
        *echo = level;
        ecrt_domain_queue(domain);
        if (cycle > 0) {
            wiretick_probe_send(&probe, cycle); /* PROBE */
        }
        ecrt_master_send(master);

        /* Your control law goes here. This one echoes the stimulus. */
        level = *stimulus & 1;
        wiretick_probe_done(&probe); /* PROBE, optional */
    }
}

int main(int argc, char **argv) {
    int64_t period_ns = argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    int64_t seconds = argc == 4 ? strtoll(argv[3], NULL, 10) : 0;
    if (period_ns <= 0 || period_ns > SECOND || seconds <= 0 || seconds > SECOND) {
        return fail("usage", "igh_loop HOST_LOG PERIOD_NS SECONDS");
    }
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    int error = wiretick_probe_open(&probe, argv[1], period_ns, WIRETICK_LOG_PIPELINED); /* PROBE */
    if (error) {
        return fail(argv[1], strerror(error));
    }
    master = ecrt_request_master(0);
    if (!master || !activate()) {
        return fail("master 0", "it is absent or in use, or its first slave is not the probe");
    }

    run(period_ns, seconds * SECOND / period_ns);

    ecrt_release_master(master);
    error = wiretick_probe_close(&probe); /* PROBE */
    return error ? fail(argv[1], strerror(error)) : 0;
}
