/* loops INTERFACE WAIT CALLS CYCLES LOG: a master that waits and sends in the named ways, and logs
 * its own stamps for comparison. With the WAIT `slave`, it returns another's frames instead. */
#include <poll.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "bus.h"
#include "wiretick_probe.h"

enum { PERIOD_NS = 2000000, SECOND = 1000000000 };

static wiretick_probe probe;
static const char *wait_name, *calls;
static int bus, timer, set;
static clockid_t clock_id = CLOCK_MONOTONIC;
static pthread_cond_t condition;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t never;
static volatile size_t room = FRAME_SIZE; /* unknown to the compiler, so that calls are fortified */
static volatile nfds_t one = 1;

static bool waits_by(const char *name) {
    return strcmp(wait_name, name) == 0;
}

static bool calls_by(const char *name) {
    return strcmp(calls, name) == 0;
}

static struct timespec as_timespec(int64_t time_ns) {
    return (struct timespec){(time_t)(time_ns / SECOND), (long)(time_ns % SECOND)};
}

static void wait_until(int64_t deadline_ns) {
    const struct timespec deadline = as_timespec(deadline_ns);
    wiretick_probe_deadline(&probe, clock_id, &deadline);
    int64_t left_ns = deadline_ns - wiretick_system_ns(clock_id);
    left_ns = left_ns > 0 ? left_ns : 1;
    const struct timespec left = as_timespec(left_ns);
    struct pollfd nothing[] = {{-1, 0, 0}};
    struct epoll_event event;
    if (waits_by("monotonic") || waits_by("realtime") || waits_by("tai")) {
        clock_nanosleep(clock_id, TIMER_ABSTIME, &deadline, NULL);
    } else if (waits_by("relative")) {
        clock_nanosleep(clock_id, 0, &left, NULL);
    } else if (waits_by("nanosleep")) {
        nanosleep(&left, NULL);
    } else if (waits_by("usleep")) {
        usleep((useconds_t)(left_ns / 1000 + 1));
    } else if (waits_by("ppoll")) {
        ppoll(nothing, one, &left, NULL);
    } else if (waits_by("select")) {
        select(0, NULL, NULL, NULL, &(struct timeval){0, (suseconds_t)(left_ns / 1000 + 1)});
    } else if (waits_by("pselect")) {
        pselect(0, NULL, NULL, NULL, &left, NULL);
    } else if (waits_by("poll")) {
        poll(nothing, one, (int)(left_ns / 1000000 + 1));
    } else if (waits_by("epoll")) {
        epoll_wait(set, &event, 1, (int)(left_ns / 1000000 + 1));
    } else if (waits_by("condition") || waits_by("realtime-condition")) {
        pthread_mutex_lock(&mutex);
        pthread_cond_timedwait(&condition, &mutex, &deadline); /* NOLINT: nobody signals it */
        pthread_mutex_unlock(&mutex);
    } else if (waits_by("clockwait")) {
        pthread_mutex_lock(&mutex);
        pthread_cond_clockwait(&condition, &mutex, clock_id, &deadline);
        pthread_mutex_unlock(&mutex);
    } else if (waits_by("realtime-semaphore")) {
        sem_timedwait(&never, &deadline);
    } else if (waits_by("semaphore")) {
        sem_clockwait(&never, clock_id, &deadline);
    } else if (waits_by("spin")) {
        while (wiretick_system_ns(clock_id) < deadline_ns) {
        }
    } else if (waits_by("polled-timerfd")) {
        epoll_wait(set, &event, 1, -1);
    } else if (!strstr(wait_name, "timerfd")) {
        errx(2, "no such wait: %s", wait_name);
    }
}

/* Returns by how many periods the next deadline follows. */
static int64_t read_timer(void) {
    uint64_t expiries = 1;
    if (strstr(wait_name, "timerfd") && read(timer, &expiries, sizeof expiries) < 0) {
        err(1, "timerfd");
    }
    return (int64_t)expiries;
}

