// The ring is as in the kernel's Documentation/networking/packet_mmap.rst. It is of version 2,
// which has no timer, and nobody waits on it. So a frame costs the master one copy, and wakes
// nobody.
//
// Hardware stamps are read with recvmsg instead, as in timestamping.rst, section 2.1.2. That gives
// the kernel's stamp and the NIC's in separate fields, where the ring puts one in the other's
// place. And some drivers, igc among them, work the NIC's stamp out only when recvmsg asks for it.
#include "listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/net_tstamp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>

enum { BLOCK_BYTES = 64 << 10, SLOT_BYTES = 1632, BLOCK_SLOTS = BLOCK_BYTES / SLOT_BYTES };
enum { ETHERCAT = 0x88A4, NS_PER_S = 1000000000 };
enum { ADDRESS_OFFSET = TPACKET_ALIGN((int)sizeof(struct tpacket2_hdr)) };

static bool set(const struct listener *listener, int level, int name, int value) {
    return !setsockopt(listener->socket, level, name, &value, sizeof value);
}

// Lets through what may be EtherCAT, so that other traffic is neither copied nor counted as lost.
static bool filter(const struct listener *listener) {
    static struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xFFFFFFFE),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x01010510, 10, 0), // an ET2000's tag comes first
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 12),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETHERCAT, 8, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_8021Q, 0, 2),
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 16),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETHERCAT, 5, 6),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IP, 0, 5),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 23),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 3),
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 36), // the port that it goes to
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETHERCAT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, WORST_FRAME_BYTES),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    return !setsockopt(listener->socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

static bool map_ring(struct listener *listener, size_t buffer_bytes) {
    const unsigned blocks = (unsigned)(buffer_bytes / BLOCK_BYTES);
    const struct tpacket_req shape = {BLOCK_BYTES, blocks, SLOT_BYTES, blocks * BLOCK_SLOTS};
    if (!set(listener, SOL_PACKET, PACKET_VERSION, TPACKET_V2) ||
        setsockopt(listener->socket, SOL_PACKET, PACKET_RX_RING, &shape, sizeof shape)) {
        return false;
    }
    listener->ring = mmap(NULL, (size_t)blocks * BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                          listener->socket, 0);
    return listener->ring != MAP_FAILED;
}

static bool ask_for_stamps(const struct listener *listener, size_t buffer_bytes) {
    // Without CAP_NET_ADMIN, the buffer is no larger than net.core.rmem_max.
    return (set(listener, SOL_SOCKET, SO_RCVBUFFORCE, (int)buffer_bytes) ||
            set(listener, SOL_SOCKET, SO_RCVBUF, (int)buffer_bytes)) &&
           set(listener, SOL_SOCKET, SO_RXQ_OVFL, 1) &&
           set(listener, SOL_SOCKET, SO_TIMESTAMPNS, 1) &&
           set(listener, SOL_SOCKET, SO_TIMESTAMPING,
               SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE);
}

bool listener_start(struct listener *listener, int interface_index, size_t buffer_bytes,
                    bool promiscuous, bool hardware_stamps) {
    listener->slots = buffer_bytes / BLOCK_BYTES * BLOCK_SLOTS;
    // The kernel ends this membership when the socket closes, however the process ends.
    const struct packet_mreq all = {.mr_ifindex = interface_index, .mr_type = PACKET_MR_PROMISC};
    // Only a socket for every protocol sees the frames that others send.
    const struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = interface_index};
    return filter(listener) &&
           (hardware_stamps ? ask_for_stamps(listener, buffer_bytes)
                            : map_ring(listener, buffer_bytes)) &&
           (!promiscuous ||
            !setsockopt(listener->socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &all, sizeof all)) &&
           !bind(listener->socket, (const struct sockaddr *)&address, sizeof address);
}

// The kernel's count starts again each time that it is read.
static uint32_t new_drops(const struct listener *listener) {
    struct tpacket_stats counts = {0};
    socklen_t size = sizeof counts;
    getsockopt(listener->socket, SOL_PACKET, PACKET_STATISTICS, &counts, &size);
    return counts.tp_drops;
}

static uint16_t at_most_16_bits(size_t length) {
    return length < UINT16_MAX ? (uint16_t)length : UINT16_MAX;
}

