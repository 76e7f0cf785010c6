// Keeps the whole frames around the worst cycles, in a fixed amount of memory.
#ifndef WORST_H
#define WORST_H

#include "frame_log.h"

// A report lists fewer worst cycles than this. A stretch holds 16 cycles to each side of its pause,
// or 2 where each cycle takes 8 frames.
enum { WORST_STRETCHES = 32, WORST_FRAMES = 64, WORST_FRAME_BYTES = 1552 };

struct worst_frame {
    struct frame_log_frame frame; // its `bytes` are set only when it is written
    int64_t pause_ns;
    uint8_t bytes[WORST_FRAME_BYTES];
};

struct worst_stretch {
    int64_t pause_ns;
    uint64_t middle; // the place of the frame that ended the pause, among all that were added
    bool unwritten;
    size_t count;
    struct worst_frame frames[WORST_FRAMES];
};

// Starts as all zeros.
struct worst {
    uint64_t added, judged;
    int64_t least_ns; // a pause must be longer than this to be kept
    struct worst_stretch *latest;
    struct worst_frame recent[WORST_FRAMES];
    struct worst_stretch stretches[WORST_STRETCHES];
};

// Copies a frame. `pause_ns` is the pause of the process data that it ends, or 0.
void worst_add(struct worst *worst, const struct frame_log_frame *frame, int64_t pause_ns);

// Logs the stretches that are new. At the end, that includes those which are not yet complete.
void worst_write(struct worst *worst, struct frame_log *log, bool end);

#endif
