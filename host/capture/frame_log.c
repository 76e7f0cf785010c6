#include "frame_log.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "datagrams.h"

enum { RECORD = FRAME_LOG_DATAGRAM_SIZE, PAYLOAD = FRAME_LOG_BYTES_KIND_OFFSET };

static inline void put(uint8_t *at, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) {
        at[i] = (uint8_t)(value >> 8 * i);
    }
}

static void flush(struct frame_log *log) {
    for (size_t done = 0; done < log->used && !log->error;) {
        const ssize_t written = write(log->descriptor, log->buffer + done, log->used - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EINTR) {
            log->error = errno;
        }
    }
    log->used = 0;
}

static uint8_t *begin(struct frame_log *log, size_t size) {
    if (log->used + size > sizeof log->buffer) {
        flush(log);
    }
    log->used += size;
    return memset(log->buffer + log->used - size, 0, size);
}

static inline void seal(uint8_t *start, size_t size) {
    uint64_t sum = FRAME_LOG_CHECK_SEED;
    for (size_t at = 0; at < size - 2; at += 2) {
        sum += little_endian(start + at, 2);
    }
    put(start + size - 2, sum, 2);
}

static void finish(uint8_t *record, uint8_t kind, uint8_t flags) {
    record[FRAME_LOG_DATAGRAM_KIND_OFFSET] = kind;
    record[FRAME_LOG_DATAGRAM_FLAGS_OFFSET] = flags;
    seal(record, RECORD);
}

static void put_text(uint8_t *at, const char *text, size_t room) {
    for (size_t i = 0; i < room && text[i]; i++) {
        at[i] = (uint8_t)text[i];
    }
}

void frame_log_start(struct frame_log *log, int descriptor, uint16_t flags, const char *interface,
                     const char *driver, int64_t warmup_ns) {
    memset(log, 0, sizeof *log);
    log->descriptor = descriptor;
    log->warmup_ns = warmup_ns;
    uint8_t *header = begin(log, FRAME_LOG_HEADER_SIZE);
    put_text(header, FRAME_LOG_MAGIC, FRAME_LOG_HEADER_VERSION_OFFSET);
    put(header + FRAME_LOG_HEADER_VERSION_OFFSET, FRAME_LOG_VERSION, 4);
    put_text(header + FRAME_LOG_HEADER_INTERFACE_OFFSET, interface,
             FRAME_LOG_HEADER_DRIVER_OFFSET - FRAME_LOG_HEADER_INTERFACE_OFFSET);
    put_text(header + FRAME_LOG_HEADER_DRIVER_OFFSET, driver,
             FRAME_LOG_HEADER_FLAGS_OFFSET - FRAME_LOG_HEADER_DRIVER_OFFSET);
    put(header + FRAME_LOG_HEADER_FLAGS_OFFSET, flags, 2);
    seal(header, FRAME_LOG_HEADER_SIZE);
}

static void follow_cycle(struct frame_log *log, const struct frame_log_datagram *datagram) {
    const int64_t time_ns = datagram->time_ns;
    if (!ethercat_is_logical(datagram->command)) {
        // A master that still changes its slaves' states is starting up.
        if (ethercat_is_write(datagram->command) && datagram->address >> 16 == AL_CONTROL &&
            !frame_log_is_warm(log, log->last_ns)) {
            log->first_ns = time_ns;
        }
        return;
    }
    if (!log->cycling) {
        log->cycling = true;
        log->first_ns = time_ns;
    }
    log->last_ns = time_ns;
    if (!datagram->working_counter) {
        if (log->last_sent_ns && frame_log_is_warm(log, log->last_sent_ns) &&
            time_ns - log->last_sent_ns > log->longest_since_tick_ns) {
            log->longest_since_tick_ns = time_ns - log->last_sent_ns;
        }
        log->last_sent_ns = time_ns;
    }
}

