/* Finds the functions behind the hooks, and joins a process to the recorder's ring. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "library/hooks.h"

enum { SMALLEST_PAGE = 4096 };

hooks_process hooks;
_Thread_local hooks_thread hooks_own;

void *hooks_find_next(const char *name) {
    const int error = errno;
    void *found = NULL;
#if defined(__x86_64__) || defined(__i386__)
    /* Before glibc 2.36, dlsym gives the oldest version, which takes another pthread_cond_t. */
    if (strcmp(name, "pthread_cond_timedwait") == 0 && !__GLIBC_PREREQ(2, 36)) {
        found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    }
#endif
    found = found ? found : dlsym(RTLD_NEXT, name);
    errno = error;
    return found;
}

/* Writes to each page without changing it, so that none is first touched in the loop. */
static void touch(void *memory, size_t size) {
    uint8_t *bytes = memory;
    static volatile uint8_t nothing; /* or the compiler would only read */
    for (size_t at = 0; at < size; at += SMALLEST_PAGE) {
        __atomic_fetch_or(&bytes[at], nothing, __ATOMIC_RELAXED);
    }
    __atomic_fetch_or(&bytes[size - 1], nothing, __ATOMIC_RELAXED);
}

/* A child of fork has another number, and none of the pages. */
static void settle(void) {
    hooks.process = (uint32_t)getpid();
    touch(&hooks, sizeof hooks);
    touch(hooks.ring, sizeof *hooks.ring);
    (void)wiretick_system_ns(CLOCK_MONOTONIC);
}

/* In a time namespace of its own, a process has deadlines that the recorder would misread. */
static bool shares_clocks(const wiretick_clock *clock) {
    return llabs(wiretick_clock_ns(clock) - wiretick_system_ns(clock->system)) < 1000000000;
}

static void map_ring(void) {
    const char *path = secure_getenv(HOOKS_RING_VARIABLE);
    const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) {
        return;
    }
    struct stat status;
    hooks_ring *ring = MAP_FAILED;
    if (fstat(file, &status) == 0 && status.st_size == sizeof *ring) {
        ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    }
    close(file);
    if (ring != MAP_FAILED && (ring->magic != HOOKS_RING_MAGIC || !shares_clocks(&ring->clock))) {
        munmap(ring, sizeof *ring);
    } else if (ring != MAP_FAILED) {
        hooks.clock = ring->clock;
        hooks.ring = ring;
        settle();
        pthread_atfork(NULL, NULL, settle);
    }
}

bool hooks_attach(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const int error = errno;
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    pthread_once(&once, map_ring);
    pthread_setcancelstate(cancellable, NULL);
    errno = error;
    return hooks.ring != NULL;
}
