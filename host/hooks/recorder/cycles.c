#include "recorder/cycles.h"

/* A block spans so long, or more if the loop is slow. The first is longer, to outlast a start-up.
 */
enum { BLOCK_NS = 250000000, FIRST_BLOCK_NS = 2 * BLOCK_NS };
/* The last cycles stay for the next block, since their frames may still be on their way. */
enum { HELD_CYCLES = 4 };
/* A frame that comes back is among so many of the latest. */
enum { FRAMES_IN_FLIGHT = 256 };
/* A higher working counter is the usual one when so many frames in a row have had it. */
enum { COUNTER_REPEATS = 3 };

void cycles_start(cycles *self, int64_t stated_period_ns, cycles_sink *sink, void *context) {
    self->account.flags = WIRETICK_LOG_HOOKED;
    self->sink = sink;
    self->context = context;
    self->stated_period_ns = self->grid_period_ns = stated_period_ns;
    self->block.from_ns = self->own_deadline_ns = self->read_ns = WIRETICK_ABSENT;
}

/* ---- Tasks ---- */

static unsigned task_of(cycles *self, const hooks_event *send) {
    cycles_task *task = self->tasks, *stalest = task;
    for (; task < self->tasks + CYCLES_TASKS; task++) {
        if (task->frames && task->last.frame.task == send->frame.task &&
            task->last.process == send->process && task->last.socket == send->socket) {
            break;
        }
        stalest = task->last.time_ns < stalest->last.time_ns ? task : stalest;
    }
    if (task == self->tasks + CYCLES_TASKS) {
        task = stalest;
        *task = (cycles_task){.first_ns = send->time_ns};
    }
    task->last = *send;
    task->frames++;
    return (unsigned)(task - self->tasks);
}

/* The cycle's frame is that of the fastest task on the bench's interface, and of tasks that are as
 * fast, the one before which the bus is quiet for longest. Once the log has begun, only a newcomer
 * takes over, as when the master starts anew: a slower task must not fill in for one that hangs. */
static void choose_lead(cycles *self) {
    const block_frame *frames = self->block.frames;
    size_t counts[CYCLES_TASKS] = {0};
    int64_t quiet_ns[CYCLES_TASKS] = {0};
    const size_t from = self->account.cycles ? 0 : self->block.frame_count / 2;
    for (size_t i = from; i < self->block.frame_count; i++) {
        counts[frames[i].task]++;
        quiet_ns[frames[i].task] += i ? frames[i].send.time_ns - frames[i - 1].send.time_ns : 0;
    }
    unsigned best = self->lead;
    for (unsigned each = 0; each < CYCLES_TASKS; each++) {
        const int away = (self->tasks[each].last.flags & HOOKS_ELSEWHERE) -
                         (self->tasks[best].last.flags & HOOKS_ELSEWHERE);
        const bool faster = 4 * counts[each] > 5 * counts[best];
        const bool as_fast = 5 * counts[each] >= 4 * counts[best];
        const bool better =
            away ? away < 0 : faster || (as_fast && quiet_ns[each] > quiet_ns[best]);
        best = counts[each] && (better || !counts[best]) ? each : best;
    }
    const cycles_task *old = &self->tasks[self->lead], *new = &self->tasks[best];
    const bool on_the_bench = old->last.flags & ~new->last.flags & HOOKS_ELSEWHERE;
    const bool left_it = new->last.flags & ~old->last.flags & HOOKS_ELSEWHERE;
    const bool outruns =
        4 * new->frames > 5 * old->frames && 4 * counts[best] > 5 * counts[self->lead];
    const bool follows = new->first_ns > old->last.time_ns;
    if (!self->account.cycles) {
        self->lead = best;
    } else if (best != self->lead && !left_it && (on_the_bench || outruns || follows)) {
        self->lead = best;
        self->account.flags |= WIRETICK_LOG_UNNUMBERED;
    }
}

/* ---- Records ---- */

static bool near(int64_t period_ns, int64_t other_ns) {
    return 20 * llabs(period_ns - other_ns) <= other_ns; /* what a phase controller may steer */
}

/* Counts deadlines while they keep one grid. From the first that leaves a doubt, the whole log is
 * unnumbered, and the analysis tells missed cycles by the times, as it does in a capture. */
