/* A stretch of the master's frames and waits, and what it shows of the loop. */
#ifndef HOOKS_BLOCK_H
#define HOOKS_BLOCK_H

#include <stdbool.h>
#include <stddef.h>

#include "ring.h"

enum { BLOCK_FRAMES = 1 << 14, BLOCK_WAITS = 1 << 15 };
/* Fewer cycles do not show how the loop works. */
enum { BLOCK_FEWEST_CYCLES = 16 };

typedef struct {
    hooks_event send;
    unsigned task;    /* its place in the table of tasks */
    bool looked_for;  /* the master has asked whether it is back */
    bool low_counter; /* it came back with less than its usual working counter */
    uint16_t working_counter;
    int64_t receive_ns, slave_ns; /* or absent */
    int64_t timed_ns;             /* when the master got `slave_ns` */
} block_frame;

typedef struct {
    const block_frame *frame; /* its first */
    const hooks_event *sleep; /* the one before it, or NULL */
} block_cycle;

/* How the loop works. What a block cannot tell stays as the one before it had it. */
typedef struct {
    uint32_t sleeper;    /* the thread whose sleeps pace it; 0 until one is known */
    hooks_kind sleeps;   /* their kind */
    int64_t interval_ns; /* usual, from one send to the next */
    int64_t period_ns;   /* of the deadlines, if they keep a grid, or else 0 */
    bool exact;          /* they do so to the nanosecond */
    bool pipelined;
    int spinning; /* in how many more blocks than not it went on waiting after its sleep */
} block_loop;

typedef struct {
    block_frame frames[BLOCK_FRAMES];
    hooks_event waits[BLOCK_WAITS];
    block_cycle cycles[BLOCK_FRAMES];
    size_t frame_count, wait_count, cycle_count;
    int64_t from_ns; /* the send of the cycle before these, or absent */
    block_loop loop;
    int64_t scratch[BLOCK_FRAMES];
} block;

/* Makes a cycle of each round of this task, finds its sleep, and brings `loop` up to date.
 * With `starting`, the first half of the cycles may be the start-up, and does not count. */
void block_read(block *self, unsigned task, bool starting);

/* The first of the cycles that is the loop's, and not of its start-up. */
size_t block_loop_start(const block *self);

/* Whether a sleep's deadline is a true one. */
bool block_has_deadline(const hooks_event *sleep);

/* Whether a cycle's frame came back only after the loop had left it behind. `cycle` has a next. */
bool block_collected_later(const block_cycle *cycle);

/* How many whole periods lie between two deadlines, or 0 if they are not of one grid. */
int64_t block_periods(const block_loop *loop, int64_t apart_ns);

#endif