void frame_log_datagram(struct frame_log *log, const struct frame_log_datagram *datagram) {
    log->frames += (datagram->flags & FRAME_LOG_FIRST) != 0;
    follow_cycle(log, datagram);
    uint8_t *record = begin(log, RECORD);
    put(record + FRAME_LOG_DATAGRAM_TIME_NS_OFFSET, (uint64_t)datagram->time_ns, 8);
    put(record + FRAME_LOG_DATAGRAM_VALUE_OFFSET, datagram->value, 8);
    put(record + FRAME_LOG_DATAGRAM_ADDRESS_OFFSET, datagram->address, 4);
    put(record + FRAME_LOG_DATAGRAM_LENGTH_OFFSET, datagram->length, 2);
    put(record + FRAME_LOG_DATAGRAM_WORKING_COUNTER_OFFSET, datagram->working_counter, 2);
    put(record + FRAME_LOG_DATAGRAM_CLOCK_SLAVE_OFFSET, datagram->clock_slave, 2);
    record[FRAME_LOG_DATAGRAM_COMMAND_OFFSET] = datagram->command;
    record[FRAME_LOG_DATAGRAM_INDEX_OFFSET] = datagram->index;
    finish(record, FRAME_LOG_KIND_DATAGRAM, datagram->flags);
}

void frame_log_bytes(struct frame_log *log, const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += PAYLOAD) {
        uint8_t *record = begin(log, RECORD);
        memcpy(record, bytes + at, size - at < PAYLOAD ? size - at : PAYLOAD);
        finish(record, FRAME_LOG_KIND_BYTES, 0);
    }
}

void frame_log_stamp(struct frame_log *log, int64_t time_ns, uint8_t flags) {
    uint8_t *record = begin(log, RECORD);
    put(record + FRAME_LOG_STAMP_TIME_NS_OFFSET, (uint64_t)time_ns, 8);
    finish(record, FRAME_LOG_KIND_STAMP, flags);
}

void frame_log_loss(struct frame_log *log, uint64_t frames, uint8_t flags) {
    uint8_t *record = begin(log, RECORD);
    put(record + FRAME_LOG_LOSS_FRAMES_OFFSET, frames, 8);
    finish(record, FRAME_LOG_KIND_LOSS, flags);
    log->last_sent_ns = 0; // what was dropped is no pause of the master's
}

void frame_log_whole(struct frame_log *log, const struct frame_log_frame *frame) {
    uint8_t *record = begin(log, RECORD);
    put(record + FRAME_LOG_WHOLE_TIME_NS_OFFSET, (uint64_t)frame->time_ns, 8);
    put(record + FRAME_LOG_WHOLE_FRAME_OFFSET, frame->number, 8);
    put(record + FRAME_LOG_WHOLE_NIC_NS_OFFSET, (uint64_t)frame->nic_ns, 8);
    put(record + FRAME_LOG_WHOLE_LENGTH_OFFSET, frame->length, 2);
    put(record + FRAME_LOG_WHOLE_ORIGINAL_LENGTH_OFFSET, frame->original_length, 2);
    finish(record, FRAME_LOG_KIND_WHOLE, frame->outgoing ? FRAME_LOG_OUTGOING : 0);
    frame_log_bytes(log, frame->bytes, frame->length);
}

static uint64_t in_units(int64_t time_ns, int64_t unit_ns) {
    const int64_t units = time_ns < 0 ? 0 : time_ns / unit_ns;
    return units > UINT32_MAX ? UINT32_MAX : (uint64_t)units;
}

bool frame_log_tick(struct frame_log *log, int64_t time_ns, int64_t steady_ns, uint8_t flags) {
    const int64_t step_ns = time_ns - steady_ns - log->offset_ns;
    log->offset_ns += step_ns;
    if (step_ns) { // the latest stamps may lie on either side of it
        log->first_ns += step_ns;
        log->last_ns = time_ns;
        log->last_sent_ns = 0;
    } else if (log->longest_since_tick_ns > log->longest_ns) {
        log->longest_ns = log->longest_since_tick_ns;
    }
    log->longest_since_tick_ns = 0;
    uint8_t *record = begin(log, RECORD);
    put(record + FRAME_LOG_TICK_TIME_NS_OFFSET, (uint64_t)time_ns, 8);
    put(record + FRAME_LOG_TICK_STEADY_NS_OFFSET, (uint64_t)steady_ns, 8);
    if (log->cycling) {
        flags |= FRAME_LOG_CYCLING;
        put(record + FRAME_LOG_TICK_CYCLING_CS_OFFSET, in_units(time_ns - log->first_ns, 10000000),
            4);
        put(record + FRAME_LOG_TICK_SILENCE_MS_OFFSET, in_units(time_ns - log->last_ns, 1000000),
            4);
        put(record + FRAME_LOG_TICK_LONGEST_US_OFFSET, in_units(log->longest_ns, 1000), 4);
    }
    finish(record, FRAME_LOG_KIND_TICK, flags);
    flush(log);
    return !log->error;
}
