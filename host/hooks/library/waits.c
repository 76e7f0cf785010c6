/* The ways in which a loop waits for its next cycle. Each wait that runs until its time is up is
 * noted, whichever thread it is in; the recorder decides which of them was a cycle's sleep. */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/timerfd.h>

#include "library/hooks.h"

/* A wait that is longer is meant as "for ever", and its nanoseconds could overflow. */
#define LATEST_S ((int64_t)1 << 32)

typedef struct {
    hooks_kind kind; /* 0 for a wait that cannot be a cycle's sleep */
    clockid_t clock; /* an absolute one's, which its deadline is on */
    int64_t began_ns, deadline_ns;
} waiting;

static inline int64_t ns_of(const struct timespec *time) {
    const int64_t seconds = time ? time->tv_sec : -1;
    return seconds >= 0 && seconds < LATEST_S && time->tv_nsec >= 0 && time->tv_nsec < 1000000000
               ? wiretick_timespec_ns(time)
               : -1;
}

/* Returns the clock that it counts with, or -1 for one such as CPU time. */
static inline clockid_t readable(clockid_t clock) {
    switch (clock) {
    case CLOCK_REALTIME_ALARM:
        return CLOCK_REALTIME;
    case CLOCK_BOOTTIME_ALARM:
        return CLOCK_BOOTTIME;
    case CLOCK_REALTIME:
    case CLOCK_MONOTONIC:
    case CLOCK_BOOTTIME:
    case CLOCK_TAI:
        return clock;
    default:
        return -1;
    }
}

static inline waiting wait_until(clockid_t clock, int64_t own_deadline_ns) {
    if (!hooks_cycling() || own_deadline_ns < 0 || readable(clock) < 0) {
        return (waiting){0};
    }
    return (waiting){HOOKS_ABSOLUTE_WAIT, readable(clock), hooks_now_ns(), own_deadline_ns};
}

static inline waiting wait_for(hooks_kind kind, int64_t duration_ns) {
    if (!hooks_cycling() || duration_ns <= 0) {
        return (waiting){0};
    }
    const int64_t now_ns = hooks_now_ns();
    return (waiting){kind, 0, now_ns, now_ns + duration_ns};
}

static inline void note(const waiting *wait, int64_t wake_ns) {
    uint32_t turn;
    hooks_event *event = hooks_claim(wait->kind, 0, &turn);
    event->time_ns = wake_ns;
    event->wait.began_ns = hooks_own.interrupted_ns ? hooks_own.interrupted_ns : wait->began_ns;
    event->wait.deadline_ns = event->wait.own_deadline_ns = wait->deadline_ns;
    event->clock = (uint16_t)wait->clock;
    hooks_own.interrupted_ns = 0;
    hooks_publish(event, turn);
}

/* `outcome` is ETIMEDOUT if its time is up, and EINTR if the loop may take it up again. */
static inline void ended(const waiting *wait, int outcome) {
    if (wait->kind && outcome == ETIMEDOUT) {
        note(wait, hooks_now_ns());
    } else if (wait->kind && outcome == EINTR && !hooks_own.interrupted_ns) {
        hooks_own.interrupted_ns = wait->began_ns;
    }
}

/* ---- Sleeps ---- */

HOOK_TIMED(clock_nanosleep, __clock_nanosleep_time64)
EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                           struct timespec *left) {
    const int64_t time_ns = readable(clock) < 0 ? -1 : ns_of(time);
    const waiting wait =
        flags & TIMER_ABSTIME ? wait_until(clock, time_ns) : wait_for(HOOKS_RELATIVE_WAIT, time_ns);
    const int error = NEXT(clock_nanosleep)(clock, flags, time, left);
    ended(&wait, error ? error : ETIMEDOUT);
    return error;
}

HOOK_TIMED(nanosleep, __nanosleep64)
EXPORT int nanosleep(const struct timespec *duration, struct timespec *left) {
    const waiting wait = wait_for(HOOKS_RELATIVE_WAIT, ns_of(duration));
    const int result = NEXT(nanosleep)(duration, left);
    ended(&wait, result ? errno : ETIMEDOUT);
    return result;
}

