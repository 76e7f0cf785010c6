/* What the recorder makes of loops whose truth is known, in simulated time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "recorder/clocks.h"
#include "recorder/cycles.h"

enum { PERIOD = 1000000, CYCLES = 2000, ROOM = 4 * CYCLES, COMPUTE = 7000, TRIP = 30000 };
enum { LOOP = 1, OTHER = 2, TASK = 0x1200, SECOND_TASK = 0x3400, COUNTER = 3 };
#define NONE WIRETICK_ABSENT

static cycles recorder;
static wiretick_record records[ROOM];
static int64_t slave_times[ROOM];
static size_t count;
static int64_t now_ns;
static uint32_t serial, process, seed;
static uint8_t send_flags;

static void keep(void *context, const wiretick_record *record, const block_frame *frame) {
    (void)context;
    assert_true(count < ROOM);
    assert_true(!count || record->cycle > records[count - 1].cycle);
    slave_times[count] = frame->slave_ns;
    records[count++] = *record;
}

static int begin(void **state) {
    (void)state;
    memset(&recorder, 0, sizeof recorder);
    cycles_start(&recorder, 0, keep, NULL);
    count = serial = send_flags = 0;
    process = seed = 1;
    now_ns = 0;
    return 0;
}

static int64_t latency_ns(void) {
    seed = seed * 1664525 + 1013904223;
    return 5000 + (seed >> 16) % 20000;
}

static void add(hooks_event event, hooks_kind kind, uint32_t thread) {
    event.kind = (uint8_t)kind;
    event.process = process;
    event.thread = thread;
    event.time_ns = now_ns;
    cycles_add(&recorder, &event);
}

static void wait_until(hooks_kind kind, uint32_t thread, int64_t deadline_ns, int64_t late_ns) {
    const hooks_event event = {.wait = {now_ns, deadline_ns, deadline_ns}};
    now_ns = deadline_ns > now_ns ? deadline_ns + late_ns : now_ns + 500;
    add(event, kind, thread);
}

static void sleep_to(int64_t cycle) {
    wait_until(HOOKS_ABSOLUTE_WAIT, LOOP, cycle * PERIOD, latency_ns());
}

static void nap(int64_t duration_ns) {
    wait_until(HOOKS_RELATIVE_WAIT, LOOP, now_ns + duration_ns, latency_ns());
}

static void send_by(uint32_t thread, uint64_t task) {
    now_ns += COMPUTE;
    serial++;
    add((hooks_event){.flags = send_flags, .frame = {.task = task, .serial = serial}}, HOOKS_SEND,
        thread);
}

static void receive(uint64_t task, uint16_t counter) {
    const hooks_event event = {.flags = !counter && send_flags & HOOKS_IGH ? HOOKS_LOST : 0,
                               .frame = {.task = task, .working_counter = counter}};
    add(event, HOOKS_RECEIVE, LOOP);
}

static void exchange(uint64_t task) {
    send_by(LOOP, task);
    now_ns += TRIP;
    receive(task, COUNTER);
}

static void run(int64_t first, int64_t last) {
    for (int64_t cycle = first; cycle <= last; cycle++) {
        sleep_to(cycle);
        exchange(TASK);
    }
}

/* Ends the log, and checks its header. */
static void finish(unsigned flags, int64_t period_ns) {
    cycles_break(&recorder);
    assert_int_equal(recorder.account.flags, WIRETICK_LOG_HOOKED | flags);
    assert_int_equal(recorder.account.period_ns, period_ns);
}

static const wiretick_record *due_at(int64_t cycle) {
    for (size_t i = 0; i < count; i++) {
        if (records[i].deadline_ns == cycle * PERIOD) {
            return &records[i];
        }
    }
    fail_msg("no record is due at %d", (int)cycle);
    return records;
}

static int64_t missed(void) {
    return records[count - 1].cycle - records[0].cycle + 1 - (int64_t)count;
}

