/* The one socket that carries Ethernet frames: a raw one, or an inherited Unix datagram socket. */
#ifndef LINK_H
#define LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A frame, and a datagram in it (IEC 61158-4-12; ET1100 data sheet, section I, 2.2). */
enum {
    LINK_MAX_FRAME = 1514,
    FRAME_TYPE = 12,
    FRAME_LENGTH = 14,
    FRAME_DATAGRAMS = 16,
    DATAGRAM_INDEX = 1,
    DATAGRAM_ADDRESS = 2,
    DATAGRAM_LENGTH = 6,
    DATAGRAM_DATA = 10,
    DATAGRAM_OVERHEAD = 12,
    ETHERCAT_TYPE = 0x88A4,
    CYCLIC_INDEX = 0x80, /* set in the first index of the loop's frames, and of no others */
};

/* These call lifetime_fail if they return false. */
bool link_open_interface(const char *name);
bool link_adopt(int descriptor);

const char *link_name(void);

/* Waits now for what the next send could have to wait for, if this thread keeps the CPU. */
void link_clear_way(void);

/* Never waits. A link that is gone for good also calls lifetime_fail. */
bool link_send(const uint8_t *frame, size_t size);

/* Never waits. Returns the size of the next EtherCAT frame, or 0 if there is none. */
size_t link_receive(uint8_t frame[LINK_MAX_FRAME]);

/* Sleeps until there may be a frame. */
void link_wait(int64_t timeout_ns);

#endif
