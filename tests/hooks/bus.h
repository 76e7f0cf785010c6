/* A bare EtherCAT frame on a packet socket, for the tests' masters. */
#ifndef BUS_H
#define BUS_H

#include <arpa/inet.h>
#include <err.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdint.h>
#include <sys/socket.h>

enum { FRAME_SIZE = 60, COMMAND_AT = 16, INDEX_AT = 17, COUNTER_AT = 30, FPRD = 4, LRW = 12 };

/* One datagram with four bytes of data. */
static uint8_t frame[FRAME_SIZE] = {[12] = 0x88, 0xA4, 16, 0x10, LRW, [22] = 4};

static inline int open_bus(const char *interface) {
    const int bus = socket(AF_PACKET, SOCK_RAW, htons(0x88A4));
    const struct sockaddr_ll link = {.sll_family = AF_PACKET,
                                     .sll_protocol = htons(0x88A4),
                                     .sll_ifindex = (int)if_nametoindex(interface)};
    if (bus < 0 || bind(bus, (const struct sockaddr *)&link, sizeof link) != 0) {
        err(1, "%s", interface);
    }
    return bus;
}

#endif
