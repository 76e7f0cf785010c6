/* Sends and receives on packet sockets. Only frames with a logical datagram are process data. */
#include <linux/if_packet.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "library/hooks.h"

/* An Ethernet header, two bytes of length and type, and then the datagrams. */
enum { TYPE_AT = 12, VLAN_SIZE = 4, VLAN = 0x8100, ETHERCAT = 0x88A4, LONGEST_FRAME = 1522 };
enum { DATAGRAM_HEADER = 10, COUNTER_SIZE = 2, LENGTH_MASK = 0x7FF, MORE = 0x8000 };
enum { LRD = 10, LRW = 12 };

typedef struct {
    uint64_t task;
    unsigned index, working_counter;
} process_data;

static inline unsigned word_at(const uint8_t *bytes) {
    return bytes[0] | (unsigned)bytes[1] << 8;
}

static inline bool parse(const uint8_t *frame, size_t size, process_data *found) {
    size_t at = TYPE_AT;
    if (!frame || size < TYPE_AT + VLAN_SIZE + 4) {
        return false;
    }
    at += (frame[at] << 8 | frame[at + 1]) == VLAN ? VLAN_SIZE : 0;
    if ((frame[at] << 8 | frame[at + 1]) != ETHERCAT || frame[at + 3] >> 4 != 1) {
        return false;
    }
    *found = (process_data){0};
    at += 4;
    for (unsigned more = MORE; more && at + DATAGRAM_HEADER <= size;) {
        const uint8_t *datagram = frame + at;
        const unsigned length = word_at(datagram + 6) & LENGTH_MASK;
        more = word_at(datagram + 6) & MORE;
        at += DATAGRAM_HEADER + length + COUNTER_SIZE;
        if (at <= size && datagram[0] >= LRD && datagram[0] <= LRW) {
            if (!found->task) {
                const uint64_t address = word_at(datagram + 2) | word_at(datagram + 4) << 16;
                found->task = address << 32 | (unsigned)datagram[0] << 16 | length;
                found->index = datagram[1];
            }
            found->working_counter += word_at(frame + at - COUNTER_SIZE);
        }
    }
    return found->task != 0;
}

static inline bool is_bus(int file) {
    return hooks_file(file) & HOOKS_PACKET_SOCKET;
}

static void sending(int file, const void *frame, size_t size) {
    process_data found;
    if (parse(frame, size, &found)) {
        const unsigned what = hooks_file(file);
        hooks_set_file(file, what | HOOKS_HAS_SENT);
        hooks_note_send(found.task, (unsigned)file, found.index,
                        what & HOOKS_BOUND_ELSEWHERE ? HOOKS_ELSEWHERE : 0);
    }
}

static void received(int file, const void *frame, size_t size) {
    process_data found;
    hooks_own.ready_ns = 0; /* the last poll was for this frame, and not for a timer */
    if (hooks_cycling() && parse(frame, size, &found)) {
        const int64_t now_ns = hooks_now_ns();
        const unsigned flags = hooks_file(file) & HOOKS_HAS_SENT ? 0 : HOOKS_ANY_SOCKET;
        uint32_t turn;
        hooks_event *event = hooks_claim(HOOKS_RECEIVE, flags, &turn);
        event->time_ns = now_ns;
        event->socket = (uint16_t)file;
        event->frame.task = found.task;
        event->frame.index = (uint8_t)found.index;
        event->frame.working_counter = (uint16_t)found.working_counter;
        hooks_publish(event, turn);
    }
}

/* Passes on the first `most` bytes of a frame that may be in several parts. */
static __attribute__((noinline)) void gathered(void (*note)(int, const void *, size_t), int file,
                                               const struct iovec *parts, size_t count,
                                               size_t most) {
    if (parts && count == 1) {
        note(file, parts->iov_base, parts->iov_len < most ? parts->iov_len : most);
        return;
    }
    uint8_t frame[LONGEST_FRAME];
    size_t size = 0;
    most = most < sizeof frame ? most : sizeof frame;
    for (size_t i = 0; parts && i < count && i < UIO_MAXIOV && size < most; i++) {
        const size_t taken = parts[i].iov_len < most - size ? parts[i].iov_len : most - size;
        if (parts[i].iov_base) {
            memcpy(frame + size, parts[i].iov_base, taken);
            size += taken;
        }
    }
    note(file, frame, size);
}