static int64_t next_number(cycles *self, const hooks_event *sleep) {
    const block_loop *loop = &self->block.loop;
    self->grid_period_ns = self->grid_period_ns ? self->grid_period_ns : loop->period_ns;
    bool sure = loop->period_ns && near(loop->period_ns, self->grid_period_ns);
    int64_t number = self->number + 1;
    if (!block_has_deadline(sleep)) {
        sure &= !self->after_loss;
    } else {
        if (self->own_deadline_ns != WIRETICK_ABSENT) {
            const int64_t apart_ns = sleep->wait.own_deadline_ns - self->own_deadline_ns;
            const int64_t by_grid = self->dated_number + block_periods(loop, apart_ns);
            /* If cycles without a deadline lie between, any of them may have skipped some. */
            sure &= by_grid == number || (by_grid > number && self->dated_number == self->number);
            number = sure ? by_grid : number;
        }
        self->dated_number = number;
        self->deadline_ns = sleep->wait.deadline_ns;
        self->own_deadline_ns = sleep->wait.own_deadline_ns;
    }
    self->account.flags |= sure ? 0 : WIRETICK_LOG_UNNUMBERED;
    if (self->account.flags & WIRETICK_LOG_UNNUMBERED) {
        self->account.period_ns = 0;
    } else if (!self->account.cycles && loop->exact) {
        self->account.period_ns = loop->period_ns;
    }
    return self->number = number;
}

/* A loop that is behind may leave out its sleep. If the sleeps before and after lie on an exact
 * grid, with one cycle for each deadline between them, those deadlines are known all the same. */
static int64_t deadline_between(const cycles *self, const block_cycle *cycle) {
    const block *held = &self->block;
    if (!held->loop.exact || held->loop.spinning > 0 || self->own_deadline_ns == WIRETICK_ABSENT) {
        return WIRETICK_ABSENT;
    }
    const block_cycle *later = cycle + 1, *end = held->cycles + held->cycle_count;
    while (later < end && !block_has_deadline(later->sleep)) {
        later++;
    }
    const int64_t before = self->number - self->dated_number, all = before + (later - cycle);
    if (later == end ||
        later->sleep->wait.own_deadline_ns - self->own_deadline_ns != all * held->loop.period_ns) {
        return WIRETICK_ABSENT;
    }
    const int64_t deadline_ns =
        self->deadline_ns + (later->sleep->wait.deadline_ns - self->deadline_ns) * before / all;
    return deadline_ns <= cycle->frame->send.time_ns ? deadline_ns : WIRETICK_ABSENT;
}

static void note_sleep(cycles *self, const block_cycle *cycle, wiretick_record *record) {
    const block_loop *loop = &self->block.loop;
    const hooks_event *sleep = cycle->sleep;
    cycles_account *account = &self->account;
    record->deadline_ns = sleep ? WIRETICK_ABSENT : deadline_between(self, cycle);
    if (record->deadline_ns != WIRETICK_ABSENT) {
        account->sleepless++;
        return;
    }
    if (sleep && loop->spinning > 0) {
        account->spun++;
        return;
    }
    record->wake_ns = sleep ? sleep->time_ns : WIRETICK_ABSENT;
    if (!sleep || !block_has_deadline(sleep)) {
        account->undated++;
        return;
    }
    record->deadline_ns = sleep->wait.deadline_ns;
    account->gridless += !loop->period_ns;
    /* A loop that catches up does not sleep, so its backlog is no latency of a wake-up. Work that
     * fills the period keeps its start, by which the analysis names it. */
    const bool overruns = record->done_ns != WIRETICK_ABSENT && loop->period_ns &&
                          record->done_ns - record->wake_ns >= loop->period_ns;
    if (sleep->wait.began_ns > record->deadline_ns && !overruns) {
        record->wake_ns = WIRETICK_ABSENT;
    }
}

/* As in SOEM, the loss of a cycle's further frames shows as a wrong working counter. */
static bool falls_short(const cycles *self, const block_cycle *cycle, const block_cycle *next) {
    const block_frame *first = cycle->frame;
    bool short_of = first->low_counter;
    for (const block_frame *frame = first + 1; next && frame < next->frame; frame++) {
        const bool own = frame->send.process == first->send.process &&
                         frame->send.thread == first->send.thread &&
                         frame->send.socket == first->send.socket &&
                         self->tasks[frame->task].usual_counter > 0;
        const bool lost = frame->receive_ns == WIRETICK_ABSENT && !(frame->send.flags & HOOKS_IGH);
        short_of |= own && (frame->low_counter || lost);
    }
    return short_of;
}

