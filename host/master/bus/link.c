#include "bus/link.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "runtime/lifetime.h"
#include "runtime/timebase.h"

enum { BUFFER_BYTES = 4 << 20, MOST_FOREIGN_FRAMES = 16 };

static int descriptor = -1;
static char description[64];

/* Frames queue up while either end is held up, and should then be late rather than lost. */
static void widen(int forced, int plain) {
    int size = BUFFER_BYTES;
    if (setsockopt(descriptor, SOL_SOCKET, forced, &size, sizeof size) != 0) {
        setsockopt(descriptor, SOL_SOCKET, plain, &size, sizeof size);
    }
}

bool link_open_interface(const char *name) {
    struct sockaddr_ll address = {
        .sll_family = AF_PACKET,
        .sll_protocol = htons(ETHERCAT_TYPE),
        .sll_ifindex = strlen(name) < IFNAMSIZ ? (int)if_nametoindex(name) : 0,
    };
    if (address.sll_ifindex == 0) { /* which bind would take for every interface */
        return lifetime_fail("there is no network interface named %s", name);
    }
    snprintf(description, sizeof description, "%s", name);
    descriptor = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return lifetime_fail("cannot open a raw socket on %s: %s; it needs root or CAP_NET_RAW",
                             name, strerror(errno));
    }
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    if (ioctl(descriptor, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP)) {
        return lifetime_fail("%s is down; run `ip link set %s up`", name, name);
    }
    if (bind(descriptor, (struct sockaddr *)&address, sizeof address) != 0) {
        return lifetime_fail("cannot bind to %s: %s", name, strerror(errno));
    }
    widen(SO_RCVBUFFORCE, SO_RCVBUF);
    return true;
}

bool link_adopt(int inherited) {
    int type = 0;
    socklen_t size = sizeof type;
    struct sockaddr_storage peer = {0};
    socklen_t peer_size = sizeof peer;
    if (getsockopt(inherited, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type == SOCK_STREAM ||
        getpeername(inherited, (struct sockaddr *)&peer, &peer_size) != 0 ||
        peer.ss_family != AF_UNIX) {
        return lifetime_fail("descriptor %d is not a connected Unix datagram socket", inherited);
    }
    snprintf(description, sizeof description, "the virtual link");
    descriptor = inherited;
    widen(SO_SNDBUFFORCE, SO_SNDBUF);
    return true;
}

const char *link_name(void) {
    return description;
}

/* On PREEMPT_RT a send takes the CPU's softirq lock, and a task that was preempted with it has to
 * finish first. Asking a packet socket for its next frame's size takes the same lock. */
void link_clear_way(void) {
    int size = 0;
    ioctl(descriptor, FIONREAD, &size);
}

bool link_send(const uint8_t *frame, size_t size) {
    if (send(descriptor, frame, size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) {
        return true;
    }
    if (errno == ECONNREFUSED || errno == ECONNRESET || errno == ENOTCONN || errno == EPIPE) {
        return lifetime_fail("the other end of %s has closed it", description);
    }
    if (errno == ENXIO || errno == ENODEV) {
        return lifetime_fail("the interface %s has gone", description);
    }
    return false;
}

size_t link_receive(uint8_t frame[LINK_MAX_FRAME]) {
    for (int i = 0; i < MOST_FOREIGN_FRAMES; i++) {
        ssize_t size = recv(descriptor, frame, LINK_MAX_FRAME, MSG_DONTWAIT);
        if (size < 0) {
            break;
        }
        if (size >= FRAME_DATAGRAMS + DATAGRAM_OVERHEAD &&
            (frame[FRAME_TYPE] << 8 | frame[FRAME_TYPE + 1]) == ETHERCAT_TYPE) {
            return (size_t)size;
        }
    }
    return 0;
}

void link_wait(int64_t timeout_ns) {
    struct pollfd readable = {.fd = descriptor, .events = POLLIN};
    struct timespec timeout = timebase_timespec(timeout_ns);
    if (ppoll(&readable, 1, &timeout, NULL) > 0 && readable.revents & POLLHUP) {
        lifetime_fail("the other end of %s has closed it", description);
    }
}
