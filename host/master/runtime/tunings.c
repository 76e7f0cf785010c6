#include "runtime/tunings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *const tuning_names[TUNING_COUNT] = {"P", "M", "C", "S", "sched_deadline", "busy_poll"};

/* sched_setattr(2); glibc declares it only from 2.41. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
} scheduling_attributes;

static cpu_set_t allowed; /* as the process was started */
static size_t chosen_cpu;
static bool chosen_is_isolated, chosen_is_shared;
static pid_t tuned_thread;
static int tuned_priority;

void tuning_record(tuning *outcome, bool granted, const char *format, ...) {
    outcome->asked = true;
    outcome->granted = granted;
    va_list values;
    va_start(values, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misfires on a run's second file
    vsnprintf(outcome->detail, sizeof outcome->detail, format, values);
    va_end(values);
}

/* The CPUs of isolcpus, which the kernel lists as "2-3,6". */
static cpu_set_t isolated_cpus(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    const char *root = secure_getenv("WIRETICK_SYSTEM_ROOT");
    char path[PATH_MAX], list[4096] = "";
    snprintf(path, sizeof path, "%s/sys/devices/system/cpu/isolated", root ? root : "");
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return cpus;
    }
    char *next = read(file, list, sizeof list - 1) > 0 ? list : NULL;
    close(file);
    while (next && *next >= '0' && *next <= '9') {
        size_t first = strtoul(next, &next, 10);
        size_t last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++) {
            CPU_SET(cpu, &cpus);
        }
        next += *next == ',';
    }
    return cpus;
}

/* Widens the calling thread's affinity to all of its cpuset, and returns that. */
static cpu_set_t widen(void) {
    cpu_set_t cpus;
    memset(&cpus, UCHAR_MAX, sizeof cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
}

static cpu_set_t both(cpu_set_t cpus, cpu_set_t others) {
    CPU_AND(&cpus, &cpus, &others);
    return cpus;
}

static cpu_set_t without(cpu_set_t cpus, cpu_set_t others) {
    cpu_set_t common = both(cpus, others);
    CPU_XOR(&cpus, &cpus, &common);
    return cpus;
}

static cpu_set_t only(size_t cpu) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    return cpus;
}

/* The first, unless it is empty. */
static cpu_set_t either(cpu_set_t cpus, cpu_set_t others) {
    return CPU_COUNT(&cpus) > 0 ? cpus : others;
}

static size_t last_of(cpu_set_t cpus) {
    size_t cpu = CPU_SETSIZE - 1;
    while (cpu > 0 && !CPU_ISSET(cpu, &cpus)) {
        cpu--;
    }
    return cpu;
}

/* Moves the calling thread through a file that the shield names, if there is a shield. A failure
 * shows afterwards, in the CPUs that the thread can have. */
static bool cross_shield(const char *variable) {
    const char *path = secure_getenv(variable);
    int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0) {
        return false;
    }
    bool moved = write(file, "0\n", 2) == 2;
    close(file);
    return moved;
}

/* The two rules are those of wiretick/system/cpus.py, which gives their reasons. */
void tunings_reserve_cpu(const tuning_request *request) {
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (!strchr(request->letters, 'C')) {
        return;
    }
    cpu_set_t isolated = isolated_cpus(), permitted = widen();
    cpu_set_t choice = either(both(isolated, allowed), either(both(isolated, permitted), allowed));
    chosen_cpu = request->cpu < 0 ? last_of(choice) : (size_t)request->cpu;
    chosen_is_isolated = CPU_ISSET(chosen_cpu, &isolated);

    if (cross_shield("WIRETICK_SHIELD_OUTSIDE")) {
        permitted = widen();
    }
    cpu_set_t near = without(allowed, only(chosen_cpu)), far = without(permitted, only(chosen_cpu));
    cpu_set_t others = either(without(near, isolated), either(without(far, isolated), near));
    chosen_is_shared = CPU_COUNT(&others) == 0;
    sched_setaffinity(0, sizeof others, chosen_is_shared ? &allowed : &others);
}

static void pin(tuning *outcome) {
    cpu_set_t own = only(chosen_cpu);
    cross_shield("WIRETICK_SHIELD_INSIDE");
    if (sched_setaffinity(0, sizeof own, &own) != 0) {
        tuning_record(outcome, false, "CPU %zu is absent, offline or outside this process's cpuset",
                      chosen_cpu);
    } else if (chosen_is_shared) {
        tuning_record(outcome, false,
                      "CPU %zu is not its own: the other threads have no other CPU to go to",
                      chosen_cpu);
    } else {
        tuning_record(outcome, true, "CPU %zu%s", chosen_cpu,
                      chosen_is_isolated ? ", which is isolated" : "");
    }
}