/* ---- Conditions and semaphores ---- */

HOOK_TIMED(pthread_cond_timedwait, __pthread_cond_timedwait64)
EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *deadline) {
    /* No function tells a condition's clock. Since 2.25, glibc keeps it in this bit. */
    const bool monotonic = __atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED) & 2;
    const waiting wait = wait_until(monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, ns_of(deadline));
    const int error = NEXT(pthread_cond_timedwait)(condition, mutex, deadline);
    ended(&wait, error);
    return error;
}

HOOK_TIMED(sem_timedwait, __sem_timedwait64)
EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    const waiting wait = wait_until(CLOCK_REALTIME, ns_of(deadline));
    const int result = NEXT(sem_timedwait)(semaphore, deadline);
    ended(&wait, result ? errno : 0);
    return result;
}

#if __GLIBC_PREREQ(2, 30)
HOOK_TIMED(pthread_cond_clockwait, __pthread_cond_clockwait64)
EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *deadline) {
    const waiting wait = wait_until(clock, ns_of(deadline));
    const int error = NEXT(pthread_cond_clockwait)(condition, mutex, clock, deadline);
    ended(&wait, error);
    return error;
}

HOOK_TIMED(sem_clockwait, __sem_clockwait64)
EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    const waiting wait = wait_until(clock, ns_of(deadline));
    const int result = NEXT(sem_clockwait)(semaphore, clock, deadline);
    ended(&wait, result ? errno : 0);
    return result;
}
#endif

/* ---- Polls. One on the bus waits for a frame, as SOEM's does, and is never a sleep. ---- */

/* A negative duration is for ever. Such a poll may still be the wait for a timerfd. */
static inline waiting poll_for(hooks_kind kind, int64_t duration_ns, bool on_bus) {
    waiting wait = wait_for(kind, on_bus ? 0 : duration_ns);
    if (!wait.kind && duration_ns && __atomic_load_n(&hooks.timers_in_use, __ATOMIC_RELAXED) &&
        hooks_cycling()) {
        wait.began_ns = hooks_now_ns();
    }
    return wait;
}

static inline int polled(const waiting *wait, int ready) {
    if (ready > 0 && wait->began_ns) {
        hooks_own.polled_ns = wait->began_ns;
        hooks_own.ready_ns = hooks_now_ns();
    } else if (ready <= 0) {
        ended(wait, ready ? errno : ETIMEDOUT);
    }
    return ready;
}

static inline bool lists_bus(const struct pollfd *files, nfds_t count) {
    for (nfds_t i = 0; files && i < count && i < HOOKS_FILES; i++) {
        if (hooks_file(files[i].fd) & HOOKS_PACKET_SOCKET) {
            return true;
        }
    }
    return false;
}

static inline waiting poll_on(hooks_kind kind, int64_t duration_ns, const struct pollfd *files,
                              nfds_t count) {
    return hooks_cycling() ? poll_for(kind, duration_ns, lists_bus(files, count)) : (waiting){0};
}

static inline waiting select_on(int64_t duration_ns, int count, const fd_set *files) {
    bool on_bus = false;
    for (int file = 0; hooks_cycling() && files && file < count && file < FD_SETSIZE; file++) {
        on_bus |= hooks_file(file) & HOOKS_PACKET_SOCKET && FD_ISSET(file, files);
    }
    return poll_for(HOOKS_RELATIVE_WAIT, duration_ns, on_bus);
}

HOOK_TIMED(ppoll, __ppoll64)
EXPORT int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask) {
    const waiting wait = poll_on(HOOKS_RELATIVE_WAIT, ns_of(timeout), files, count);
    if (!wait.began_ns) {
        return NEXT(ppoll)(files, count, timeout, mask); /* a jump, which costs less than a call */
    }
    return polled(&wait, NEXT(ppoll)(files, count, timeout, mask));
}

#ifdef HOOKS_TIME64
#define __ppoll_chk __ppoll64_chk
#endif
#if !defined(HOOKS_TIME64) || __GLIBC_PREREQ(2, 37)
int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t limit);
HOOK_TIMED(__ppoll_chk, __ppoll64_chk)
EXPORT int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t limit) {
    const waiting wait = poll_on(HOOKS_RELATIVE_WAIT, ns_of(timeout), files, count);
    return polled(&wait, NEXT(__ppoll_chk)(files, count, timeout, mask, limit));
}
#endif