static void give_out(cycles *self, const block_cycle *cycle, const block_cycle *next) {
    const block_frame *frame = cycle->frame;
    const bool pipelined = self->block.loop.pipelined;
    cycles_account *account = &self->account;
    wiretick_record record = wiretick_record_empty();
    record.cycle = next_number(self, cycle->sleep);
    record.send_ns = frame->send.time_ns;
    if (next && next->sleep && next->sleep->wait.began_ns > record.send_ns) {
        record.done_ns = next->sleep->wait.began_ns;
    }
    note_sleep(self, cycle, &record);
    /* A loop that waits for its frame has given up on one that it only finds in a later cycle. */
    if (self->returns && frame->receive_ns != WIRETICK_ABSENT &&
        (pipelined || !next || !block_collected_later(cycle))) {
        record.receive_ns = frame->receive_ns;
        record.flags = falls_short(self, cycle, next) ? WIRETICK_LOG_BAD_WORKING_COUNTER : 0;
    }
    const uint32_t frames = frame->send.frame.serial - self->serial;
    if (self->after_loss && account->cycles) {
        const uint32_t passed = frames / (self->frames_per_cycle ? self->frames_per_cycle : 1);
        record.dropped_before = passed > 1 && frames < INT32_MAX ? passed - 1 : 1;
    } else if (account->cycles) {
        self->frames_per_cycle = frames;
    }
    self->serial = frame->send.frame.serial;
    self->after_loss = false;
    account->flags |= pipelined ? WIRETICK_LOG_PIPELINED : 0;
    account->first_ns = account->cycles++ ? account->first_ns : record.send_ns;
    account->igh = frame->send.flags & HOOKS_IGH;
    account->slave_times += frame->slave_ns != WIRETICK_ABSENT;
    self->sink(self->context, &record, frame);
}

/* ---- Blocks ---- */

/* Returns the first cycle of the log, which may be beyond the block. IgH runs its loop for seconds
 * before any slave takes part, and shows a frame's fate only to a master that asks. */
static size_t find_start(cycles *self) {
    const block *held = &self->block;
    size_t looked_for = 0, start = block_loop_start(held);
    for (size_t i = 0; i < held->cycle_count; i++) {
        looked_for += held->cycles[i].frame->looked_for;
    }
    self->returns = !(held->cycles[0].frame->send.flags & HOOKS_IGH) ||
                    10 * (looked_for + 1) >= 9 * held->cycle_count;
    while (self->returns && looked_for && start < held->cycle_count &&
           !held->cycles[start].frame->working_counter) {
        start++;
    }
    return start;
}

static void forget(block *held, size_t frames, int64_t until_ns) {
    size_t waits = 0;
    while (waits < held->wait_count && held->waits[waits].time_ns <= until_ns) {
        waits++;
    }
    held->frame_count -= frames;
    held->wait_count -= waits;
    memmove(held->frames, held->frames + frames, held->frame_count * sizeof *held->frames);
    memmove(held->waits, held->waits + waits, held->wait_count * sizeof *held->waits);
}

/* With `all`, the task has no further cycles for now. Returns whether the block was long enough. */
static bool give_out_task(cycles *self, unsigned task, bool all) {
    block *held = &self->block;
    const bool starting = !self->account.cycles;
    const block_loop before = held->loop;
    block_read(held, task, starting);
    const size_t count = held->cycle_count;
    if (count < (all && !starting ? 1 : BLOCK_FEWEST_CYCLES + HELD_CYCLES)) {
        held->loop = before;
        return false;
    }
    size_t start = starting ? find_start(self) : 0, end = all ? count : count - HELD_CYCLES;
    /* Cycles without a sleep wait for the next that has one, which tells their deadlines. */
    while (!all && held->loop.exact && end > count / 2 + 1 && !held->cycles[end - 1].sleep) {
        end--;
    }
    /* The first cycle after a loss lacks its sleep, and the last may not have been collected. */
    start += !start && self->after_loss && held->from_ns == WIRETICK_ABSENT;
    end -= all && !held->cycles[count - 1].frame->looked_for && count > 1 &&
           held->cycles[count - 2].frame->looked_for;
    for (size_t i = start; i < end; i++) {
        give_out(self, &held->cycles[i], i + 1 < count ? &held->cycles[i + 1] : NULL);
    }
    if (all) {
        held->from_ns = held->cycles[count - 1].frame->send.time_ns;
    } else {
        const block_frame *kept = held->cycles[end].frame;
        held->from_ns = held->cycles[end - 1].frame->send.time_ns;
        forget(held, (size_t)(kept - held->frames), held->from_ns);
    }
    return true;
}

static void read_block(cycles *self, bool all) {
    block *held = &self->block;
    const unsigned old = self->lead;
    choose_lead(self);
    if (self->lead != old && self->account.cycles) {
        give_out_task(self, old, true);
        size_t frames = 0;
        while (frames < held->frame_count && held->frames[frames].send.time_ns <= held->from_ns) {
            frames++;
        }
        forget(held, frames, held->from_ns);
        held->loop = (block_loop){0};
    }
    if (!give_out_task(self, self->lead, all) && held->frame_count == BLOCK_FRAMES) {
        /* The loop hangs while other tasks go on. Only its own frames are worth their room. */
        size_t kept = 0;
        for (size_t i = 0; i < held->frame_count; i++) {
            held->frames[kept] = held->frames[i];
            kept += held->frames[i].task == self->lead;
        }
        held->frame_count = kept;
    }
}

