#include "recorder/outputs.h"

#include <sys/stat.h>

enum { TICK_NS = 100000000 };
enum { FPWR = 5, LRW = 12, SYSTEM_TIME = 0x0910 };

static void fail(outputs *self, int error) {
    self->error = self->error ? self->error : error;
}

/* A later cycle may show that the loop is pipelined, or that its numbers cannot be trusted. */
static void revise_header(outputs *self) {
    self->header_flags = self->account->flags;
    self->header_period_ns = self->account->period_ns;
    uint8_t header[WIRETICK_LOG_HEADER_SIZE];
    const int file = open(self->log_path, O_RDWR | O_CLOEXEC);
    bool revised = file >= 0 && pread(file, header, sizeof header, 0) == sizeof header;
    if (revised) {
        wiretick_put_(header + WIRETICK_LOG_HEADER_FLAGS_OFFSET, self->header_flags, 2);
        wiretick_put_(header + WIRETICK_LOG_HEADER_PERIOD_NS_OFFSET,
                      (uint64_t)self->header_period_ns, 8);
        wiretick_seal_(header, sizeof header, WIRETICK_LOG_HEADER_CHECK_OFFSET);
        revised = pwrite(file, header, sizeof header, 0) == sizeof header;
    }
    if (!revised) { /* its header would be false of all further records */
        fail(self, errno ? errno : EIO);
        wiretick_log_close(&self->log);
    }
    if (file >= 0) {
        close(file);
    }
}

static void add_record(outputs *self, const wiretick_record *record) {
    const cycles_account *account = self->account;
    if (!self->log_begun) {
        self->log_begun = true;
        self->header_flags = account->flags;
        self->header_period_ns = account->period_ns;
        fail(self, wiretick_log_open(&self->log, self->log_path, self->clock, account->period_ns,
                                     account->flags));
        if (!self->log.ring) {
            unlink(self->log_path);
        }
    }
    if (self->log.ring &&
        (self->header_flags != account->flags || self->header_period_ns != account->period_ns)) {
        revise_header(self);
    }
    self->log.dropped_since_push += record->dropped_before;
    wiretick_log_push(&self->log, record);
}

/* Stands in for a capture, which cannot see the frames of IgH's own drivers. */
static void add_frames(outputs *self, const wiretick_record *record, const block_frame *frame) {
    struct frame_log *log = &self->frames;
    if (!self->frames_begun) {
        self->frames_begun = true;
        const int file = open(self->frames_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        fail(self, file < 0 ? errno : 0);
        frame_log_start(log, file, FRAME_LOG_HOOKED, "", "", 0);
    } else if (record->dropped_before) {
        frame_log_loss(log, 2 * (uint64_t)record->dropped_before, 0);
    }
    if (!log->frames || record->send_ns - self->tick_ns >= TICK_NS) {
        self->tick_ns = record->send_ns;
        frame_log_tick(log, self->tick_ns, self->tick_ns, 0);
    }
    struct frame_log_datagram datagram = {
        .time_ns = record->send_ns,
        .length = 1,
        .command = LRW,
        .index = (uint8_t)self->account->cycles,
        .flags = FRAME_LOG_FIRST | FRAME_LOG_OUTGOING,
    };
    frame_log_datagram(log, &datagram);
    if (self->account->steered && self->tick_ns == record->send_ns) {
        frame_log_datagram(log, &(struct frame_log_datagram){.time_ns = record->send_ns,
                                                             .address = SYSTEM_TIME << 16,
                                                             .length = 4,
                                                             .command = FPWR,
                                                             .flags = FRAME_LOG_OUTGOING});
    }
    const bool timed = frame->slave_ns != WIRETICK_ABSENT;
    if (timed || record->receive_ns != WIRETICK_ABSENT) {
        datagram.time_ns = timed ? frame->timed_ns : record->receive_ns;
        datagram.working_counter = frame->working_counter ? frame->working_counter : 1;
        datagram.value = timed ? (uint64_t)frame->slave_ns : 0;
        datagram.flags = FRAME_LOG_FIRST | FRAME_LOG_MARKED;
        datagram.flags |= timed ? FRAME_LOG_CLOCK | FRAME_LOG_SHORT_CLOCK : 0;
        frame_log_datagram(log, &datagram);
    }
}

void outputs_add(void *context, const wiretick_record *record, const block_frame *frame) {
    outputs *self = context;
    add_record(self, record);
    if (self->frames_path && self->account->slave_times) {
        add_frames(self, record, frame);
    }
}

void outputs_close(outputs *self) {
    fail(self, wiretick_log_close(&self->log));
    struct stat status;
    uint64_t records = 0;
    if (stat(self->log_path, &status) == 0 && status.st_size >= (off_t)WIRETICK_LOG_HEADER_SIZE) {
        records = ((uint64_t)status.st_size - WIRETICK_LOG_HEADER_SIZE) / WIRETICK_LOG_RECORD_SIZE;
        records -= records && !wiretick_log_error(&self->log); /* the one that ends it */
    }
    self->unwritten = self->account->cycles > records ? self->account->cycles - records : 0;
    if (self->frames_begun && self->frames.descriptor >= 0) {
        const int64_t now_ns = wiretick_clock_ns(self->clock);
        frame_log_tick(&self->frames, now_ns, now_ns, FRAME_LOG_END);
        fail(self, self->frames.error);
        close(self->frames.descriptor);
    }
}
