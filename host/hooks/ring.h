/* What the preloaded library tells the recorder, through a ring in shared memory.
 *
 * Any thread of any process of the master writes, and never waits: it overwrites what the recorder
 * has not read in time, and the recorder counts that. Both are of one build, and nothing is stored.
 */
#ifndef HOOKS_RING_H
#define HOOKS_RING_H

#include <net/if.h>
#include <stdint.h>

#include "wiretick_probe.h"

#define HOOKS_RING_VARIABLE "WIRETICK_HOOKS_RING"
#define HOOKS_RING_MAGIC 0x31474E49524B4F48U /* HOKRING1 */

/* 1.5 MiB: over a second at 8 kHz, and little of what a master may lock without privilege. */
enum { HOOKS_RING_EVENTS = 1 << 15 };

typedef enum {
    HOOKS_NOTHING,
    /* Waits that ran until their time was up. Of several before a send, a later kind here is more
     * likely to be the cycle's sleep. */
    HOOKS_COARSE_WAIT, /* in whole milliseconds, which says nothing of the true deadline */
    HOOKS_RELATIVE_WAIT,
    HOOKS_ABSOLUTE_WAIT,
    /* Frames with process data. */
    HOOKS_SEND,
    HOOKS_RECEIVE,
    /* IgH gave the reference slave's time in the last frame before `time_ns`. */
    HOOKS_SLAVE_TIME,
} hooks_kind;

enum {
    HOOKS_ELSEWHERE = 1,    /* sent on another interface than the bench's */
    HOOKS_IGH = 2,          /* the "frame" is a domain, and `socket` stands for the master */
    HOOKS_READS_CLOCK = 4,  /* the frame asks for the reference slave's time */
    HOOKS_STEERS_CLOCK = 8, /* it writes that time */
    HOOKS_LOST = 16,        /* the master looked for it, and it was not back */
    HOOKS_INCOMPLETE = 32,  /* the master knows that its working counter is too low */
    HOOKS_ANY_SOCKET = 64,  /* it came back on a socket that sends none, as in a redundant ring */
};

typedef struct {
    uint32_t turn; /* its place in the order of events, plus 1; written last */
    uint8_t kind, flags;
    union {
        uint16_t socket;
        uint16_t clock; /* of an absolute wait */
    };
    uint32_t process, thread;
    int64_t time_ns; /* a wait's end, just before a send, just after a receive */
    union {
        struct {
            int64_t began_ns;
            int64_t deadline_ns;     /* of an absolute wait, the recorder works it out */
            int64_t own_deadline_ns; /* on the wait's own clock, where a grid is exact */
        } wait;
        struct {
            uint64_t task;   /* the command, address and length of the first logical datagram */
            uint32_t serial; /* counts the frames that this process has sent */
            uint32_t slave_ns;
            uint16_t working_counter;
            uint8_t index;
        } frame;
    };
} hooks_event;

typedef struct {
    uint64_t magic;
    wiretick_clock clock; /* its `name` is the recorder's own */
    char interface[IF_NAMESIZE];
    _Alignas(64) uint32_t turns;
    _Alignas(64) hooks_event events[HOOKS_RING_EVENTS];
} hooks_ring;

#endif