HOOK_TIMED(select, __select64)
EXPORT int select(int count, fd_set *reading, fd_set *writing, fd_set *failing,
                  struct timeval *timeout) {
    const int64_t seconds = timeout ? timeout->tv_sec : -1;
    const bool ends = timeout && seconds >= 0 && seconds < LATEST_S;
    const int64_t duration_ns = ends ? seconds * 1000000000 + (int64_t)timeout->tv_usec * 1000 : -1;
    const waiting wait = select_on(duration_ns, count, reading);
    return polled(&wait, NEXT(select)(count, reading, writing, failing, timeout));
}

HOOK_TIMED(pselect, __pselect64)
EXPORT int pselect(int count, fd_set *reading, fd_set *writing, fd_set *failing,
                   const struct timespec *timeout, const sigset_t *mask) {
    const waiting wait = select_on(ns_of(timeout), count, reading);
    return polled(&wait, NEXT(pselect)(count, reading, writing, failing, timeout, mask));
}

#if __GLIBC_PREREQ(2, 35)
HOOK_TIMED(epoll_pwait2, __epoll_pwait2_time64)
EXPORT int epoll_pwait2(int set, struct epoll_event *events, int most,
                        const struct timespec *timeout, const sigset_t *mask) {
    const waiting wait = poll_for(HOOKS_RELATIVE_WAIT, ns_of(timeout), false);
    return polled(&wait, NEXT(epoll_pwait2)(set, events, most, timeout, mask));
}
#endif

/* ---- timerfd ---- */

HOOK_TIMED(timerfd_settime, __timerfd_settime64)
EXPORT int timerfd_settime(int file, int flags, const struct itimerspec *setting,
                           struct itimerspec *before) {
    const unsigned what = hooks_file(file);
    if (!(what & HOOKS_TIMER) || !setting) {
        return NEXT(timerfd_settime)(file, flags, setting, before);
    }
    hooks_timer *timer = &hooks.timers[what - HOOKS_TIMER];
    const struct itimerspec asked = *setting;
    const bool relative = !(flags & TFD_TIMER_ABSTIME);
    const int64_t from_ns = relative ? wiretick_system_ns(timer->clock) : 0;
    const int result = NEXT(timerfd_settime)(file, flags, setting, before);
    if (result == 0) {
        const int64_t value_ns = ns_of(&asked.it_value);
        timer->next_ns = value_ns > 0 ? from_ns + value_ns : WIRETICK_ABSENT;
        timer->interval_ns = ns_of(&asked.it_interval);
        /* The kernel read the clock at some time in the call, and an error here would stay in every
         * deadline. It tells what is left, which takes much less time than to arm the timer. */
        struct itimerspec left;
        int64_t tightest_ns = INT64_MAX;
        for (int attempt = 0; relative && value_ns > 0 && timer->interval_ns > 0 && attempt < 3;
             attempt++) {
            const int64_t start_ns = wiretick_system_ns(timer->clock);
            timerfd_gettime(file, &left);
            const int64_t width_ns = wiretick_system_ns(timer->clock) - start_ns;
            const int64_t due_ns = start_ns + width_ns / 2 + ns_of(&left.it_value);
            const int64_t error_ns = due_ns - (from_ns + value_ns);
            if (width_ns < tightest_ns && error_ns >= 0 && error_ns < timer->interval_ns / 2) {
                tightest_ns = width_ns;
                timer->next_ns = due_ns;
            }
        }
    }
    return result;
}

#ifndef HOOKS_TIME64

HOOK(timerfd_create)
EXPORT int timerfd_create(clockid_t clock, int flags) {
    const int file = NEXT(timerfd_create)(clock, flags);
    hooks_set_file(file, 0);
    for (unsigned i = 0; (unsigned)file < HOOKS_FILES && i < HOOKS_TIMERS; i++) {
        hooks_timer *timer = &hooks.timers[i];
        if (!__atomic_exchange_n(&timer->used, 1, __ATOMIC_ACQUIRE)) {
            timer->clock = readable(clock);
            timer->next_ns = WIRETICK_ABSENT;
            __atomic_store_n(&hooks.timers_in_use, 1, __ATOMIC_RELAXED);
            hooks_set_file(file, HOOKS_TIMER + i);
            break;
        }
    }
    return file;
}