static void exchange(void) {
    uint8_t back[FRAME_SIZE];
    struct iovec out[] = {{frame, 14}, {frame + 14, FRAME_SIZE - 14}}, in = {back, sizeof back};
    struct mmsghdr sent = {.msg_hdr = {.msg_iov = out, .msg_iovlen = 2}};
    struct mmsghdr got = {.msg_hdr = {.msg_iov = &in, .msg_iovlen = 1}};
    const ssize_t result = calls_by("send")       ? send(bus, frame, FRAME_SIZE, 0)
                           : calls_by("sendto")   ? sendto(bus, frame, FRAME_SIZE, 0, NULL, 0)
                           : calls_by("sendmsg")  ? sendmsg(bus, &sent.msg_hdr, 0)
                           : calls_by("sendmmsg") ? sendmmsg(bus, &sent, 1, 0)
                           : calls_by("writev")   ? writev(bus, out, 2)
                                                  : write(bus, frame, FRAME_SIZE);
    struct pollfd answer = {bus, POLLIN, 0}; /* in short steps, as SOEM waits */
    while (result > 0 && ppoll(&answer, 1, &(struct timespec){0, 20000}, NULL) == 0) {
    }
    if (result <= 0 || (calls_by("send")       ? recv(bus, back, room, 0)
                        : calls_by("sendto")   ? recvfrom(bus, back, room, 0, NULL, NULL)
                        : calls_by("sendmsg")  ? recvmsg(bus, &got.msg_hdr, 0)
                        : calls_by("sendmmsg") ? recvmmsg(bus, &got, 1, 0, NULL)
                                               : read(bus, back, room)) <= 0) {
        err(1, "%s", calls);
    }
}

static int64_t prepare(void) {
    clock_id = strstr(wait_name, "realtime") ? CLOCK_REALTIME : clock_id;
    clock_id = waits_by("tai") ? CLOCK_TAI : clock_id;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock_id);
    pthread_cond_init(&condition, waits_by("clockwait") ? NULL : &attributes);
    sem_init(&never, 0, 0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, timer, &(struct epoll_event){.events = EPOLLIN});
    const int64_t first_ns = wiretick_system_ns(clock_id) + PERIOD_NS;
    const bool relative = waits_by("relative-timerfd");
    const struct itimerspec beat = {{0, PERIOD_NS}, as_timespec(relative ? PERIOD_NS : first_ns)};
    if (strstr(wait_name, "timerfd")) {
        timerfd_settime(timer, relative ? 0 : TFD_TIMER_ABSTIME, &beat, NULL);
    }
    return first_ns;
}

static void run(int64_t cycles) {
    const int64_t first_ns = prepare();
    for (int64_t cycle = 0; cycles-- > 0;) {
        wait_until(first_ns + cycle * PERIOD_NS);
        const int64_t expiries = read_timer();
        wiretick_probe_wake(&probe);
        const int64_t stall_ns = waits_by("stalled-timerfd") && cycles % 30 == 9 ? PERIOD_NS : 0;
        for (const int64_t until_ns = wiretick_system_ns(clock_id) + 2 * stall_ns;
             wiretick_system_ns(clock_id) < until_ns;) {
        }
        frame[INDEX_AT]++;
        wiretick_probe_send(&probe, cycle);
        exchange();
        wiretick_probe_receive(&probe, 1);
        frame[COMMAND_AT] = FPRD; /* no process data, so no cycle */
        exchange();
        frame[COMMAND_AT] = LRW;
        wiretick_probe_done(&probe);
        const int64_t next = (wiretick_system_ns(clock_id) - first_ns) / PERIOD_NS + 1;
        cycle = strstr(wait_name, "timerfd") || next <= cycle ? cycle + expiries : next;
    }
}

int main(int argc, char **argv) {
    if (argc != 6) {
        errx(2, "usage: loops INTERFACE WAIT CALLS CYCLES LOG");
    }
    wait_name = argv[2];
    calls = argv[3];
    bus = argv[1][0] == '&' ? (int)strtol(argv[1] + 1, NULL, 10) : open_bus(argv[1]);
    if (waits_by("slave")) {
        puts("ready");
        fflush(stdout);
        while (read(bus, frame, FRAME_SIZE) > 0 && (frame[COUNTER_AT] = 3) &&
               write(bus, frame, FRAME_SIZE) > 0) {
        }
        return 0;
    }
    if (calls_by("fork") && fork() != 0) {
        return wait(NULL) < 0;
    }
    wiretick_probe_open(&probe, argv[5], PERIOD_NS, 0);
    run(strtoll(argv[4], NULL, 10));
    const int error = wiretick_probe_close(&probe);
    if (calls_by("killed")) {
        raise(SIGKILL);
    }
    return error;
}
