#include "recorder/block.h"

enum { MOST_THREADS = 16, MOST_REPEATS = 8 };
/* So many regular cycles in a row are the loop. A start-up that polls for OP is seldom so even. */
enum { REGULAR_CYCLES = 4 };

static int ascending(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static int64_t median(int64_t *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return count ? values[count / 2] : 0;
}

static inline int64_t send_ns(const block_cycle *cycle) {
    return cycle->frame->send.time_ns;
}

bool block_has_deadline(const hooks_event *sleep) {
    if (!sleep || sleep->kind == HOOKS_COARSE_WAIT) {
        return false;
    }
    /* No sleep ends early, unless its clock was stepped. A slew is at most 0.1 % of it. */
    const int64_t slew_ns = (sleep->time_ns - sleep->wait.began_ns) / 1000 + 1000;
    return sleep->time_ns >= sleep->wait.deadline_ns - slew_ns;
}

bool block_collected_later(const block_cycle *cycle) {
    const block_cycle *next = cycle + 1;
    return cycle->frame->receive_ns > (next->sleep ? next->sleep->wait.began_ns : send_ns(next));
}

int64_t block_periods(const block_loop *loop, int64_t apart_ns) {
    if (!loop->period_ns || apart_ns <= 0) {
        return 0;
    }
    /* A loop that follows the distributed clock moves each deadline by a few per cent at most. */
    const int64_t periods = (apart_ns + loop->period_ns / 2) / loop->period_ns;
    return llabs(apart_ns - periods * loop->period_ns) <= loop->period_ns / 8 ? periods : 0;
}

/* ---- Which wait was the cycle's sleep ---- */

typedef struct {
    size_t slept; /* cycles with a sleep */
    size_t awake; /* those of them that were sent before the thread's next wait */
} pacing;

/* Gives each cycle the sleep of one thread. Of several waits since the cycle before, such as those
 * of a mailbox transfer, it is the one of the highest kind that is far longer than all others of
 * that kind. A loop that sleeps in many short steps therefore has none. */
static pacing assign_sleeps(block *self, uint32_t thread) {
    const uint32_t process = self->cycles[0].frame->send.process;
    const hooks_event *wait = self->waits, *end = wait + self->wait_count;
    pacing found = {0, 0};
    for (size_t i = 0; i < self->cycle_count; i++) {
        block_cycle *cycle = &self->cycles[i];
        const int64_t from_ns = i ? send_ns(cycle - 1) : self->from_ns;
        const hooks_event *best = NULL;
        int64_t best_ns = 0, all_ns = 0;
        for (; wait < end; wait++) {
            if (wait->thread != thread || wait->process != process) {
                continue;
            }
            if (wait->time_ns > send_ns(cycle)) {
                break;
            }
            if (from_ns == WIRETICK_ABSENT || wait->time_ns <= from_ns ||
                (best && wait->kind < best->kind)) {
                continue;
            }
            const int64_t asked_ns = wait->wait.deadline_ns - wait->wait.began_ns;
            const int64_t length_ns = asked_ns > 0 ? asked_ns : 1;
            const bool outranks = !best || wait->kind > best->kind;
            all_ns = (outranks ? 0 : all_ns) + length_ns;
            if (outranks || length_ns > best_ns) {
                best = wait;
                best_ns = length_ns;
            }
        }
        cycle->sleep = best && best_ns >= 2 * (all_ns - best_ns) ? best : NULL;
        found.slept += cycle->sleep != NULL;
        found.awake += cycle->sleep && wait < end && wait->wait.began_ns > send_ns(cycle);
    }
    return found;
}

/* Mostly the thread that sends is the one that sleeps. EtherCrab's is not: there, one thread wakes,
 * hands the frame to another, and stays awake until it is back. A bystander that happens to wake as
 * often does not wait for the frame. Returns 0 if no thread paces the loop. */
static uint32_t find_sleeper(block *self, uint32_t sender) {
    const size_t count = self->cycle_count;
    if (assign_sleeps(self, sender).slept * (MOST_REPEATS + 1) >= count) {
        return sender;
    }
    uint32_t tried[MOST_THREADS] = {sender};
    size_t tries = 1;
    for (size_t i = self->wait_count; i-- > 0 && tries < MOST_THREADS;) {
        const uint32_t thread = self->waits[i].thread;
        size_t known = 0;
        while (known < tries && tried[known] != thread) {
            known++;
        }
        if (known == tries) {
            tried[tries++] = thread;
            const pacing found = assign_sleeps(self, thread);
            if (2 * found.slept >= count && 10 * found.awake >= 9 * (found.slept - 1)) {
                return thread;
            }
        }
    }
    return 0;
}

/* A loop that sends the same datagram several times in quick succession after each sleep has one
 * cycle for them all. One that skips a sleep because it is late does so only now and then. */
static void fold_repeats(block *self) {
    size_t sizes[MOST_REPEATS + 1] = {0}, rounds = 0, size = 1, first = SIZE_MAX;
    for (size_t i = 0; i < self->cycle_count; i++) {
        if (self->cycles[i].sleep) {
            if (first != SIZE_MAX) {
                const int64_t start_ns = send_ns(&self->cycles[first]);
                const bool quick = 3 * (send_ns(&self->cycles[i - 1]) - start_ns) <
                                   send_ns(&self->cycles[i]) - start_ns;
                sizes[quick && i - first <= MOST_REPEATS ? i - first : 0]++;
                rounds++;
            }
            first = i;
        }
    }
    for (size_t each = 2; each <= MOST_REPEATS; each++) {
        size = 4 * sizes[each] > 3 * rounds ? each : size;
    }
    size_t kept = 0, place = 0;
    for (size_t i = 0; i < self->cycle_count; i++, place++) {
        place = self->cycles[i].sleep ? 0 : place;
        if (place % size == 0) {
            self->cycles[kept++] = self->cycles[i];
        }
    }
    self->cycle_count = kept;
}

static hooks_kind usual_sleep(const block *self, size_t from) {
    size_t counts[HOOKS_ABSOLUTE_WAIT + 1] = {0};
    for (size_t i = from; i < self->cycle_count; i++) {
        const hooks_event *sleep = self->cycles[i].sleep;
        if (sleep && 2 * ++counts[sleep->kind] >= self->cycle_count - from) {
            return (hooks_kind)sleep->kind;
        }
    }
    return self->loop.sleeps;
}

/* ---- How the loop works ---- */

typedef enum { INTERVAL, ROUND_TRIP, DEADLINE_STEP, SLEEP_LENGTH, WAKE_UP, LATENESS } quantity;

/* `cycle` has a next. */
static int64_t measure(const block_cycle *cycle, quantity what) {
    const hooks_event *sleep = cycle->sleep, *next = cycle[1].sleep;
    if (what == INTERVAL) {
        return send_ns(cycle + 1) - send_ns(cycle);
    }
    if (what == ROUND_TRIP) {
        const int64_t receive_ns = cycle->frame->receive_ns;
        return receive_ns == WIRETICK_ABSENT ? receive_ns : receive_ns - send_ns(cycle);
    }
    if (!block_has_deadline(sleep) || !block_has_deadline(next)) {
        return WIRETICK_ABSENT;
    }
    return what == DEADLINE_STEP  ? next->wait.own_deadline_ns - sleep->wait.own_deadline_ns
           : what == SLEEP_LENGTH ? sleep->wait.deadline_ns - sleep->wait.began_ns
           : what == WAKE_UP      ? sleep->time_ns - sleep->wait.deadline_ns
                                  : send_ns(cycle) - sleep->wait.deadline_ns;
}

typedef struct {
    size_t count;
    int64_t usual_ns, spread_ns; /* the median, and the median distance from it */
} figures;

static figures survey(block *self, size_t from, quantity what) {
    figures found = {0, 0, 0};
    for (size_t i = from; i + 1 < self->cycle_count; i++) {
        self->scratch[found.count] = measure(&self->cycles[i], what);
        found.count += self->scratch[found.count] != WIRETICK_ABSENT;
    }
    found.usual_ns = median(self->scratch, found.count);
    for (size_t i = 0; i < found.count; i++) {
        self->scratch[i] = llabs(self->scratch[i] - found.usual_ns);
    }
    found.spread_ns = median(self->scratch, found.count);
    return found;
}

static void describe_loop(block *self, size_t from) {
    block_loop *loop = &self->loop;
    loop->interval_ns = survey(self, from, INTERVAL).usual_ns;

    /* A late wake-up has to go somewhere. A loop with a grid takes it out of the next sleep, and
     * one that sleeps for a period passes it on to the next deadline. */
    const figures steps = survey(self, from, DEADLINE_STEP);
    const bool enough = steps.count >= BLOCK_FEWEST_CYCLES / 4;
    const bool gridded = enough && steps.usual_ns > 0 &&
                         4 * steps.spread_ns <= survey(self, from, SLEEP_LENGTH).spread_ns;
    loop->period_ns = gridded ? steps.usual_ns : 0;
    loop->exact = gridded && steps.spread_ns == 0;

    /* Sends that are steadier than the wake-ups before them wait for a later time of their own. */
    if (enough) {
        const int64_t sends_ns = survey(self, from, LATENESS).spread_ns;
        loop->spinning += 2 * sends_ns < survey(self, from, WAKE_UP).spread_ns ? 1 : -1;
    }

    /* Where no sleep is seen, only its length tells a round trip from a wait for the next cycle. */
    const figures trips = survey(self, from, ROUND_TRIP);
    size_t later = 0;
    for (size_t i = from; i + 1 < self->cycle_count; i++) {
        later += block_collected_later(&self->cycles[i]);
    }
    if (trips.count) {
        loop->pipelined =
            2 * later > trips.count || (!loop->sleeps && 2 * trips.usual_ns > loop->interval_ns);
    }
}

void block_read(block *self, unsigned task, bool starting) {
    block_loop *loop = &self->loop;
    self->cycle_count = 0;
    for (size_t i = 0; i < self->frame_count; i++) {
        if (self->frames[i].task == task) {
            self->cycles[self->cycle_count++] = (block_cycle){&self->frames[i], NULL};
        }
    }
    if (!self->cycle_count) {
        return;
    }
    const uint32_t sender = self->cycles[self->cycle_count - 1].frame->send.thread;
    const bool telling = self->cycle_count >= BLOCK_FEWEST_CYCLES;
    const uint32_t sleeper = telling ? find_sleeper(self, sender) : 0;
    loop->sleeper = sleeper ? sleeper : loop->sleeper;
    assign_sleeps(self, loop->sleeper);
    fold_repeats(self);

    const size_t from = starting ? self->cycle_count / 2 : 0;
    loop->sleeps = telling ? usual_sleep(self, from) : loop->sleeps;
    for (block_cycle *cycle = self->cycles; cycle < self->cycles + self->cycle_count; cycle++) {
        cycle->sleep = cycle->sleep && cycle->sleep->kind == loop->sleeps ? cycle->sleep : NULL;
    }
    if (self->cycle_count >= BLOCK_FEWEST_CYCLES) {
        describe_loop(self, from);
    }
}

static bool is_regular(const block_loop *loop, const block_cycle *cycle) {
    if (loop->period_ns) {
        const int64_t step_ns = measure(cycle, DEADLINE_STEP);
        return step_ns != WIRETICK_ABSENT && block_periods(loop, step_ns) == 1;
    }
    return (cycle->sleep || !loop->sleeps) &&
           2 * llabs(measure(cycle, INTERVAL) - loop->interval_ns) < loop->interval_ns;
}

size_t block_loop_start(const block *self) {
    size_t regular = 0;
    for (size_t i = 0; i + 1 < self->cycle_count && i - regular < self->cycle_count / 2; i++) {
        regular = is_regular(&self->loop, &self->cycles[i]) ? regular + 1 : 0;
        if (regular == REGULAR_CYCLES) {
            return i + 1 - regular;
        }
    }
    return self->cycle_count / 2;
}
