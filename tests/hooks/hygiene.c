/* hygiene INTERFACE CYCLES: cycles at once and without a slave, between two calls of getppid, and
 * prints what else happened meanwhile. It then checks errno and cancellation. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "bus.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static long allocations, locks;
static int bus, cleaned_up;

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    allocations++;
    return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    allocations++;
    return __libc_realloc(ptr, size);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    locks++;
    return pthread_mutex_timedlock(mutex, &(struct timespec){INT32_MAX, 0});
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

/* Returns how many calls left another errno than they should. */
static long cycle(long cycles) {
    long wrong = 0;
    for (long i = 0; i < cycles; i++) {
        errno = EDOM;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){0, i}, NULL);
        wrong += send(bus, frame, sizeof frame, 0) != sizeof frame || errno != EDOM;
        wrong += recv(bus, frame, sizeof frame, MSG_DONTWAIT) < 0 && errno != EAGAIN;
    }
    return wrong;
}

static void clean_up(void *unused) {
    (void)unused;
    cleaned_up++;
}

static void *sleep_for_ever(void *how) {
    pthread_cleanup_push(clean_up, NULL);
    if (how) {
        poll(NULL, 0, 1000000);
    } else {
        nanosleep(&(struct timespec){1000, 0}, NULL);
    }
    pthread_cleanup_pop(0);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        errx(2, "usage: hygiene INTERFACE CYCLES");
    }
    const long cycles = strtol(argv[2], NULL, 10);
    bus = open_bus(argv[1]);
    cycle(1); /* its own code and stack */
    getppid();
    const long faults_before = page_faults();
    allocations = locks = 0;
    long wrong = cycle(cycles);
    const long allocated = allocations, locked = locks, faults = page_faults() - faults_before;
    getppid();

    void *volatile nowhere = NULL;
    wrong += nanosleep(nowhere, NULL) != -1 || errno != EFAULT;  /* NOLINT */
    wrong += send(bus, nowhere, 60, 0) != -1 || errno != EFAULT; /* NOLINT */
    wrong += nanosleep(&(struct timespec){0, -1}, NULL) != -1 || errno != EINVAL;
    for (int how = 0; how < 2; how++) {
        pthread_t thread;
        pthread_create(&thread, NULL, sleep_for_ever, how ? &bus : NULL);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    printf("{\"allocations\": %ld, \"locks\": %ld, \"page_faults\": %ld, \"wrong_errno\": %ld, "
           "\"cancelled\": %d}\n",
           allocated, locked, faults, wrong, cleaned_up);
    return 0;
}
