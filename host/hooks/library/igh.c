/* IgH's libethercat, whose kernel module sends the frames. Each domain that is queued stands for a
 * frame. Only what the master itself asks the library is known, since asking is a system call.
 *
 * The library's objects are only passed on, so its header is not needed. Functions that return
 * nothing in version 1.5 return an int in 1.6; passing on an int serves both.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "library/hooks.h"

typedef struct {
    unsigned working_counter;
    enum { NONE_EXCHANGED, SOME_EXCHANGED, ALL_EXCHANGED } exchanged;
} domain_state; /* the start of ec_domain_state_t */

enum { CREATE_DOMAIN, QUEUE, STATE, SEND, RECEIVE, CLOCK_TIME, SYNC_SLAVES, STEER, STEER_TO, ALL };

static const char *const names[ALL] = {
    [CREATE_DOMAIN] = "ecrt_master_create_domain",
    [QUEUE] = "ecrt_domain_queue",
    [STATE] = "ecrt_domain_state",
    [SEND] = "ecrt_master_send",
    [RECEIVE] = "ecrt_master_receive",
    [CLOCK_TIME] = "ecrt_master_reference_clock_time",
    [SYNC_SLAVES] = "ecrt_master_sync_slave_clocks",
    [STEER] = "ecrt_master_sync_reference_clock",
    [STEER_TO] = "ecrt_master_sync_reference_clock_to",
};
static void *functions[ALL];

/* The latest domains. What is queued for a master's next frame is noted in each of its own. */
enum { DOMAINS = 32, QUEUED = 0x100 };
static struct {
    const void *master, *domain;
    unsigned next_frame;
} domains[DOMAINS];
static unsigned created;

typedef struct {
    unsigned skip;
    char path[PATH_MAX];
} search;

static int copy_path(struct dl_phdr_info *object, size_t size, void *context) {
    search *wanted = context;
    (void)size;
    if (wanted->skip-- > 0) {
        return 0;
    }
    snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
    return 1;
}

/* A plugin that was opened with RTLD_LOCAL, as ros2_control's are, calls the hooks, but keeps its
 * library out of RTLD_NEXT's sight. The library is held from here on, so that it is not unloaded.
 */
