/* The files that the recorder writes. Neither is made until there is something to put in it. */
#ifndef HOOKS_OUTPUTS_H
#define HOOKS_OUTPUTS_H

#include "frame_log.h"
#include "recorder/cycles.h"

typedef struct {
    const char *log_path;
    const char *frames_path; /* or NULL */
    const wiretick_clock *clock;
    const cycles_account *account;

    bool log_begun;
    wiretick_log log;
    unsigned header_flags;
    int64_t header_period_ns;

    bool frames_begun;
    int64_t tick_ns;
    struct frame_log frames;

    int error;          /* the errno of the first failure */
    uint64_t unwritten; /* cycles that the disk did not take; known once closed */
} outputs;

cycles_sink outputs_add;
void outputs_close(outputs *self);

#endif