static void lock_memory(tuning *outcome) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE) == 0) {
        tuning_record(outcome, true, "all memory is locked");
        return;
    }
    int error = errno;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    tuning_record(outcome, false, "mlockall: %s; raise the memlock limit of %llu KiB",
                  strerror(error), (unsigned long long)limit.rlim_cur / 1024);
}

static void reserve_bandwidth(const tuning_request *request, tuning outcome[TUNING_COUNT]) {
    scheduling_attributes attributes = {
        .size = sizeof attributes,
        .policy = SCHED_DEADLINE,
        .runtime_ns = (uint64_t)request->runtime_ns,
        .deadline_ns = (uint64_t)request->period_ns,
        .period_ns = (uint64_t)request->period_ns,
    };
    long result = syscall(SYS_sched_setattr, 0, &attributes, 0);
    int error = errno;
    if (result != 0 && error == EPERM && outcome[TUNING_C].granted) {
        /* The kernel admits no thread that is pinned to a part of its scheduling domain. */
        sched_setaffinity(0, sizeof allowed, &allowed);
        result = syscall(SYS_sched_setattr, 0, &attributes, 0);
        error = errno;
        if (result == 0) {
            tuning_record(&outcome[TUNING_C], false,
                          "SCHED_DEADLINE is pinned only by an exclusive cpuset");
        } else {
            pin(&outcome[TUNING_C]);
        }
    }
    if (result == 0) {
        tuning_record(&outcome[TUNING_DEADLINE], true, "%lld ns in every %lld ns",
                      (long long)request->runtime_ns, (long long)request->period_ns);
    } else {
        tuning_record(&outcome[TUNING_DEADLINE], false,
                      "sched_setattr: %s; it needs CAP_SYS_NICE, free bandwidth and a period of "
                      "100 us or more",
                      strerror(error));
    }
}

static void raise_priority(const tuning_request *request, tuning *outcome) {
    struct sched_param parameters = {.sched_priority = (int)request->priority};
    int error = pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameters);
    if (error) {
        tuning_record(outcome, false, "SCHED_FIFO %d: %s; it needs CAP_SYS_NICE or an rtprio limit",
                      parameters.sched_priority, strerror(error));
    } else {
        tuning_record(outcome, true, "SCHED_FIFO %d", parameters.sched_priority);
    }
}

void tunings_apply(const tuning_request *request, tuning outcome[TUNING_COUNT]) {
    tuned_thread = (pid_t)syscall(SYS_gettid);
    tuned_priority = (int)request->priority;
    if (strchr(request->letters, 'C')) {
        pin(&outcome[TUNING_C]);
    }
    if (!outcome[TUNING_C].granted) {
        sched_setaffinity(0, sizeof allowed, &allowed);
    }
    if (strchr(request->letters, 'M')) {
        lock_memory(&outcome[TUNING_M]);
    }
    if (request->sched_deadline) {
        reserve_bandwidth(request, outcome);
    }
    if (strchr(request->letters, 'P') && outcome[TUNING_DEADLINE].granted) {
        tuning_record(&outcome[TUNING_P], false, "SCHED_DEADLINE is in its place");
    } else if (strchr(request->letters, 'P')) {
        raise_priority(request, &outcome[TUNING_P]);
    } else if (!outcome[TUNING_DEADLINE].granted) {
        /* A priority inherited from `chrt` would pass for an untuned run. */
        pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
    }
}

static void lose_if(tuning *outcome, bool changed, const char *how) {
    if (outcome->granted && changed) {
        char was[sizeof outcome->detail];
        memcpy(was, outcome->detail, sizeof was);
        tuning_record(outcome, false, "%s; it had %s", how, was);
        outcome->lost = true;
    }
}

void tunings_watch(tuning outcome[TUNING_COUNT]) {
    cpu_set_t own = only(chosen_cpu), its, mine;
    struct sched_param parameters;
    int policy = sched_getscheduler(tuned_thread);
    if (policy < 0 || sched_getparam(tuned_thread, &parameters) != 0 ||
        sched_getaffinity(tuned_thread, sizeof its, &its) != 0 ||
        sched_getaffinity(0, sizeof mine, &mine) != 0) {
        return; /* it has just ended */
    }
    policy &= ~SCHED_RESET_ON_FORK;
    lose_if(&outcome[TUNING_P], policy != SCHED_FIFO || parameters.sched_priority != tuned_priority,
            "the thread's priority was changed");
    lose_if(&outcome[TUNING_DEADLINE], policy != SCHED_DEADLINE, "the thread's policy was changed");
    lose_if(&outcome[TUNING_C], !CPU_EQUAL(&its, &own), "the thread's affinity was changed");
    lose_if(&outcome[TUNING_C], CPU_ISSET(chosen_cpu, &mine), "the other threads got its CPU");
}
