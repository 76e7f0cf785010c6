/* Seeded, simulated time and slaves, in place of runtime/timebase.c and bus/link.c. */
#ifndef SIMULATED_H
#define SIMULATED_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cycle/loop.h"
#include "runtime/timebase.h"

enum { CLOCK_READ_NS = 20, MOST_CYCLES = 1 << 15 };

/* A scenario sets only what differs from zero. */
typedef struct {
    int64_t least_latency_ns, most_latency_ns; /* of a wake-up, uniform */
    int64_t service_ns;                        /* the CPU time of one sleep */
    int probes;
    int64_t round_trip_ns;
    int64_t receive_ns; /* the CPU time of taking in one frame */
    int64_t lose_every, spoil_every, hold_every, refuse_every; /* frames, by their counter */
    int64_t hold_ns;
    double dc_ppm;
    int64_t dc_origin_ns;
} scenario;

typedef struct {
    int64_t system_ns; /* of the distributed clock */
    uint8_t echo;      /* of the first probe */
} arrival;

typedef struct {
    scenario given;
    settings asked;
    process_image image;
    exchange frames;
    loop task;
    wiretick_log log;
    wiretick_record records[MOST_CYCLES];
    arrival arrivals[MOST_CYCLES]; /* by cycle */
    int64_t stimulus_from_cycle;   /* the probes latch a high level after that cycle's frame */
    int64_t now_ns, slept_ns, sleeps, link_waits, failures;
} simulation;

extern simulation sim;

/* `arguments` are the master's, separated by spaces, after a period of 1 ms and no tuning. */
void sim_prepare(scenario given, const char *arguments);
void sim_run(void);
void sim_lay_out_probes(int count);

uint64_t sim_random(void);

/* The link, for a test that plays the slaves itself. */
bool sim_take_frame(uint8_t *frame, size_t *size);
void sim_give_frame(const uint8_t *frame, size_t size, int64_t due_ns);

#define assert_between(value, least, most)                                                         \
    sim_check_between((double)(value), (double)(least), (double)(most), __FILE__, __LINE__)
void sim_check_between(double value, double least, double most, const char *file, int line);

#endif
