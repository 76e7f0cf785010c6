/* The ways of waiting, against the figures of Yoon's and Proctor's papers. */
#include "simulated.h"

static const loop_figures *const figures = &sim.task.figures;

/* Proctor's machine: a Jmax of 3.6 us, and 2 us to serve a subtask (sections 7.2 and 9.2). */
static const scenario proctor = {
    .least_latency_ns = 2000, .most_latency_ns = 5600, .service_ns = 2000};

static int64_t jmax_ns(void) {
    return figures->lateness.max_ns - figures->lateness.min_ns;
}

static double measured_load(void) {
    return (double)figures->cpu_ns / (double)figures->elapsed_ns;
}

static void plain_sleep_shows_the_latency_but_keeps_the_mean(void **state) {
    (void)state;
    sim_prepare(proctor, "--period=500000 --cycles=10000");
    sim_run();
    assert_between(jmax_ns(), 3550, 3600);
    assert_between(figures->period.mean_ns, 499999, 500001);
    assert_between(figures->period.max_ns - figures->period.min_ns, 7000, 7200); /* mirrored */
    assert_int_equal(figures->plan.polled_ns, 0);
}

static void relative_sleep_adds_the_latency_to_every_period(void **state) {
    (void)state;
    sim_prepare((scenario){.least_latency_ns = 5 * US, .most_latency_ns = 23 * US},
                "--sleep=relative --cycles=10000");
    sim_run();
    assert_between(figures->period.min_ns, 1005 * US, 1005100); /* as in Yoon's figure 7 */
    assert_between(figures->period.mean_ns, 1013800, 1014200);
}

static void spinning_sleep_is_punctual_and_sleeps_in_every_cycle(void **state) {
    (void)state;
    sim_prepare((scenario){.least_latency_ns = 5 * US, .most_latency_ns = 45 * US},
                "--tuning=S --cycles=2000");
    sim_run();
    assert_between(figures->lateness.min_ns, 0, 2 * CLOCK_READ_NS);
    assert_between(figures->lateness.max_ns, 0, 2 * CLOCK_READ_NS);
    assert_int_equal(sim.sleeps, 2000);
    assert_between(measured_load(), 0.024, 0.026); /* 50 us less the mean latency */
}

static void spin_longer_than_the_period_is_cut_down(void **state) {
    (void)state;
    sim_prepare((scenario){0}, "--tuning=S --period=50000 --spin=80000 --cycles=1000");
    sim_run();
    assert_true(figures->plan.limited);
    assert_int_equal(sim.sleeps, 1000);
    assert_between(measured_load(), 0.49, 0.52);
}

static void work_that_reaches_the_margin_still_leaves_a_sleep(void **state) {
    (void)state;
    sim_prepare((scenario){0}, "--tuning=S --work=970000 --cycles=100");
    sim_run();
    assert_int_equal(sim.sleeps, 100);
    assert_int_equal(figures->overruns, 0);
}

static void baseline_compensation_costs_one_to_two_jmax(void **state) {
    (void)state;
    sim_prepare(proctor, "--period=500000 --compensation=baseline --cycles=10000");
    sim_run();
    assert_between(figures->plan.jmax_ns, 3400, 3600);
    assert_between(jmax_ns(), 0, 3600. / 37);
    assert_between(figures->plan.predicted_load, 3400. / 500000, 2 * 3620. / 500000);
    /* The prediction is for an early cycle. The mean one polls half of Jmax less. */
    double polling = (double)figures->plan.polled_ns / (double)figures->elapsed_ns;
    assert_between(figures->plan.predicted_load - polling, 1700. / 500000, 1900. / 500000);
}

static void too_small_a_jmax_misses_targets(void **state) {
    (void)state;
    sim_prepare((scenario){.most_latency_ns = 100 * US},
                "--compensation=baseline --jmax=0 --cycles=2000");
    sim_run();
    assert_between(jmax_ns(), 0.99 * (double)(100 * US - figures->plan.margin_ns), 100 * US);
    assert_true(jmax_ns() > US);
}

static void subtasks_take_the_optimum_of_the_paper(void **state) {
    (void)state;
    sim_prepare(proctor, "--period=500000 --compensation=subtasks --cycles=10000");
    sim_run();
    assert_between(figures->plan.subtask_period_ns, 31500, 32500);
    assert_between(figures->plan.predicted_load, 0.12, 0.125);
    assert_between(jmax_ns(), 0, 3600. / 37);
    /* The prediction is for the longest poll, and the mean poll is about half as long. */
    assert_between(measured_load(), 0.085, figures->plan.predicted_load);
}

static void compensation_leaves_time_to_collect_the_last_frame(void **state) {
    (void)state;
    scenario with_bus = proctor;
    with_bus.probes = 1;
    with_bus.receive_ns = 8 * US;
    const char *forms[] = {
        "--period=500000 --warmup-cycles=200 --cycles=5000 --compensation=baseline",
        "--period=500000 --warmup-cycles=200 --cycles=5000 --compensation=subtasks"};
    for (size_t i = 0; i < 2; i++) {
        sim_prepare(with_bus, forms[i]);
        sim_run();
        assert_between(jmax_ns(), 0, 3600. / 37);
    }
}

static void other_subtask_periods_cost_more(void **state) {
    (void)state;
    sim_prepare(proctor,
                "--period=500000 --compensation=subtasks --subtask-period=50000 --cycles=100");
    sim_run();
    assert_between(figures->plan.predicted_load, 0.135, 0.145); /* figure 10's 14 % */
    sim_prepare(proctor,
                "--period=500000 --compensation=subtasks --subtask-period=10000 --cycles=100");
    sim_run();
    assert_between(measured_load(), 0.18, 0.24);
}

static void adaptive_margin_follows_the_latency_both_ways(void **state) {
    (void)state;
    for (int64_t most_ns = 8 * US; most_ns <= 200 * US; most_ns *= 5) {
        sim_prepare((scenario){.least_latency_ns = most_ns / 2, .most_latency_ns = most_ns},
                    "--compensation=adaptive --warmup-cycles=1000 --cycles=2000");
        sim_run();
        assert_between(figures->plan.margin_ns, most_ns, 1.5 * (double)most_ns + 5000);
        assert_between(figures->lateness.max_ns, 0, 2 * CLOCK_READ_NS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_sleep_shows_the_latency_but_keeps_the_mean),
        cmocka_unit_test(relative_sleep_adds_the_latency_to_every_period),
        cmocka_unit_test(spinning_sleep_is_punctual_and_sleeps_in_every_cycle),
        cmocka_unit_test(spin_longer_than_the_period_is_cut_down),
        cmocka_unit_test(work_that_reaches_the_margin_still_leaves_a_sleep),
        cmocka_unit_test(baseline_compensation_costs_one_to_two_jmax),
        cmocka_unit_test(too_small_a_jmax_misses_targets),
        cmocka_unit_test(subtasks_take_the_optimum_of_the_paper),
        cmocka_unit_test(compensation_leaves_time_to_collect_the_last_frame),
        cmocka_unit_test(other_subtask_periods_cost_more),
        cmocka_unit_test(adaptive_margin_follows_the_latency_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