void cycles_break(cycles *self) {
    read_block(self, true);
    self->block.frame_count = self->block.wait_count = 0;
    self->block.from_ns = self->read_ns = WIRETICK_ABSENT;
    self->after_loss = true;
}

/* ---- Events ---- */

static void add_send(cycles *self, const hooks_event *event) {
    block *held = &self->block;
    const int64_t span_ns = self->account.cycles ? BLOCK_NS : FIRST_BLOCK_NS;
    self->read_ns = self->read_ns == WIRETICK_ABSENT ? event->time_ns : self->read_ns;
    if (event->time_ns - self->read_ns >= span_ns || held->frame_count == BLOCK_FRAMES) {
        self->read_ns = event->time_ns;
        read_block(self, false);
    }
    held->frames[held->frame_count++] = (block_frame){
        .send = *event,
        .task = task_of(self, event),
        .receive_ns = WIRETICK_ABSENT,
        .slave_ns = WIRETICK_ABSENT,
    };
    self->account.frames++;
    self->account.last_ns = event->time_ns;
    self->account.steered |= event->flags & HOOKS_STEERS_CLOCK;
}

static void take_return(cycles_task *task, block_frame *frame, const hooks_event *event) {
    frame->looked_for = true;
    if (frame->receive_ns != WIRETICK_ABSENT || event->flags & HOOKS_LOST) {
        return;
    }
    const unsigned counter = event->frame.working_counter;
    task->repeats = counter == task->last_counter ? task->repeats + 1 : 1;
    task->last_counter = counter;
    if (task->repeats >= COUNTER_REPEATS && counter > task->usual_counter) {
        task->usual_counter = counter;
    }
    frame->receive_ns = event->time_ns;
    frame->working_counter = event->frame.working_counter;
    frame->low_counter = counter < task->usual_counter || event->flags & HOOKS_INCOMPLETE;
}

static void add_answer(cycles *self, const hooks_event *event) {
    block *held = &self->block;
    const size_t first =
        held->frame_count > FRAMES_IN_FLIGHT ? held->frame_count - FRAMES_IN_FLIGHT : 0;
    uint64_t timed_tasks = 0;
    for (size_t i = held->frame_count; i-- > first;) {
        block_frame *frame = &held->frames[i];
        const hooks_event *send = &frame->send;
        if (send->process != event->process || send->time_ns > event->time_ns ||
            (send->socket != event->socket && !(event->flags & HOOKS_ANY_SOCKET))) {
            continue;
        }
        if (event->kind == HOOKS_SLAVE_TIME) {
            /* IgH repeats the old time until the master asks for a new one. Each domain of the
             * last send has it. */
            if (!(send->flags & HOOKS_READS_CLOCK) || timed_tasks >> frame->task & 1 ||
                frame->slave_ns != WIRETICK_ABSENT) {
                return;
            }
            timed_tasks |= (uint64_t)1 << frame->task;
            frame->slave_ns = event->frame.slave_ns;
            frame->timed_ns = event->time_ns;
        } else if (send->frame.task == event->frame.task &&
                   send->frame.index == event->frame.index) {
            take_return(&self->tasks[frame->task], frame, event);
            return;
        }
    }
}

static void add_wait(cycles *self, const hooks_event *event) {
    block *held = &self->block;
    if (held->wait_count == BLOCK_WAITS) {
        read_block(self, false);
    }
    if (held->wait_count == BLOCK_WAITS) {
        /* The loop stands still while other threads go on. The sleeps of its last cycles stay. */
        const size_t kept = BLOCK_WAITS / 2;
        memmove(held->waits + kept, held->waits + BLOCK_WAITS - kept / 2,
                kept / 2 * sizeof *held->waits);
        held->wait_count = kept + kept / 2;
    }
    held->waits[held->wait_count++] = *event;
}

void cycles_add(cycles *self, const hooks_event *event) {
    if (event->kind == HOOKS_SEND) {
        add_send(self, event);
    } else if (event->kind == HOOKS_RECEIVE || event->kind == HOOKS_SLAVE_TIME) {
        add_answer(self, event);
    } else if (event->kind >= HOOKS_COARSE_WAIT && event->kind <= HOOKS_ABSOLUTE_WAIT) {
        add_wait(self, event);
    }
}
