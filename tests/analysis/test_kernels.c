// The kernels on wild input, under the sanitizers. The Python tests check their figures.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analysis.h"

enum { EVENTS = 400, PERIOD = 1000, SEEDS = 40 };

static const struct analysis_grid GRID = {.period = PERIOD, .tolerance = 20, .rate_error = 1e-6};

static uint64_t draw(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}

// Mostly whole periods, with bunches, glitches and gaps of any length between them.
static void wild_times(uint64_t seed, int64_t *ticks) {
    ticks[0] = -(INT64_C(1) << 61);
    for (size_t i = 1; i < EVENTS; i++) {
        const int64_t odd[] = {
            0, 1, PERIOD / 3, INT64_C(3) * PERIOD, INT64_C(70000) * PERIOD, INT64_C(1) << 53};
        const uint64_t choice = draw(&seed) % 60;
        ticks[i] = ticks[i - 1] + (choice < 6 ? odd[choice] : PERIOD);
    }
}

static void number_all(const int64_t *ticks, int64_t *cycle) {
    struct analysis_grid grid = GRID;
    cycle[0] = 0;
    assert_int_equal(analysis_number(&grid, ticks, EVENTS, 1, cycle), EVENTS - 1);
}

static void test_numbers_never_decrease_and_do_not_depend_on_the_cuts(void **state) {
    (void)state;
    struct analysis_grid grid = GRID;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        int64_t ticks[EVENTS];
        int64_t whole[EVENTS];
        int64_t cut[EVENTS] = {0};
        wild_times(seed, ticks);
        number_all(ticks, whole);
        size_t at = 0;
        for (size_t end = 1; end <= EVENTS; end++) {
            at += analysis_number(&grid, ticks + at, end - at, end == EVENTS, cut + at);
        }
        assert_memory_equal(whole, cut, sizeof whole);
        for (size_t i = 1; i < EVENTS; i++) {
            assert_true(whole[i] >= whole[i - 1]);
        }
    }
}

// Adds the slips that one call found to the steps of the numbers.
static size_t add_slips(const int64_t *ticks, const int64_t *cycle, size_t count, int64_t final,
                        int64_t *added) {
    struct analysis_grid grid = GRID;
    int64_t *slips = malloc(2 * count * sizeof *slips);
    const size_t certain = analysis_slips(&grid, ticks, cycle, count, final, slips);
    for (int64_t i = 0; i < slips[0]; i++) {
        added[slips[2 * i + 1]] += slips[2 * i + 2];
    }
    free(slips);
    return certain;
}

static void test_slips_keep_the_numbers_in_order_and_do_not_depend_on_the_cuts(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        int64_t ticks[EVENTS];
        int64_t cycle[EVENTS];
        int64_t whole[EVENTS] = {0};
        int64_t cut[EVENTS] = {0};
        wild_times(seed + SEEDS, ticks);
        number_all(ticks, cycle);
        wild_times(seed, ticks);
        assert_int_equal(add_slips(ticks, cycle, EVENTS, 1, whole), EVENTS - 1);
        size_t at = 0;
        for (size_t end = 1; end <= EVENTS; end++) {
            at += add_slips(ticks + at, cycle + at, end - at, end == EVENTS, cut + at);
        }
        assert_memory_equal(whole, cut, sizeof whole);
        for (size_t i = 1; i < EVENTS; i++) {
            assert_true(!whole[i] || cycle[i] + whole[i] > cycle[i - 1]);
        }
    }
}

static void test_both_passes_account_for_every_event(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        int64_t ticks[EVENTS];
        int64_t cycle[EVENTS];
        int64_t periods[EVENTS];
        wild_times(seed, ticks);
        number_all(ticks, cycle);
        struct analysis_scan scan = {.period = PERIOD, .nominal = PERIOD};
        analysis_scan(&scan, ticks, cycle, EVENTS, periods);
        assert_int_equal(cycle[EVENTS - 1], EVENTS - 1 + scan.absent - scan.repeats);

        struct analysis_line line = {ticks[0], 0, PERIOD, 0, 1, 1000, 0, 0, 0, 0};
        const double knot_x[] = {0, 100, 1e9};
        const double knot_y[] = {0, 5, -5};
        double tie[EVENTS];
        int64_t quanta[2][EVENTS];
        analysis_tie(&line, knot_x, knot_y, 3, ticks, cycle, EVENTS, tie, quanta[0], quanta[1]);

        struct analysis_stability *stability = calloc(1, sizeof *stability);
        for (int i = 0; i < ANALYSIS_ADEV_TAUS; i++) {
            stability->adev[i].step = INT64_C(1) << i;
        }
        analysis_stability_add(stability, cycle, 0, tie, EVENTS);
        analysis_stability_end(stability);
        const double longest = stability->mtie[ANALYSIS_MTIE_LEVELS - 1];
        assert_true(stability->mtie[0] <= longest && longest <= line.tie_max - line.tie_min);
        free(stability);
    }
}

static void test_the_histogram_has_a_bin_for_every_integer(void **state) {
    (void)state;
    struct analysis_histogram *histogram = calloc(1, sizeof *histogram);
    const int64_t values[] = {INT64_MIN, -65537, -65536, 0, 65535, 65536, INT64_MAX};
    analysis_count(histogram, values, sizeof values / sizeof *values);
    assert_int_equal(histogram->far_count, 4);
    assert_int_equal(histogram->near[0] + histogram->near[(2 << ANALYSIS_EXACT_BITS) - 1], 2);
    free(histogram);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_never_decrease_and_do_not_depend_on_the_cuts),
        cmocka_unit_test(test_slips_keep_the_numbers_in_order_and_do_not_depend_on_the_cuts),
        cmocka_unit_test(test_both_passes_account_for_every_event),
        cmocka_unit_test(test_the_histogram_has_a_bin_for_every_integer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