static bool take_from_ring(struct listener *listener, struct facts *facts) {
    uint8_t *slot = listener->ring + listener->next / BLOCK_SLOTS * BLOCK_BYTES +
                    listener->next % BLOCK_SLOTS * SLOT_BYTES;
    struct tpacket2_hdr *header = (void *)slot;
    const uint32_t status = __atomic_load_n(&header->tp_status, __ATOMIC_ACQUIRE);
    if (!(status & TP_STATUS_USER)) {
        return false;
    }
    if (status & TP_STATUS_LOSING) { // first set on the frame that follows a drop
        facts_of_loss(facts, new_drops(listener), 0);
    }
    const struct sockaddr_ll *from = (void *)(slot + ADDRESS_OFFSET);
    struct frame_log_frame frame = {.time_ns = (int64_t)header->tp_sec * NS_PER_S + header->tp_nsec,
                                    .bytes = slot + header->tp_mac,
                                    .length = at_most_16_bits(header->tp_snaplen),
                                    .original_length = at_most_16_bits(header->tp_len),
                                    .outgoing = from->sll_pkttype == PACKET_OUTGOING};
    facts_of_frame(facts, &frame);
    __atomic_store_n(&header->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    listener->next = (listener->next + 1) % listener->slots;
    return true;
}

static int64_t stamp_in(const struct cmsghdr *message, size_t place) {
    struct timespec stamp;
    memcpy(&stamp, CMSG_DATA(message) + place * sizeof stamp, sizeof stamp);
    return (int64_t)stamp.tv_sec * NS_PER_S + stamp.tv_nsec;
}

static void count_drops(struct listener *listener, struct facts *facts, uint32_t so_far) {
    facts_of_loss(facts, so_far - listener->dropped, 0);
    listener->dropped = so_far;
}

static bool take_from_queue(struct listener *listener, struct facts *facts) {
    uint8_t bytes[WORST_FRAME_BYTES];
    _Alignas(struct cmsghdr) uint8_t control[256];
    struct sockaddr_ll from = {0};
    struct iovec room = {bytes, sizeof bytes};
    struct msghdr whole = {.msg_name = &from,
                           .msg_namelen = sizeof from,
                           .msg_iov = &room,
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
    const ssize_t length = recvmsg(listener->socket, &whole, MSG_DONTWAIT);
    if (length < 0) {
        listener->was_down |= errno == ENETDOWN;
        return errno == ENETDOWN;
    }
    struct frame_log_frame frame = {.bytes = bytes,
                                    .length = (uint16_t)length,
                                    .original_length = (uint16_t)length,
                                    .outgoing = from.sll_pkttype == PACKET_OUTGOING};
    for (struct cmsghdr *each = CMSG_FIRSTHDR(&whole); each; each = CMSG_NXTHDR(&whole, each)) {
        if (each->cmsg_type == SCM_TIMESTAMPNS) {
            frame.time_ns = stamp_in(each, 0);
        } else if (each->cmsg_type == SCM_TIMESTAMPING) {
            frame.nic_ns = stamp_in(each, 2);
        } else if (each->cmsg_type == SO_RXQ_OVFL) {
            uint32_t so_far;
            memcpy(&so_far, CMSG_DATA(each), sizeof so_far);
            count_drops(listener, facts, so_far);
        }
    }
    facts_of_frame(facts, &frame);
    return true;
}

bool listener_drain(struct listener *listener, struct facts *facts) {
    for (size_t taken = 0; taken < listener->slots; taken++) {
        if (!(listener->ring ? take_from_ring(listener, facts)
                             : take_from_queue(listener, facts))) {
            return true;
        }
    }
    return false;
}

void listener_finish(struct listener *listener, struct facts *facts) {
    if (listener->ring) {
        facts_of_loss(facts, new_drops(listener), 0);
    } else { // there the kernel's count has never been read, so it holds all drops
        count_drops(listener, facts, new_drops(listener));
    }
}

bool listener_was_down(struct listener *listener) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(listener->socket, SOL_SOCKET, SO_ERROR, &error, &size);
    const bool was_down = listener->was_down || error == ENETDOWN;
    listener->was_down = false;
    return was_down;
}
