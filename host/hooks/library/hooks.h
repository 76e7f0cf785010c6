/* What the hooks share. Each calls the function that it stands for, with the same arguments, and
 * keeps its result and errno. None allocates, locks or makes a system call once the loop runs.
 *
 * On a 32-bit system, the files are compiled once more with a 64-bit time_t. The C library's
 * headers then rename the functions that take a time, and HOOKS_TIME64 leaves out the others.
 */
#ifndef HOOKS_LIBRARY_H
#define HOOKS_LIBRARY_H

#include <stdbool.h>

#include "ring.h"

#define EXPORT __attribute__((visibility("default")))

#ifdef HOOKS_TIME64
#define SYMBOL(name, name64) #name64
#else
#define SYMBOL(name, name64) #name
#endif

/* Declares NEXT(name), the function that the program would have called. It is looked up when the
 * library is loaded, or at its first call if another library's constructor makes that earlier. */
#define HOOK_TIMED(name, name64)                                                                   \
    static __typeof__(&(name)) next_##name(void) {                                                 \
        static void *found;                                                                        \
        void *function = __atomic_load_n(&found, __ATOMIC_RELAXED);                                \
        if (!function) {                                                                           \
            function = hooks_find_next(SYMBOL(name, name64));                                      \
            __atomic_store_n(&found, function, __ATOMIC_RELAXED);                                  \
        }                                                                                          \
        return (__typeof__(&(name)))function;                                                      \
    }                                                                                              \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        next_##name();                                                                             \
    }
#define HOOK(name) HOOK_TIMED(name, name)
#define NEXT(name) next_##name()

void *hooks_find_next(const char *name);

/* What a file descriptor is. Those from HOOKS_FILES on are not followed. */
enum { HOOKS_FILES = 4096, HOOKS_TIMERS = 32 };
enum {
    HOOKS_PACKET_SOCKET = 0x80,
    HOOKS_BOUND_ELSEWHERE = 0x01,
    HOOKS_HAS_SENT = 0x02,
    HOOKS_TIMER = 0x40, /* plus its place in `timers` */
};

typedef struct {
    int32_t used, clock;
    int64_t next_ns, interval_ns; /* on that clock; `next_ns` is absent while it is not armed */
} hooks_timer;

typedef struct {
    hooks_ring *ring; /* NULL in a process that has not opened a bus */
    wiretick_clock clock;
    uint32_t process;
    uint32_t frames; /* with process data; no wait is noted before the first */
    uint32_t timers_in_use;
    uint8_t files[HOOKS_FILES];
    hooks_timer timers[HOOKS_TIMERS];
} hooks_process;

typedef struct {
    int64_t interrupted_ns;      /* when a wait began that a signal cut short, or 0 */
    int64_t polled_ns, ready_ns; /* the last poll that a file ended, or 0 */
    int64_t refused_ns;          /* the first of a row of reads that found a timer not yet due */
    int64_t collected_ns;        /* the last ecrt_master_receive */
} hooks_thread;

extern hooks_process hooks;
extern _Thread_local hooks_thread hooks_own __attribute__((tls_model("initial-exec")));

/* Maps the ring, if wiretick has named one. It is for start-up, and keeps errno. */
bool hooks_attach(void);

/* Every stamp is next to a system call, which no instruction passes. So on x86 it can do without
 * the fence of wiretick_clock_ns, which is a third of that one's cost. */
static inline int64_t hooks_now_ns(void) {
#if defined(__x86_64__)
    if (hooks.clock.counter_hz) {
        __extension__ __int128 ticks = (int64_t)(__builtin_ia32_rdtsc() - hooks.clock.origin_ticks);
        return hooks.clock.origin_ns + (int64_t)(ticks * hooks.clock.ns_per_tick_q32 >> 32);
    }
#endif
    return wiretick_clock_ns(&hooks.clock);
}

static inline bool hooks_cycling(void) {
    return __atomic_load_n(&hooks.frames, __ATOMIC_ACQUIRE) != 0;
}

static inline unsigned hooks_file(int file) {
    return (unsigned)file < HOOKS_FILES ? __atomic_load_n(&hooks.files[file], __ATOMIC_ACQUIRE) : 0;
}

static inline void hooks_set_file(int file, unsigned what) {
    if ((unsigned)file < HOOKS_FILES) {
        __atomic_store_n(&hooks.files[file], (uint8_t)what, __ATOMIC_RELEASE);
    }
}

/* Takes the next event of the ring. The caller fills it, and gives `*turn` to hooks_publish. */
static inline hooks_event *hooks_claim(hooks_kind kind, unsigned flags, uint32_t *turn) {
    *turn = __atomic_fetch_add(&hooks.ring->turns, 1, __ATOMIC_ACQ_REL);
    hooks_event *event = &hooks.ring->events[*turn % HOOKS_RING_EVENTS];
    event->kind = (uint8_t)kind;
    event->flags = (uint8_t)flags;
    event->process = hooks.process;
    event->thread = (uint32_t)((uintptr_t)&hooks_own >> 12); /* these are pages apart */
    return event;
}

static inline void hooks_publish(hooks_event *event, uint32_t turn) {
    __atomic_store_n(&event->turn, turn + 1, __ATOMIC_RELEASE);
    /* The next events' memory was last used a whole round ago, and by another CPU. */
    __builtin_prefetch(&hooks.ring->events[(turn + 3) % HOOKS_RING_EVENTS], 1);
}

/* Notes a frame that is about to be sent, and takes its stamp last. */
static inline void hooks_note_send(uint64_t task, unsigned socket, unsigned index, unsigned flags) {
    uint32_t turn, serial = __atomic_load_n(&hooks.frames, __ATOMIC_RELAXED) + 1;
    hooks_event *event = hooks_claim(HOOKS_SEND, flags, &turn);
    __atomic_store_n(&hooks.frames, serial ? serial : 1, __ATOMIC_RELEASE);
    hooks_own.interrupted_ns = 0;
    event->socket = (uint16_t)socket;
    event->frame.task = task;
    event->frame.serial = serial;
    event->frame.index = (uint8_t)index;
    event->time_ns = hooks_now_ns();
    hooks_publish(event, turn);
}

/* read() on a timerfd. `next` does the reading, and `limit` is for its fortified form. */
typedef ssize_t hooks_reader(int file, void *bytes, size_t size, size_t limit);
ssize_t hooks_read_timer(hooks_reader *next, int file, void *bytes, size_t size, size_t limit);

#endif