static void assert_each_has_its_own_sleep(void) {
    assert_true(count >= CYCLES - 1);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(records[i].deadline_ns, records[0].deadline_ns + (int64_t)i * PERIOD);
        assert_int_equal(records[i].send_ns - records[i].wake_ns, COMPUTE);
    }
}

static void assert_none_has_a_sleep(void) {
    assert_true(count >= CYCLES - 1);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(records[i].deadline_ns, NONE);
        assert_int_equal(records[i].wake_ns, NONE);
    }
}

#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(start_up_is_left_out_and_each_cycle_has_its_stamps) {
    for (int attempt = 0; attempt < 30; attempt++) {
        exchange(TASK);
        nap(attempt % 3 ? PERIOD : 5 * PERIOD);
    }
    run(100, 99 + CYCLES);
    finish(0, PERIOD);
    assert_int_equal(count, CYCLES);
    assert_each_has_its_own_sleep();
    for (size_t i = 0; i + 1 < count; i++) {
        assert_int_equal(records[i].receive_ns - records[i].send_ns, TRIP);
        assert_int_equal(records[i].done_ns, records[i].receive_ns);
    }
}

TEST(start_up_alone_gives_no_log) {
    run(1, 10);
    cycles_break(&recorder);
    assert_int_equal(count, 0);
}

TEST(skipped_deadlines_are_numbered) {
    run(1, 899);
    run(903, CYCLES);
    finish(0, PERIOD);
    assert_int_equal(due_at(903)->cycle - due_at(899)->cycle, 4);
    assert_int_equal(missed(), 3);
}

TEST(catching_up_misses_nothing_and_is_no_wake_up_latency) {
    run(1, 899);
    wait_until(HOOKS_ABSOLUTE_WAIT, LOOP, 900 * PERIOD, 3 * PERIOD);
    exchange(TASK);
    run(901, CYCLES);
    finish(0, PERIOD);
    assert_int_equal(missed(), 0);
    assert_int_equal(due_at(900)->wake_ns, 903 * PERIOD);
    assert_int_equal(due_at(901)->wake_ns, NONE);
    assert_true(due_at(901)->send_ns > 903 * PERIOD);
    assert_int_not_equal(due_at(904)->wake_ns, NONE);
}

TEST(work_that_fills_each_period_keeps_its_length) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        run(cycle, cycle);
        now_ns += PERIOD;
    }
    finish(0, PERIOD);
    assert_true(due_at(900)->done_ns - due_at(900)->wake_ns > PERIOD);
    assert_int_not_equal(due_at(900)->wake_ns, NONE);
}

TEST(cycle_without_a_sleep_is_dated_and_numbered_only_if_that_is_certain) {
    run(1, 899);
    now_ns = 900 * PERIOD + 9;
    exchange(TASK);
    run(901, 1500);
    assert_false(recorder.account.flags & WIRETICK_LOG_UNNUMBERED);
    assert_int_equal(due_at(900)->wake_ns, NONE);
    now_ns = 1503 * PERIOD;
    exchange(TASK); /* for which of three deadlines? */
    run(1504, CYCLES);
    finish(WIRETICK_LOG_UNNUMBERED, 0);
    assert_int_equal(due_at(1500)[1].deadline_ns, NONE);
    assert_int_equal(recorder.account.undated, 1);
    assert_int_equal(recorder.account.sleepless, 1);
}

/* The stalls fall at every place in a block, and so also across its end. */
TEST(loop_that_catches_up_without_sleeping_keeps_its_lateness) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        if (now_ns < cycle * PERIOD) {
            sleep_to(cycle);
        }
        exchange(TASK);
        now_ns += cycle % 47 == 0 && cycle < CYCLES - 40 ? 15 * PERIOD : 0;
    }
    finish(0, PERIOD);
    assert_int_equal(recorder.account.undated, 0);
    assert_true(due_at(95)->send_ns - 95 * PERIOD > 14 * PERIOD);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(records[i].deadline_ns, records[0].deadline_ns + (int64_t)i * PERIOD);
    }
}

