#include "simulated.h"

#include <stdio.h>

#include "bus/acyclic.h"
#include "bus/bytes.h"
#include "generated/probe.h"
#include "runtime/lifetime.h"

enum { QUEUE = 256, LRW = 12, FRMW = 14 };

simulation sim;

static struct {
    uint8_t bytes[LINK_MAX_FRAME];
    size_t size;
    int64_t due_ns;
} queue[QUEUE];
static unsigned queued, dequeued;
static uint64_t random_state;
static int64_t stepped_ns;

uint64_t sim_random(void) {
    random_state = random_state * 2862933555777941757U + 3037000493U;
    return random_state >> 24;
}

void sim_check_between(double value, double least, double most, const char *file, int line) {
    if (!(value >= least && value <= most)) {
        print_error("%g is not between %g and %g\n", value, least, most);
        _fail(file, line);
    }
}

/* ---- Time ---- */

int64_t timebase_now_ns(void) {
    sim.now_ns += CLOCK_READ_NS;
    return sim.now_ns + stepped_ns;
}

int64_t timebase_sleep_until(int64_t time_ns) {
    if (time_ns - stepped_ns > sim.now_ns) {
        uint64_t range_ns = (uint64_t)(sim.given.most_latency_ns - sim.given.least_latency_ns);
        int64_t woke_ns = time_ns - stepped_ns + sim.given.least_latency_ns +
                          (int64_t)(sim_random() % (range_ns + 1));
        sim.slept_ns += woke_ns - sim.now_ns - sim.given.service_ns;
        sim.now_ns = woke_ns;
        sim.sleeps++;
    }
    return timebase_now_ns();
}

int64_t timebase_sleep_and_hold_timers(int64_t time_ns) {
    return timebase_sleep_until(time_ns);
}

int64_t timebase_thread_cpu_ns(void) {
    return sim.now_ns - sim.slept_ns;
}

void timebase_step(int64_t by_ns) {
    stepped_ns += by_ns;
}

/* ---- The process ---- */

bool lifetime_fail(const char *format, ...) {
    (void)format;
    sim.failures++;
    return false;
}

const char *lifetime_error(void) {
    return sim.failures ? "failed" : NULL;
}

bool lifetime_ending(void) {
    return sim.failures > 0;
}

int64_t lifetime_now_ns(void) {
    return sim.now_ns;
}

bool acyclic_expects_answer(void) {
    return false;
}

void acyclic_deliver(const uint8_t *frame, size_t size) {
    (void)frame;
    (void)size;
}

void acyclic_loop_ended(void) {}

/* ---- The link, and the probes on it ---- */

void sim_give_frame(const uint8_t *frame, size_t size, int64_t due_ns) {
    assert_true(queued - dequeued < QUEUE);
    memcpy(queue[queued % QUEUE].bytes, frame, size);
    queue[queued % QUEUE].size = size;
    queue[queued++ % QUEUE].due_ns = due_ns;
}

bool sim_take_frame(uint8_t *frame, size_t *size) {
    if (dequeued == queued) {
        return false;
    }
    *size = queue[dequeued % QUEUE].size;
    memcpy(frame, queue[dequeued++ % QUEUE].bytes, *size);
    return true;
}

static bool strikes(int64_t every) {
    return every && sim.task.cycle % every == 0;
}

static unsigned serve_process_data(uint8_t command, uint8_t *data, int from, int length) {
    unsigned working_counter = 0;
    for (int i = 0; i < sim.image.slave_count; i++) {
        int outputs = sim.image.slaves[i].output_offset - from;
        int inputs = sim.image.slaves[i].input_offset - from;
        if (outputs >= 0 && outputs + (int)PROBE_OUTPUTS_SIZE <= length) {
            working_counter += command == LRW ? 2 : 1;
            if (i == 0) {
                sim.arrivals[bytes_u16(data + outputs)].echo = data[PROBE_OUTPUTS_ECHO_OFFSET];
            }
        }
        if (inputs >= 0 && inputs + (int)PROBE_INPUTS_SIZE <= length) {
            working_counter++;
            memset(data + inputs, i + 1, PROBE_INPUTS_SIZE);
            data[inputs + (int)PROBE_INPUTS_STIMULUS_OFFSET] =
                sim.stimulus_from_cycle && sim.task.cycle > sim.stimulus_from_cycle;
        }
    }
    return working_counter - strikes(sim.given.spoil_every);
}

void link_clear_way(void) {}

