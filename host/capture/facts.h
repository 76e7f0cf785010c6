// Turns captured frames into the records of a frame log.
#ifndef FACTS_H
#define FACTS_H

#include "frame_log.h"
#include "worst.h"

// Starts as all zeros, and then has its log started.
struct facts {
    struct frame_log log;
    struct worst worst;
    // Of the last process data that were sent, and that came back. 0 after a loss.
    int64_t sent_ns, returned_ns;
    uint64_t slave_ns;
};

// Logs a frame from its Ethernet header on, unless it is no EtherCAT frame. Sets its number.
void facts_of_frame(struct facts *facts, struct frame_log_frame *frame);

// Logs that frames were dropped, if `frames` is not 0.
void facts_of_loss(struct facts *facts, uint64_t frames, uint8_t flags);

#endif
