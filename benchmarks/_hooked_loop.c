/* _hooked_loop INTERFACE PEER PERIOD_NS CYCLES BATCHES, with the hooks preloaded: sleeps, sends a
 * frame and takes it from the other end of a veth pair. Batches call the C library directly and
 * through the hooks in turn. Each line has the median time of both: of a whole cycle if the period
 * is 0, and else from the end of the sleep to the frame's return. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <gnu/lib-names.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

enum { ETHERCAT = 0x88A4, SECOND = 1000000000, MOST_CYCLES = 1000 };

typedef struct {
    __typeof__(&clock_nanosleep) sleep;
    __typeof__(&send) send;
    __typeof__(&ppoll) poll;
    __typeof__(&recv) receive;
} calls;

/* An LRW of 32 bytes, and an FRMW of the reference slave's time. */
static uint8_t frame[80] = {[12] = 0x88, 0xA4, 64, 0x10, 12, [22] = 32, 0x80, [60] = 14, [66] = 8};
static int near, far;

static int open_on(const char *interface) {
    const int file = socket(AF_PACKET, SOCK_RAW, htons(ETHERCAT));
    const struct sockaddr_ll link = {.sll_family = AF_PACKET,
                                     .sll_protocol = htons(ETHERCAT),
                                     .sll_ifindex = (int)if_nametoindex(interface)};
    if (file < 0 || bind(file, (const struct sockaddr *)&link, sizeof link) != 0) {
        err(1, "%s", interface);
    }
    return file;
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

static int ascending(const void *first, const void *second) {
    return (int)(*(const int64_t *)first - *(const int64_t *)second);
}

static int64_t batch(const calls *by, int64_t period_ns, size_t cycles) {
    static int64_t took_ns[MOST_CYCLES];
    int64_t deadline_ns = period_ns ? now_ns() : 0;
    for (size_t i = 0; i < cycles; i++) {
        deadline_ns += period_ns;
        const struct timespec deadline = {deadline_ns / SECOND, deadline_ns % SECOND};
        int64_t start_ns = now_ns();
        by->sleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        start_ns = period_ns ? now_ns() : start_ns;
        frame[17]++;
        by->send(near, frame, sizeof frame, 0);
        by->poll(&(struct pollfd){far, POLLIN, 0}, 1, &(struct timespec){0, 50000}, NULL);
        if (by->receive(far, frame, sizeof frame, 0) != sizeof frame) {
            err(1, "recv");
        }
        took_ns[i] = (now_ns() - start_ns) % SECOND;
    }
    qsort(took_ns, cycles, sizeof *took_ns, ascending);
    return took_ns[cycles / 2];
}

int main(int argc, char **argv) {
    const size_t cycles = argc == 6 ? strtoul(argv[4], NULL, 10) : 0;
    void *libc = dlopen(LIBC_SO, RTLD_NOW);
    if (!libc || !cycles || cycles > MOST_CYCLES) {
        errx(2, "usage: _hooked_loop INTERFACE PEER PERIOD_NS CYCLES BATCHES");
    }
    near = open_on(argv[1]);
    far = open_on(argv[2]);
    const calls hooked = {clock_nanosleep, send, ppoll, recv};
    const calls plain = {dlsym(libc, "clock_nanosleep"), dlsym(libc, "send"), dlsym(libc, "ppoll"),
                         dlsym(libc, "recv")};
    const int64_t period_ns = strtoll(argv[3], NULL, 10);
    for (long left = strtol(argv[5], NULL, 10); left > 0; left--) {
        const int64_t plain_ns = batch(&plain, period_ns, cycles);
        printf("%lld %lld\n", (long long)plain_ns, (long long)batch(&hooked, period_ns, cycles));
    }
    return 0;
}