static void sending_message(int file, const struct msghdr *message) {
    if (is_bus(file) && message) {
        gathered(sending, file, message->msg_iov, message->msg_iovlen, SIZE_MAX);
    }
}

static void received_message(int file, const struct msghdr *message, ssize_t size, int flags) {
    if (size > 0 && is_bus(file) && !(flags & (MSG_PEEK | MSG_ERRQUEUE))) {
        gathered(received, file, message->msg_iov, message->msg_iovlen, (size_t)size);
    }
}

HOOK_TIMED(sendmsg, __sendmsg64)
EXPORT ssize_t sendmsg(int file, const struct msghdr *message, int flags) {
    sending_message(file, message);
    return NEXT(sendmsg)(file, message, flags);
}

HOOK_TIMED(sendmmsg, __sendmmsg64)
EXPORT int sendmmsg(int file, struct mmsghdr *messages, unsigned count, int flags) {
    for (unsigned i = 0; is_bus(file) && messages && i < count && i < UIO_MAXIOV; i++) {
        sending_message(file, &messages[i].msg_hdr);
    }
    return NEXT(sendmmsg)(file, messages, count, flags);
}

HOOK_TIMED(recvmsg, __recvmsg64)
EXPORT ssize_t recvmsg(int file, struct msghdr *message, int flags) {
    const ssize_t size = NEXT(recvmsg)(file, message, flags);
    received_message(file, message, size, flags);
    return size;
}

HOOK_TIMED(recvmmsg, __recvmmsg64)
EXPORT int recvmmsg(int file, struct mmsghdr *messages, unsigned most, int flags,
                    struct timespec *timeout) {
    const int count = NEXT(recvmmsg)(file, messages, most, flags, timeout);
    for (int i = 0; i < count; i++) {
        received_message(file, &messages[i].msg_hdr, (ssize_t)messages[i].msg_len, flags);
    }
    return count;
}

#ifndef HOOKS_TIME64

enum { INHERITED_FILES = 64 };

ssize_t __read_chk(int file, void *bytes, size_t size, size_t limit);
ssize_t __recv_chk(int file, void *bytes, size_t size, size_t limit, int flags);
ssize_t __recvfrom_chk(int file, void *bytes, size_t size, size_t limit, int flags,
                       __SOCKADDR_ARG from, socklen_t *from_size);

