#include "recorder/clocks.h"

enum { ATTEMPTS = 4 };
/* A clock that leaves its line by more is not drawn straight from one pair to the next. */
static const double LARGEST_BEND_NS = 1000;
/* The fastest that ntpd slews, and how much a time daemon changes a rate as a matter of course. */
static const double FIRST_SLEW_ERROR = 500e-6, USUAL_CHANGE = 10e-6;

clocks_pair clocks_read(const wiretick_clock *clock, clockid_t own) {
    clocks_pair tightest = {0, 0, INT64_MAX};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const int64_t before_ns = wiretick_clock_ns(clock), own_ns = wiretick_system_ns(own);
        const int64_t error_ns = (wiretick_clock_ns(clock) - before_ns) / 2;
        if (error_ns < tightest.error_ns) {
            tightest = (clocks_pair){before_ns + error_ns, own_ns, error_ns};
        }
    }
    return tightest;
}

void clocks_extend(clocks_line *line, clocks_pair pair) {
    const double passed_ns = (double)(pair.own_ns - line->last.own_ns);
    const double gained_ns = (double)(pair.log_ns - line->last.log_ns) - passed_ns;
    const double error_ns = (double)(pair.error_ns + line->last.error_ns);
    if (!line->last.log_ns || passed_ns <= 0) {
        *line = (clocks_line){pair, 0, FIRST_SLEW_ERROR, pair.log_ns};
        return;
    }
    const double bend_ns = gained_ns - line->slew * passed_ns;
    const double most_ns = LARGEST_BEND_NS + error_ns + line->slew_error * passed_ns;
    if (bend_ns > most_ns || -bend_ns > most_ns) {
        line->steady_from_ns = pair.log_ns;
    }
    line->last = pair;
    line->slew = gained_ns / passed_ns;
    line->slew_error = USUAL_CHANGE + error_ns / passed_ns;
}

void clocks_date(const clocks_line *line, hooks_event *wait) {
    if (wait->wait.began_ns < line->steady_from_ns) {
        wait->kind = HOOKS_COARSE_WAIT;
        wait->wait.deadline_ns = wait->time_ns;
        return;
    }
    const int64_t ahead_ns = wait->wait.own_deadline_ns - line->last.own_ns;
    wait->wait.deadline_ns =
        line->last.log_ns + ahead_ns + (int64_t)(line->slew * (double)ahead_ns);
}
