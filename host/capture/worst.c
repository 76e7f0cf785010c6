#include "worst.h"

#include <string.h>

// A late frame and its return each end a pause. Within so many frames, one stretch serves both.
enum { SAME_CYCLE_FRAMES = 4 };

static void copy(struct worst_frame *to, const struct frame_log_frame *frame,
                 const uint8_t *bytes) {
    to->frame = *frame;
    to->frame.length = frame->length < WORST_FRAME_BYTES ? frame->length : WORST_FRAME_BYTES;
    memcpy(to->bytes, bytes, to->frame.length);
}

static struct worst_stretch *mildest(struct worst *worst) {
    struct worst_stretch *found = worst->stretches;
    for (size_t i = 1; i < WORST_STRETCHES; i++) {
        found = worst->stretches[i].pause_ns < found->pause_ns ? &worst->stretches[i] : found;
    }
    return found;
}

static void judge_next(struct worst *worst) {
    const uint64_t place = worst->judged++;
    const int64_t pause_ns = worst->recent[place % WORST_FRAMES].pause_ns;
    if (pause_ns <= worst->least_ns) {
        return;
    }
    struct worst_stretch *stretch = worst->latest;
    if (!stretch || place - stretch->middle > SAME_CYCLE_FRAMES) {
        stretch = worst->latest = mildest(worst);
        stretch->middle = place;
        stretch->unwritten = true;
        stretch->count = worst->added < WORST_FRAMES ? worst->added : WORST_FRAMES;
        for (size_t i = 0; i < stretch->count; i++) {
            const struct worst_frame *from =
                &worst->recent[(worst->added - stretch->count + i) % WORST_FRAMES];
            copy(&stretch->frames[i], &from->frame, from->bytes);
        }
    }
    stretch->pause_ns = pause_ns > stretch->pause_ns ? pause_ns : stretch->pause_ns;
    worst->least_ns = mildest(worst)->pause_ns;
}

void worst_add(struct worst *worst, const struct frame_log_frame *frame, int64_t pause_ns) {
    struct worst_frame *slot = &worst->recent[worst->added++ % WORST_FRAMES];
    copy(slot, frame, frame->bytes);
    slot->pause_ns = pause_ns;
    if (worst->added - worst->judged >= WORST_FRAMES / 2) {
        judge_next(worst);
    }
}

static struct worst_stretch *earliest_unwritten(struct worst *worst) {
    struct worst_stretch *found = NULL;
    for (size_t i = 0; i < WORST_STRETCHES; i++) {
        struct worst_stretch *stretch = &worst->stretches[i];
        found = stretch->unwritten && (!found || stretch->middle < found->middle) ? stretch : found;
    }
    return found;
}

void worst_write(struct worst *worst, struct frame_log *log, bool end) {
    while (end && worst->judged < worst->added) {
        judge_next(worst);
    }
    uint64_t written = 0; // stretches may overlap
    for (struct worst_stretch *stretch; (stretch = earliest_unwritten(worst));) {
        for (size_t at = 0; at < stretch->count; at++) {
            struct worst_frame *kept = &stretch->frames[at];
            if (kept->frame.number > written) {
                written = kept->frame.number;
                kept->frame.bytes = kept->bytes;
                frame_log_whole(log, &kept->frame);
            }
        }
        stretch->unwritten = false;
    }
}
