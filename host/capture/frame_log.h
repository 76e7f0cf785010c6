// Writes a frame log, as docs/reference/frame-log.md describes it. Nothing here allocates or locks,
// but any call may write to the file, so none belongs in a real-time loop. One thread uses a log.
#ifndef FRAME_LOG_H
#define FRAME_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "generated/frame_log_format.h"

enum { FRAME_LOG_BUFFER_BYTES = 64 << 10 };

// The fields of the record of this name.
struct frame_log_datagram {
    int64_t time_ns;
    uint64_t value;
    uint32_t address;
    uint16_t length;
    uint16_t working_counter;
    uint16_t clock_slave;
    uint8_t command;
    uint8_t index;
    uint8_t flags;
};

// A frame as it was captured.
struct frame_log_frame {
    int64_t time_ns;
    int64_t nic_ns; // or 0
    uint64_t number;
    const uint8_t *bytes;
    uint16_t length;
    uint16_t original_length;
    bool outgoing;
};

struct frame_log {
    int descriptor;
    int error;       // the errno of the write that failed. Nothing is written after that.
    uint64_t frames; // how many have been logged
    // What the ticks tell of the process data. The times are by the datagrams' clock.
    bool cycling;
    int64_t warmup_ns, first_ns, last_ns, last_sent_ns;
    int64_t longest_ns, longest_since_tick_ns;
    int64_t offset_ns; // of that clock from the steady one, at the last tick
    size_t used;
    uint8_t buffer[FRAME_LOG_BUFFER_BYTES];
};

// Starts a log on a descriptor, which stays the caller's to close. Follow it with a tick.
void frame_log_start(struct frame_log *log, int descriptor, uint16_t flags, const char *interface,
                     const char *driver, int64_t warmup_ns);

void frame_log_datagram(struct frame_log *log, const struct frame_log_datagram *datagram);

// Adds as many records of bytes as it takes.
void frame_log_bytes(struct frame_log *log, const uint8_t *bytes, size_t size);

void frame_log_stamp(struct frame_log *log, int64_t time_ns, uint8_t flags);

void frame_log_loss(struct frame_log *log, uint64_t frames, uint8_t flags);

void frame_log_whole(struct frame_log *log, const struct frame_log_frame *frame);

// Adds a tick, and writes all that is buffered. Where the datagrams' clock is never stepped, give
// the same time twice. The last tick has FRAME_LOG_END. Returns false once a write has failed.
bool frame_log_tick(struct frame_log *log, int64_t time_ns, int64_t steady_ns, uint8_t flags);

// Whether process data have flowed for longer than the warm-up.
static inline bool frame_log_is_warm(const struct frame_log *log, int64_t time_ns) {
    return log->cycling && time_ns - log->first_ns >= log->warmup_ns;
}

#endif