TEST(new_phase_ends_the_numbering) {
    run(1, 900);
    for (int64_t cycle = 903; cycle <= CYCLES; cycle++) {
        wait_until(HOOKS_ABSOLUTE_WAIT, LOOP, cycle * PERIOD + PERIOD / 3, latency_ns());
        exchange(TASK);
    }
    finish(WIRETICK_LOG_UNNUMBERED, 0);
}

TEST(doubled_period_is_not_counted_as_missed_cycles) {
    run(1, 900);
    for (int64_t cycle = 902; cycle <= CYCLES; cycle += 2) {
        run(cycle, cycle);
    }
    finish(WIRETICK_LOG_UNNUMBERED, 0);
}

TEST(loop_that_keeps_another_period_than_the_stated_one_is_unnumbered) {
    cycles_start(&recorder, PERIOD / 2, keep, NULL);
    run(1, CYCLES);
    finish(WIRETICK_LOG_UNNUMBERED, 0);
}

TEST(steered_deadlines_are_numbered_but_state_no_period) {
    int64_t deadline_ns = 0;
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        deadline_ns += (cycle == 900 ? 3 : 1) * PERIOD + latency_ns() / 100;
        wait_until(HOOKS_ABSOLUTE_WAIT, LOOP, deadline_ns, latency_ns());
        exchange(TASK);
    }
    finish(0, 0);
    assert_int_equal(missed(), 2);
}

TEST(sleeping_for_a_period_gives_wake_ups_and_no_numbers) {
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        nap(PERIOD);
        exchange(TASK);
    }
    finish(WIRETICK_LOG_UNNUMBERED, 0);
    assert_int_equal(recorder.account.gridless, count);
    assert_in_range(records[900].wake_ns - records[900].deadline_ns, 5000, 25000);
}

TEST(spin_after_the_sleep_hides_the_deadline) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        sleep_to(cycle);
        now_ns = cycle * PERIOD + 50000 + latency_ns() / 1000;
        exchange(TASK);
    }
    finish(0, PERIOD);
    assert_none_has_a_sleep();
    assert_int_equal(recorder.account.spun, count);
}

TEST(sleeping_in_steps_gives_no_deadline) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        while (now_ns < cycle * PERIOD) {
            nap(PERIOD / 10);
        }
        exchange(TASK);
    }
    finish(WIRETICK_LOG_UNNUMBERED, 0);
    assert_none_has_a_sleep();
}

TEST(naps_of_a_mailbox_transfer_are_work) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        run(cycle, cycle);
        for (int poll = 0; cycle == 900 && poll < 3; poll++) {
            nap(PERIOD / 5);
        }
    }
    finish(0, PERIOD);
    assert_each_has_its_own_sleep();
    assert_true(due_at(900)->done_ns - due_at(900)->receive_ns > 3 * PERIOD / 5);
}

TEST(several_frames_are_one_cycle_and_a_lost_one_shows) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        run(cycle, cycle);
        send_by(LOOP, SECOND_TASK);
        if (cycle != 900) {
            receive(SECOND_TASK, 2 * COUNTER);
        }
    }
    finish(0, PERIOD);
    assert_each_has_its_own_sleep();
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(records[i].flags, &records[i] == due_at(900));
    }
}

TEST(the_same_frame_twice_is_one_cycle) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        run(cycle, cycle);
        exchange(TASK);
    }
    finish(0, PERIOD);
    assert_each_has_its_own_sleep();
}

TEST(slower_task_does_not_fill_in_for_one_that_hangs) {
    for (int64_t cycle = 1; cycle <= 2 * CYCLES; cycle++) {
        if (cycle < 1000 || cycle >= 3000) {
            run(cycle, cycle);
        }
        if (cycle % 4 == 0) {
            now_ns = cycle * PERIOD + PERIOD / 2;
            send_by(OTHER, SECOND_TASK);
        }
    }
    finish(0, PERIOD);
    assert_int_equal(missed(), 2000);
}