bool link_send(const uint8_t *frame, size_t size) {
    if (strikes(sim.given.refuse_every) || strikes(sim.given.lose_every)) {
        return !strikes(sim.given.refuse_every);
    }
    uint8_t bytes[LINK_MAX_FRAME];
    memcpy(bytes, frame, size);
    for (uint8_t *datagram = bytes + FRAME_DATAGRAMS; datagram < bytes + size;) {
        int length = bytes_u16(datagram + DATAGRAM_LENGTH) & 0x7FF;
        uint8_t *data = datagram + DATAGRAM_DATA;
        unsigned working_counter = (unsigned)sim.image.slave_count;
        if (datagram == bytes + FRAME_DATAGRAMS) {
            working_counter =
                serve_process_data(*datagram, data, bytes_u16(datagram + DATAGRAM_ADDRESS), length);
        } else if (*datagram == FRMW) {
            int64_t system_ns = sim.given.dc_origin_ns + sim.now_ns +
                                (int64_t)((double)sim.now_ns * sim.given.dc_ppm / 1e6);
            bytes_put_u32(data, (uint32_t)system_ns);
            bytes_put_u32(data + 4, (uint32_t)(system_ns >> 32));
            sim.arrivals[sim.task.cycle].system_ns = system_ns;
        } else {
            data[0] = WIRETICK_OP;
        }
        bytes_put_u16(data + length, working_counter);
        datagram += DATAGRAM_OVERHEAD + length;
    }
    int64_t held_ns = strikes(sim.given.hold_every) ? sim.given.hold_ns : 0;
    sim_give_frame(bytes, size, sim.now_ns + sim.given.round_trip_ns + held_ns);
    return true;
}

size_t link_receive(uint8_t frame[LINK_MAX_FRAME]) {
    size_t size = 0;
    sim.now_ns += sim.given.receive_ns;
    if (queue[dequeued % QUEUE].due_ns <= sim.now_ns) {
        sim_take_frame(frame, &size);
    }
    return size;
}

void link_wait(int64_t timeout_ns) {
    int64_t due_ns = dequeued == queued ? INT64_MAX : queue[dequeued % QUEUE].due_ns;
    int64_t waited_ns = timebase_clamp(due_ns - sim.now_ns, 0, timeout_ns);
    sim.now_ns += waited_ns;
    sim.slept_ns += waited_ns;
    sim.link_waits++;
}

/* ---- A run ---- */

void sim_lay_out_probes(int count) {
    process_image *image = &sim.image;
    image->slave_count = count;
    image->reference_clock = 0x1001;
    image->output_size = (uint16_t)((unsigned)count * PROBE_OUTPUTS_SIZE);
    image->size = (uint16_t)(image->output_size + (unsigned)count * PROBE_INPUTS_SIZE);
    for (unsigned i = 0; i < (unsigned)count; i++) {
        image->slaves[i] = (image_slave){
            .output_offset = (uint16_t)(i * PROBE_OUTPUTS_SIZE),
            .output_size = PROBE_OUTPUTS_SIZE,
            .input_offset = (uint16_t)(image->output_size + i * PROBE_INPUTS_SIZE),
            .input_size = PROBE_INPUTS_SIZE,
            .is_probe = true,
        };
    }
}

void sim_prepare(scenario given, const char *arguments) {
    memset(&sim, 0, sizeof sim);
    sim.given = given;
    sim.now_ns = SECOND;
    queued = dequeued = 0;
    random_state = 1;
    stepped_ns = 0;

    static char line[512];
    snprintf(
        line, sizeof line,
        "master --period=1000000 --log=- --status=- --tuning=none --priority=1 --spin=50000 %s",
        arguments);
    char *words[32];
    int count = 0;
    for (char *word = strtok(line, " "); word; word = strtok(NULL, " ")) {
        words[count++] = word;
    }
    assert_true(settings_parse(&sim.asked, count, words));

    sim.log = (wiretick_log){.ring = sim.records, .capacity = MOST_CYCLES};
    sim.task.asked = &sim.asked;
    sim.task.log = &sim.log;
    sim.task.operational = true;
    if (given.probes) {
        sim_lay_out_probes(given.probes);
        assert_true(exchange_start(&sim.frames, &sim.image, sim.asked.period_ns));
        sim.task.image = &sim.image;
        sim.task.frames = &sim.frames;
    }
}

void sim_run(void) {
    tunings_reserve_cpu(&sim.asked.tuning);
    loop_run(&sim.task);
}
