/* wiretick-hooks: makes the ring for libwiretick_hooks.so, and writes a host log from it until its
 * standard input closes. No thread of wiretick's is then in the master, and what the master has
 * stamped outlives it. See docs/reference/hooks.md.
 *
 *     wiretick-hooks LOG FRAMES INTERFACE PERIOD_NS        FRAMES and INTERFACE may be empty
 *
 * It prints `folder PATH`, `preload PATH`, and then its account as lines of JSON.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

#include "recorder/clocks.h"
#include "recorder/outputs.h"

#define LIBRARY "libwiretick_hooks.so"

enum { DRAIN_MS = 25, DRAINS_PER_ACCOUNT = 4, BATCH_EVENTS = 1024 };
/* A writer that has not finished its event within half a second was killed, or is stopped. */
enum { PATIENT_DRAINS = 500 / DRAIN_MS };

static char folder[] = "/dev/shm/wiretick.XXXXXX";
static cycles log_cycles;
static outputs files;
static clocks_line clocks[CLOCK_TAI + 1];
static volatile sig_atomic_t ending;

static const char *in_folder(const char *name) {
    static char path[sizeof folder + sizeof LIBRARY];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void remove_folder(void) {
    unlink(in_folder("ring"));
    unlink(in_folder("session"));
    unlink(in_folder(LIBRARY));
    rmdir(folder);
}

/* A library that does not load would keep the master from starting, so it is tried here. */
static const char *find_library(void) {
    static char path[PATH_MAX];
    const ssize_t size = readlink("/proc/self/exe", path, sizeof path - sizeof LIBRARY);
    char *slash = size > 0 ? strrchr(path, '/') : NULL;
    if (!slash) {
        err(1, "/proc/self/exe");
    }
    memcpy(slash + 1, LIBRARY, sizeof LIBRARY);
    if (!dlopen(path, RTLD_NOW)) {
        errx(1, "%s", dlerror());
    }
    /* In LD_PRELOAD these have a meaning, and cannot be quoted. */
    if (!strpbrk(path, " :$\n")) {
        return path;
    }
    if (symlink(path, in_folder(LIBRARY)) != 0) {
        err(1, "%s", folder);
    }
    return in_folder(LIBRARY);
}

/* Its memory is set aside now, so that a full /dev/shm cannot be a SIGBUS in the master. */
static hooks_ring *make_ring(const char *interface) {
    const int file = open(in_folder("ring"), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    errno = file < 0 ? errno : posix_fallocate(file, 0, sizeof(hooks_ring));
    if (errno) {
        err(1, "%s", folder);
    }
    hooks_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (ring == MAP_FAILED) {
        err(1, "%s", folder);
    }
    close(file);
    snprintf(ring->interface, sizeof ring->interface, "%s", interface);
    wiretick_clock_calibrate(&ring->clock);
    ring->magic = HOOKS_RING_MAGIC;
    return ring;
}

static void read_clocks(const wiretick_clock *clock) {
    const clockid_t each[] = {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++) {
        clocks_extend(&clocks[each[i]], clocks_read(clock, each[i]));
    }
}

/* It copies a batch before it looks at the writers' count, so as to seldom share their cache line.
 */
static void drain(const hooks_ring *ring, const wiretick_clock *clock, bool last) {
    static uint32_t next;
    static unsigned waited;
    static hooks_event batch[BATCH_EVENTS];
    const uint32_t end = __atomic_load_n(&ring->turns, __ATOMIC_ACQUIRE);
    read_clocks(clock);
    while ((int32_t)(end - next) > 0) {
        uint32_t count = 0;
        for (; count < BATCH_EVENTS && next + count != end; count++) {
            const hooks_event *slot = &ring->events[(next + count) % HOOKS_RING_EVENTS];
            if (__atomic_load_n(&slot->turn, __ATOMIC_ACQUIRE) != next + count + 1) {
                break;
            }
            batch[count] = *slot;
        }
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        const uint32_t turns = __atomic_load_n(&ring->turns, __ATOMIC_RELAXED);
        if (turns - next > HOOKS_RING_EVENTS) { /* overwritten; leave the writers some room */
            cycles_break(&log_cycles);
            next = turns - HOOKS_RING_EVENTS * 3 / 4;
        } else if (count) {
            for (uint32_t i = 0; i < count; i++) {
                if (batch[i].kind == HOOKS_ABSOLUTE_WAIT && batch[i].clock <= CLOCK_TAI) {
                    clocks_date(&clocks[batch[i].clock], &batch[i]);
                }
                cycles_add(&log_cycles, &batch[i]);
            }
            next += count;
        } else if (!last && waited++ < PATIENT_DRAINS) {
            return;
        } else {
            cycles_break(&log_cycles);
            next++;
        }
        waited = 0;
    }
}

static void print_account(const wiretick_clock *clock, bool last) {
    struct pollfd output = {STDOUT_FILENO, POLLOUT, 0};
    if (!last && poll(&output, 1, 0) != 1) {
        return;
    }
    const cycles_account *account = &log_cycles.account;
    const int64_t now_ns = wiretick_clock_ns(clock);
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"frames", account->frames},
        {"cycles", account->cycles},
        {"since_first_ns", account->cycles ? (uint64_t)(now_ns - account->first_ns) : 0},
        {"silence_ns", account->frames ? (uint64_t)(now_ns - account->last_ns) : 0},
        {"undated", account->undated},
        {"sleepless", account->sleepless},
        {"gridless", account->gridless},
        {"spun", account->spun},
        {"igh", account->igh},
        {"slave_times", account->slave_times},
        {"unwritten", files.unwritten},
        {"error", (uint64_t)files.error},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        printf("%c\"%s\": %" PRIu64, i ? ',' : '{', figures[i].name, figures[i].value);
    }
    puts("}");
    fflush(stdout);
}

static void end(int number) {
    ending = number;
}

int main(int argc, char **argv) {
    if (argc != 5) {
        errx(2, "usage: wiretick-hooks LOG FRAMES INTERFACE PERIOD_NS");
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGINT, end);
    signal(SIGTERM, end);
    signal(SIGHUP, end);
    if (!mkdtemp(folder)) {
        err(1, "/dev/shm");
    }
    atexit(remove_folder);
    const hooks_ring *ring = make_ring(argv[3]);
    const wiretick_clock clock = ring->clock;
    const char *library = find_library();
    read_clocks(&clock);
    printf("\nfolder %s\npreload %s\n", folder, library);
    fflush(stdout);

    files.log_path = argv[1];
    files.frames_path = argv[2][0] ? argv[2] : NULL;
    files.clock = &clock;
    files.account = &log_cycles.account;
    cycles_start(&log_cycles, strtoll(argv[4], NULL, 10), outputs_add, &files);
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    for (unsigned drains = 1; !ending && poll(&input, 1, DRAIN_MS) <= 0; drains++) {
        drain(ring, &clock, false);
        if (drains % DRAINS_PER_ACCOUNT == 0) {
            print_account(&clock, false);
        }
    }
    drain(ring, &clock, true);
    cycles_break(&log_cycles);
    outputs_close(&files);
    print_account(&clock, true);
    files.clock = NULL;
    return 0;
}
