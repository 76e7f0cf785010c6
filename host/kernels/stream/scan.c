#include "scan.h"

#include <string.h>

#define WINDOW_MASK ((1U << (STREAM_EPOCH_BITS - STREAM_WINDOW_BITS)) - 1)
#define LOW_BITS(count) ((UINT64_C(1) << (count)) - 1)

_Static_assert(STREAM_OPENING_SIZE <= sizeof(((stream_frame *)0)->opening), "the opening fits");

typedef enum { FRAME_GOOD, FRAME_BAD, FRAME_INCOMPLETE } verdict;

static uint16_t read_u16(const uint8_t *p) {
    return (uint16_t)(p[0] | p[1] << 8);
}

static uint32_t read_u32(const uint8_t *p) {
    return p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

/* Unpacks records after the events already in `out`. Returns the offset of the first byte that
 * starts no whole record in order; `frame` gets the count and the latest tick. */
static size_t unpack_records(const uint8_t *bytes, size_t size, uint64_t start,
                             const stream_scanned *out, stream_frame *frame) {
    int64_t *ticks = out->ticks + out->event_count;
    uint8_t *kinds = out->kinds + out->event_count;
    uint16_t *values = out->values + out->event_count;
    const uint64_t epoch = start & ~LOW_BITS(STREAM_EPOCH_BITS);
    uint64_t window = start & ~LOW_BITS(STREAM_WINDOW_BITS);
    uint64_t latest = start;
    size_t count = 0;
    size_t at = STREAM_OPENING_SIZE;

    while (at + STREAM_EVENT_SIZE <= size) {
        const unsigned first = bytes[at];
        const uint16_t operand = read_u16(bytes + at + 1);
        if (first < STREAM_RECORD_WINDOW) {
            const uint64_t tick = window | (uint64_t)(first & 7) << 16 | operand;
            if (tick < latest) {
                break;
            }
            latest = tick;
            kinds[count] = (first >> 3) & 7;
            values[count] = (uint16_t)(first >> 6);
        } else if (first < STREAM_RECORD_TAG) {
            window = epoch | (uint64_t)(first & WINDOW_MASK) << STREAM_WINDOW_BITS;
            at++;
            continue;
        } else if (first == STREAM_RECORD_TAG) {
            kinds[count] = STREAM_KIND_TAG;
            values[count] = operand;
        } else {
            break;
        }
        ticks[count++] = (int64_t)latest;
        at += STREAM_EVENT_SIZE;
    }
    frame->events = (int64_t)count;
    frame->last_tick = (int64_t)latest;
    return at;
}

static verdict unpack_frame(const uint8_t *bytes, size_t available, const stream_scanned *out,
                            stream_frame *frame) {
    const size_t size = available < STREAM_MAX_FRAME_SIZE ? available : STREAM_MAX_FRAME_SIZE;
    const verdict ran_out = size < STREAM_MAX_FRAME_SIZE ? FRAME_INCOMPLETE : FRAME_BAD;
    if (size < STREAM_MIN_FRAME_SIZE) {
        return ran_out;
    }
    const uint8_t *start_bytes = bytes + STREAM_HEADER_START_OFFSET;
    const uint64_t start = read_u32(start_bytes) | (uint64_t)read_u32(start_bytes + 4) << 32;
    if (read_u32(bytes) != STREAM_MAGIC || bytes[STREAM_HEADER_VERSION_OFFSET] != STREAM_VERSION ||
        read_u32(bytes + STREAM_HEADER_TICK_HZ_OFFSET) == 0 || start >> STREAM_TIME_BITS != 0) {
        return FRAME_BAD;
    }

    const size_t trailer = unpack_records(bytes, size, start, out, frame);
    if (trailer + STREAM_TRAILER_SIZE > size) {
        return ran_out;
    }
    const size_t checked = trailer + STREAM_TRAILER_CRC_OFFSET;
    const uint64_t last =
        (start & ~LOW_BITS(32)) | read_u32(bytes + trailer + STREAM_TRAILER_LAST_OFFSET);
    if (bytes[trailer] != STREAM_RECORD_END || (int64_t)last < frame->last_tick ||
        (last ^ start) >> STREAM_EPOCH_BITS != 0 ||
        stream_crc32(bytes, checked) != read_u32(bytes + checked)) {
        return FRAME_BAD;
    }
    frame->last_tick = (int64_t)last;
    frame->size = (int64_t)(trailer + STREAM_TRAILER_SIZE);
    memcpy(frame->opening, bytes, STREAM_OPENING_SIZE);
    return FRAME_GOOD;
}

size_t stream_scan(const uint8_t *bytes, size_t size, int final, stream_scanned *out) {
    size_t at = 0;
    out->frame_count = 0;
    out->event_count = 0;
    while (at < size) {
        const uint8_t *found = memchr(bytes + at, STREAM_MAGIC & 0xFF, size - at);
        if (found == NULL) {
            break;
        }
        at = (size_t)(found - bytes);
        stream_frame frame = {0};
        const verdict result = unpack_frame(found, size - at, out, &frame);
        if (result == FRAME_GOOD) {
            out->frames[out->frame_count++] = frame;
            out->event_count += (size_t)frame.events;
            at += (size_t)frame.size;
        } else if (result == FRAME_INCOMPLETE && !final) {
            return at;
        } else {
            at++;
        }
    }
    return size;
}