/* The deadline is the first expiry that had not been read. The loop skips any further ones. */
ssize_t hooks_read_timer(hooks_reader *next, int file, void *bytes, size_t size, size_t limit) {
    hooks_timer *timer = &hooks.timers[hooks_file(file) % HOOKS_TIMERS];
    const int64_t own_ns = hooks_own.ready_ns ? wiretick_system_ns(timer->clock) : 0;
    waiting wait = wait_until(timer->clock, timer->next_ns);
    const ssize_t result = next(file, bytes, size, limit);
    uint64_t expiries;
    if (result != sizeof expiries) {
        if (result < 0 && errno == EAGAIN && !hooks_own.refused_ns) {
            hooks_own.refused_ns = wait.began_ns;
        }
        ended(&wait, result < 0 ? errno : 0);
        return result;
    }
    if (wait.kind) {
        int64_t wake_ns;
        /* If a poll did the waiting, the timer was due when that ended. */
        const int64_t since_ns = wait.began_ns - hooks_own.ready_ns;
        if (hooks_own.ready_ns && own_ns - since_ns >= wait.deadline_ns) {
            wait.began_ns = hooks_own.polled_ns;
            wake_ns = hooks_own.ready_ns;
        } else {
            wake_ns = hooks_now_ns();
        }
        wait.began_ns = hooks_own.refused_ns ? hooks_own.refused_ns : wait.began_ns;
        note(&wait, wake_ns);
    }
    hooks_own.refused_ns = hooks_own.ready_ns = 0;
    memcpy(&expiries, bytes, sizeof expiries);
    const bool goes_on = timer->next_ns != WIRETICK_ABSENT && timer->interval_ns > 0;
    timer->next_ns =
        goes_on ? timer->next_ns + (int64_t)expiries * timer->interval_ns : WIRETICK_ABSENT;
    return result;
}

/* ---- Those that take no time_t ---- */

HOOK(usleep)
EXPORT int usleep(useconds_t duration_us) {
    const waiting wait = wait_for(HOOKS_RELATIVE_WAIT, (int64_t)duration_us * 1000);
    const int result = NEXT(usleep)(duration_us);
    ended(&wait, result ? errno : ETIMEDOUT);
    return result;
}

HOOK(poll)
EXPORT int poll(struct pollfd *files, nfds_t count, int timeout_ms) {
    const waiting wait = poll_on(HOOKS_COARSE_WAIT, (int64_t)timeout_ms * 1000000, files, count);
    return polled(&wait, NEXT(poll)(files, count, timeout_ms));
}

int __poll_chk(struct pollfd *files, nfds_t count, int timeout_ms, size_t limit);
HOOK(__poll_chk)
EXPORT int __poll_chk(struct pollfd *files, nfds_t count, int timeout_ms, size_t limit) {
    const waiting wait = poll_on(HOOKS_COARSE_WAIT, (int64_t)timeout_ms * 1000000, files, count);
    return polled(&wait, NEXT(__poll_chk)(files, count, timeout_ms, limit));
}

HOOK(epoll_wait)
EXPORT int epoll_wait(int set, struct epoll_event *events, int most, int timeout_ms) {
    const waiting wait = poll_for(HOOKS_COARSE_WAIT, (int64_t)timeout_ms * 1000000, false);
    return polled(&wait, NEXT(epoll_wait)(set, events, most, timeout_ms));
}

HOOK(epoll_pwait)
EXPORT int epoll_pwait(int set, struct epoll_event *events, int most, int timeout_ms,
                       const sigset_t *mask) {
    const waiting wait = poll_for(HOOKS_COARSE_WAIT, (int64_t)timeout_ms * 1000000, false);
    return polled(&wait, NEXT(epoll_pwait)(set, events, most, timeout_ms, mask));
}

#endif