TEST(master_on_the_benchs_interface_is_the_one_that_is_logged) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        process = 1;
        send_flags = 0;
        run(cycle, cycle);
        process = 2;
        send_flags = HOOKS_ELSEWHERE;
        exchange(TASK);
        exchange(TASK);
    }
    finish(0, PERIOD);
    assert_each_has_its_own_sleep();
}

TEST(master_that_starts_anew_is_followed) {
    run(1, 1000);
    process = 2;
    run(3001, 4000);
    finish(WIRETICK_LOG_UNNUMBERED, 0);
    assert_in_range(count, 1998, 2000);
}

TEST(sleep_of_a_thread_that_waits_for_the_frame_counts) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        sleep_to(cycle);
        send_by(OTHER, TASK);
        now_ns += TRIP;
        receive(TASK, COUNTER);
    }
    finish(0, PERIOD);
    assert_each_has_its_own_sleep();
}

TEST(sleep_of_a_bystander_does_not) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        const int64_t began_ns = (cycle - 1) * PERIOD + 30000;
        now_ns = began_ns;
        wait_until(HOOKS_ABSOLUTE_WAIT, OTHER, cycle * PERIOD, latency_ns());
        now_ns = cycle * PERIOD + 100000 + latency_ns();
        exchange(TASK);
    }
    finish(WIRETICK_LOG_UNNUMBERED, 0);
    assert_none_has_a_sleep();
}

TEST(frame_that_is_lost_late_or_miscounted_is_marked) {
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        sleep_to(cycle);
        if (cycle == 801) {
            receive(TASK, COUNTER);
        }
        send_by(LOOP, TASK);
        if (cycle != 700 && cycle != 800) {
            receive(TASK, cycle == 900 ? COUNTER - 1 : cycle == 950 ? COUNTER + 1 : COUNTER);
        }
    }
    finish(0, PERIOD);
    for (size_t i = 0; i < count; i++) {
        const wiretick_record *record = &records[i];
        assert_int_equal(record->receive_ns == NONE,
                         record == due_at(700) || record == due_at(800));
        assert_int_equal(record->flags, record == due_at(900));
    }
}

TEST(igh_is_pipelined_and_begins_when_a_slave_answers) {
    send_flags = HOOKS_IGH | HOOKS_READS_CLOCK;
    for (int64_t cycle = 1; cycle <= 2 * CYCLES; cycle++) {
        sleep_to(cycle);
        receive(TASK, cycle > 1300 ? COUNTER : 0);
        add((hooks_event){.frame.slave_ns = (uint32_t)(cycle - 1)}, HOOKS_SLAVE_TIME, LOOP);
        send_by(LOOP, TASK);
    }
    finish(WIRETICK_LOG_PIPELINED, PERIOD);
    assert_ptr_equal(due_at(1300), records);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(slave_times[i] * PERIOD, records[i].deadline_ns);
        assert_true(records[i].receive_ns > records[i].deadline_ns + PERIOD);
    }
}

TEST(igh_master_that_seldom_asks_has_no_lost_frames) {
    send_flags = HOOKS_IGH;
    for (int64_t cycle = 1; cycle <= CYCLES; cycle++) {
        sleep_to(cycle);
        if (cycle % 100 == 0) {
            receive(TASK, COUNTER);
        }
        send_by(LOOP, TASK);
    }
    finish(WIRETICK_LOG_PIPELINED, PERIOD);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(records[i].receive_ns, NONE);
    }
}

TEST(events_that_were_overwritten_are_counted_and_no_missed_cycles) {
    run(1, 899);
    cycles_break(&recorder);
    serial += 100;
    run(1000, CYCLES);
    finish(0, PERIOD);
    assert_int_equal(due_at(1001)->dropped_before, 101);
    assert_int_equal(missed(), 101);
}