/* A launcher with the right to open the socket may have handed it down. */
__attribute__((constructor)) static void adopt_inherited_sockets(void) {
    const int error = errno;
    for (int file = 0; file < INHERITED_FILES; file++) {
        int domain = 0;
        socklen_t size = sizeof domain;
        if (getsockopt(file, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_PACKET &&
            !is_bus(file) && hooks_attach()) {
            hooks_set_file(file, HOOKS_PACKET_SOCKET);
        }
    }
    errno = error;
}

HOOK(socket)
EXPORT int socket(int domain, int type, int protocol) {
    const int file = NEXT(socket)(domain, type, protocol);
    const bool bus = file >= 0 && domain == AF_PACKET && hooks_attach();
    hooks_set_file(file, bus ? HOOKS_PACKET_SOCKET : 0);
    return file;
}

HOOK(bind)
EXPORT int bind(int file, __CONST_SOCKADDR_ARG address, socklen_t size) {
    const int result = NEXT(bind)(file, address, size);
    struct sockaddr_ll link;
    if (result == 0 && is_bus(file) && size >= sizeof link && hooks.ring->interface[0]) {
        const int error = errno;
        memcpy(&link, address.__sockaddr__, sizeof link);
        const bool elsewhere = (unsigned)link.sll_ifindex != if_nametoindex(hooks.ring->interface);
        hooks_set_file(file, HOOKS_PACKET_SOCKET | (elsewhere ? HOOKS_BOUND_ELSEWHERE : 0));
        errno = error;
    }
    return result;
}

HOOK(close)
EXPORT int close(int file) {
    const unsigned what = hooks_file(file);
    /* A child of vfork closes its own files, but shares this table. */
    if (what && (!hooks.ring || (uint32_t)getpid() == hooks.process)) {
        hooks_set_file(file, 0);
        if (what & HOOKS_TIMER) {
            __atomic_store_n(&hooks.timers[what - HOOKS_TIMER].used, 0, __ATOMIC_RELEASE);
        }
    }
    return NEXT(close)(file);
}

HOOK(send)
EXPORT ssize_t send(int file, const void *bytes, size_t size, int flags) {
    if (is_bus(file)) {
        sending(file, bytes, size);
    }
    return NEXT(send)(file, bytes, size, flags);
}

HOOK(sendto)
EXPORT ssize_t sendto(int file, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                      socklen_t to_size) {
    if (is_bus(file)) {
        sending(file, bytes, size);
    }
    return NEXT(sendto)(file, bytes, size, flags, to, to_size);
}

HOOK(write)
EXPORT ssize_t write(int file, const void *bytes, size_t size) {
    if (is_bus(file)) {
        sending(file, bytes, size);
    }
    return NEXT(write)(file, bytes, size);
}

HOOK(writev)
EXPORT ssize_t writev(int file, const struct iovec *parts, int count) {
    if (is_bus(file) && count > 0) {
        gathered(sending, file, parts, (size_t)count, SIZE_MAX);
    }
    return NEXT(writev)(file, parts, count);
}

/* With MSG_TRUNC, `result` may be more than there was room for. */
static ssize_t got(int file, const void *bytes, size_t room, int flags, ssize_t result) {
    if (result > 0 && is_bus(file) && !(flags & (MSG_PEEK | MSG_ERRQUEUE))) {
        received(file, bytes, (size_t)result < room ? (size_t)result : room);
    }
    return result;
}

HOOK(recv)
EXPORT ssize_t recv(int file, void *bytes, size_t size, int flags) {
    return got(file, bytes, size, flags, NEXT(recv)(file, bytes, size, flags));
}

HOOK(__recv_chk)
EXPORT ssize_t __recv_chk(int file, void *bytes, size_t size, size_t limit, int flags) {
    return got(file, bytes, size, flags, NEXT(__recv_chk)(file, bytes, size, limit, flags));
}

HOOK(recvfrom)
EXPORT ssize_t recvfrom(int file, void *bytes, size_t size, int flags, __SOCKADDR_ARG from,
                        socklen_t *from_size) {
    return got(file, bytes, size, flags, NEXT(recvfrom)(file, bytes, size, flags, from, from_size));
}

HOOK(__recvfrom_chk)
EXPORT ssize_t __recvfrom_chk(int file, void *bytes, size_t size, size_t limit, int flags,
                              __SOCKADDR_ARG from, socklen_t *from_size) {
    return got(file, bytes, size, flags,
               NEXT(__recvfrom_chk)(file, bytes, size, limit, flags, from, from_size));
}

static ssize_t read_with(hooks_reader *next, int file, void *bytes, size_t size, size_t limit) {
    return hooks_file(file) & HOOKS_TIMER
               ? hooks_read_timer(next, file, bytes, size, limit)
               : got(file, bytes, size, 0, next(file, bytes, size, limit));
}

HOOK(read)
static ssize_t plain_read(int file, void *bytes, size_t size, size_t limit) {
    (void)limit;
    return NEXT(read)(file, bytes, size);
}

EXPORT ssize_t read(int file, void *bytes, size_t size) {
    return read_with(plain_read, file, bytes, size, size);
}

HOOK(__read_chk)
EXPORT ssize_t __read_chk(int file, void *bytes, size_t size, size_t limit) {
    return read_with(NEXT(__read_chk), file, bytes, size, limit);
}

#endif
