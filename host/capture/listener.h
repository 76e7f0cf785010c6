// Receives a copy of each EtherCAT frame that passes an interface. It never sends.
#ifndef LISTENER_H
#define LISTENER_H

#include "facts.h"

struct listener {
    int socket;
    uint8_t *ring; // NULL with hardware stamps
    size_t slots, next;
    uint32_t dropped; // so far, where there is no ring
    bool was_down;
};

// Sets up `socket`, a raw packet socket of protocol 0. Returns false, with errno set, if it cannot.
bool listener_start(struct listener *listener, int interface_index, size_t buffer_bytes,
                    bool promiscuous, bool hardware_stamps);

// Logs the frames that are waiting, and the losses among them. Returns false if it stopped before
// it had caught up, which it does after a buffer's worth.
bool listener_drain(struct listener *listener, struct facts *facts);

// Logs the losses that no frame has followed yet.
void listener_finish(struct listener *listener, struct facts *facts);

// Whether the interface has gone down since the last call, however briefly.
bool listener_was_down(struct listener *listener);

#endif