TEST(other_threads_waits_cannot_fill_the_memory) {
    run(1, 1000);
    for (int wait = 0; wait < 5 * BLOCK_WAITS; wait++) {
        wait_until(HOOKS_RELATIVE_WAIT, OTHER, now_ns + 5, 0);
    }
    run(1002, CYCLES);
    finish(0, PERIOD);
    assert_int_equal(missed(), 1);
    assert_int_equal(recorder.account.undated, 0);
}

/* The master's clock is 300 ppm slow, then 200 ppm fast, and is later stepped. */
static int64_t own_clock_ns(int64_t at_ns) {
    const int64_t corner_ns = 710 * PERIOD, after_ns = at_ns > corner_ns ? at_ns - corner_ns : 0;
    return at_ns - at_ns * 3 / 10000 + after_ns / 2000 - (at_ns > 1310 * PERIOD ? 40000 : 0);
}

TEST(deadline_is_right_or_absent_while_the_masters_clock_is_slewed_and_stepped) {
    enum { CYCLES_APART = 25 };
    clocks_line line = {0};
    int absent = 0;
    for (int64_t cycle = CYCLES_APART; cycle <= CYCLES; cycle += CYCLES_APART) {
        clocks_extend(&line, (clocks_pair){cycle * PERIOD, own_clock_ns(cycle * PERIOD), 20});
        for (int64_t due = cycle - CYCLES_APART; cycle > CYCLES_APART && due < cycle; due++) {
            const int64_t due_ns = due * PERIOD + PERIOD / 2;
            hooks_event wait = {.kind = HOOKS_ABSOLUTE_WAIT,
                                .time_ns = due_ns + latency_ns(),
                                .wait = {due * PERIOD, 0, own_clock_ns(due_ns)}};
            clocks_date(&line, &wait);
            absent += !block_has_deadline(&wait);
            assert_true(!block_has_deadline(&wait) || llabs(wait.wait.deadline_ns - due_ns) < 5);
        }
    }
    assert_int_equal(absent, 4 * CYCLES_APART);
}

int main(void) {
#define CASE(name) cmocka_unit_test_setup(name, begin)
    const struct CMUnitTest tests[] = {
        CASE(start_up_is_left_out_and_each_cycle_has_its_stamps),
        CASE(start_up_alone_gives_no_log),
        CASE(skipped_deadlines_are_numbered),
        CASE(catching_up_misses_nothing_and_is_no_wake_up_latency),
        CASE(work_that_fills_each_period_keeps_its_length),
        CASE(cycle_without_a_sleep_is_dated_and_numbered_only_if_that_is_certain),
        CASE(loop_that_catches_up_without_sleeping_keeps_its_lateness),
        CASE(new_phase_ends_the_numbering),
        CASE(doubled_period_is_not_counted_as_missed_cycles),
        CASE(loop_that_keeps_another_period_than_the_stated_one_is_unnumbered),
        CASE(steered_deadlines_are_numbered_but_state_no_period),
        CASE(sleeping_for_a_period_gives_wake_ups_and_no_numbers),
        CASE(spin_after_the_sleep_hides_the_deadline),
        CASE(sleeping_in_steps_gives_no_deadline),
        CASE(naps_of_a_mailbox_transfer_are_work),
        CASE(several_frames_are_one_cycle_and_a_lost_one_shows),
        CASE(the_same_frame_twice_is_one_cycle),
        CASE(slower_task_does_not_fill_in_for_one_that_hangs),
        CASE(master_on_the_benchs_interface_is_the_one_that_is_logged),
        CASE(master_that_starts_anew_is_followed),
        CASE(sleep_of_a_thread_that_waits_for_the_frame_counts),
        CASE(sleep_of_a_bystander_does_not),
        CASE(frame_that_is_lost_late_or_miscounted_is_marked),
        CASE(igh_is_pipelined_and_begins_when_a_slave_answers),
        CASE(igh_master_that_seldom_asks_has_no_lost_frames),
        CASE(events_that_were_overwritten_are_counted_and_no_missed_cycles),
        CASE(deadline_is_right_or_absent_while_the_masters_clock_is_slewed_and_stepped),
        CASE(other_threads_waits_cannot_fill_the_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
