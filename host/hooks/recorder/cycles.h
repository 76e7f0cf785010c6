/* Turns the library's events into the records of a host log. It does no I/O and reads no clock. */
#ifndef HOOKS_CYCLES_H
#define HOOKS_CYCLES_H

#include "recorder/block.h"

enum { CYCLES_TASKS = 64 };

/* A datagram that one process repeats on one socket. */
typedef struct {
    hooks_event last;
    uint64_t frames; /* 0 for a free place */
    int64_t first_ns;
    unsigned usual_counter, last_counter, repeats;
} cycles_task;

/* What is known of the log so far. */
typedef struct {
    unsigned flags;    /* for its header */
    int64_t period_ns; /* likewise */
    uint64_t frames, cycles;
    int64_t first_ns, last_ns; /* the first cycle's send, and the latest frame's */
    uint64_t undated;          /* cycles without a deadline */
    uint64_t sleepless;        /* cycles that had no sleep, but whose deadline the grid gives */
    uint64_t gridless;         /* cycles whose deadline is of no grid */
    uint64_t spun;             /* cycles of a loop that waits on after its sleep */
    uint64_t slave_times;
    bool igh, steered;
} cycles_account;

typedef void cycles_sink(void *context, const wiretick_record *record, const block_frame *frame);

typedef struct {
    cycles_account account;
    cycles_sink *sink;
    void *context;
    int64_t stated_period_ns, grid_period_ns;
    cycles_task tasks[CYCLES_TASKS];
    unsigned lead;   /* the task whose frames mark the cycles */
    int64_t read_ns; /* when the block was last read, or begun */
    bool returns;    /* the hooks see what becomes of each frame */
    bool after_loss;
    int64_t number;                                     /* the last cycle's */
    int64_t dated_number, deadline_ns, own_deadline_ns; /* of the last that slept to a deadline */
    uint32_t serial, frames_per_cycle;
    block block;
} cycles;

/* `self` is all zeros. `stated_period_ns` is the bench's, or 0. */
void cycles_start(cycles *self, int64_t stated_period_ns, cycles_sink *sink, void *context);
void cycles_add(cycles *self, const hooks_event *event);

/* Gives out all that is held: at the end, or because the next events were lost. */
void cycles_break(cycles *self);

#endif