static void *find_in_plugins(const char *name) {
    Dl_info own, other;
    dladdr(names, &own);
    for (unsigned place = 0;; place++) {
        search wanted = {.skip = place};
        if (!dl_iterate_phdr(copy_path, &wanted)) {
            return NULL;
        }
        void *object = wanted.path[0] ? dlopen(wanted.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (object) {
            void *found = dlsym(object, name);
            const bool real = found && dladdr(found, &other) && other.dli_fbase != own.dli_fbase &&
                              dlopen(other.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
            dlclose(object);
            if (real) {
                return found;
            }
        }
    }
}

static int absent(void) {
    return -ENOSYS;
}

static void *look_up(unsigned which) {
    const int error = errno;
    void *found = hooks_find_next(names[which]);
    found = found ? found : find_in_plugins(names[which]);
    dlerror();
    errno = error;
    __atomic_store_n(&functions[which], found, __ATOMIC_RELAXED);
    return found ? found : (void *)absent;
}

static inline void *function(unsigned which) {
    void *found = __atomic_load_n(&functions[which], __ATOMIC_RELAXED);
    return found ? found : look_up(which);
}

static inline int call(unsigned which, const void *object) {
    return ((int (*)(const void *))function(which))(object);
}

static inline unsigned known_domains(void) {
    const unsigned count = __atomic_load_n(&created, __ATOMIC_ACQUIRE);
    return count < DOMAINS ? count : DOMAINS;
}

static inline uint16_t short_name(const void *master) {
    return (uint16_t)((uintptr_t)master >> 4);
}

/* `object` is a domain, or a master for all of its domains. */
static void queued(const void *object, unsigned flag) {
    for (unsigned i = 0; i < known_domains(); i++) {
        if (domains[i].master == object || domains[i].domain == object) {
            __atomic_fetch_or(&domains[i].next_frame, flag, __ATOMIC_RELAXED);
        }
    }
}

/* Every master calls this before its loop, so all is looked up here. */
EXPORT void *ecrt_master_create_domain(void *master) {
    for (unsigned which = 0; which < ALL; which++) {
        function(which);
    }
    void *(*create)(void *) = (void *(*)(void *))functions[CREATE_DOMAIN];
    void *domain = create ? create(master) : NULL;
    if (domain && hooks_attach()) {
        for (unsigned i = 0; i < known_domains(); i++) {
            if (domains[i].domain == domain) { /* a released one had this address */
                domains[i].master = domains[i].domain = NULL;
            }
        }
        const unsigned place = __atomic_fetch_add(&created, 1, __ATOMIC_ACQ_REL) % DOMAINS;
        domains[place].master = master;
        domains[place].domain = domain;
        domains[place].next_frame = 0;
    }
    return domain;
}

EXPORT int ecrt_domain_queue(void *domain) {
    queued(domain, QUEUED);
    return call(QUEUE, domain);
}

EXPORT int ecrt_master_sync_slave_clocks(void *master) {
    queued(master, HOOKS_READS_CLOCK);
    return call(SYNC_SLAVES, master);
}

EXPORT int ecrt_master_sync_reference_clock(void *master) {
    queued(master, HOOKS_STEERS_CLOCK);
    return call(STEER, master);
}

EXPORT int ecrt_master_sync_reference_clock_to(void *master, uint64_t time_ns) {
    queued(master, HOOKS_STEERS_CLOCK);
    return ((int (*)(void *, uint64_t))function(STEER_TO))(master, time_ns);
}

EXPORT int ecrt_master_send(void *master) {
    for (unsigned i = 0; i < known_domains(); i++) {
        if (domains[i].master == master) {
            const unsigned flags = __atomic_exchange_n(&domains[i].next_frame, 0, __ATOMIC_RELAXED);
            if (flags & QUEUED) {
                hooks_note_send((uintptr_t)domains[i].domain, short_name(master), 0,
                                (flags - QUEUED) | HOOKS_IGH);
            } else if (flags & HOOKS_STEERS_CLOCK) { /* its next frame says so */
                __atomic_fetch_or(&domains[i].next_frame, HOOKS_STEERS_CLOCK, __ATOMIC_RELAXED);
            }
        }
    }
    return call(SEND, master);
}

EXPORT int ecrt_master_receive(void *master) {
    const int result = call(RECEIVE, master);
    if (hooks_cycling()) {
        hooks_own.collected_ns = hooks_now_ns();
    }
    return result;
}

EXPORT int ecrt_domain_state(const void *domain, domain_state *state) {
    const int result = ((int (*)(const void *, domain_state *))function(STATE))(domain, state);
    if (hooks_own.collected_ns && state) {
        const unsigned flags = state->exchanged == NONE_EXCHANGED  ? HOOKS_LOST
                               : state->exchanged == ALL_EXCHANGED ? 0
                                                                   : HOOKS_INCOMPLETE;
        uint32_t turn;
        hooks_event *event = hooks_claim(HOOKS_RECEIVE, flags | HOOKS_ANY_SOCKET, &turn);
        event->time_ns = hooks_own.collected_ns;
        event->frame.task = (uintptr_t)domain;
        event->frame.index = 0;
        event->frame.working_counter = (uint16_t)state->working_counter;
        hooks_publish(event, turn);
    }
    return result;
}

EXPORT int ecrt_master_reference_clock_time(const void *master, uint32_t *time_ns) {
    const int result = ((int (*)(const void *, uint32_t *))function(CLOCK_TIME))(master, time_ns);
    if (result == 0 && hooks_own.collected_ns && time_ns) {
        uint32_t turn;
        hooks_event *event = hooks_claim(HOOKS_SLAVE_TIME, 0, &turn);
        event->time_ns = hooks_own.collected_ns;
        event->socket = short_name(master);
        event->frame.slave_ns = *time_ns;
        hooks_publish(event, turn);
    }
    return result;
}
