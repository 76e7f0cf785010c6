// One drive, and what a master does to it. Numbers are spelt out as the standards give them, so
// that a wrong constant in the drive cannot hide.
#ifndef TESTS_RIG_DRIVE_RIG_HPP
#define TESTS_RIG_DRIVE_RIG_HPP

#include "drive/drive.hpp"

extern "C" {
#include "net.h"
}

using wiretick::Bytes;

enum : unsigned { INIT = 1, PREOP = 2, SAFEOP = 4, OP = 8, ERROR = 0x10, ACKNOWLEDGE = 0x10 };

// In place of any earlier one. It is left in PRE-OP. Throws as describe_drive does.
void plug_in(const Bytes &image);
int with_own_drive(void **state);
int unplug(void **state);
#define DRIVE_TEST(test) cmocka_unit_test_setup_teardown(test, with_own_drive, unplug)

Bytes akd_image(); // Kollmorgen's. Skips the test if the public recordings are not there

void run_for(std::int64_t duration_ns);
void request_state(unsigned control);
void map_process_data(std::uint16_t output_size, std::uint16_t input_size);
void start_sync0(std::uint32_t period_ns, std::int64_t first_pulse_in_ns);

#define assert_status(status, code)                                                                \
    assert_int_equal(ecat_read(0, 0x0130, 2) << 16 | ecat_read(0, 0x0134, 2),                      \
                     (status) << 16 | (code))

// A whole mailbox, from its header on. What is fetched ends where its header says, or is empty.
void post(Bytes message);
Bytes fetch();

// From the CoE header on.
Bytes coe(const Bytes &request);

std::uint64_t upload(std::uint16_t index, std::uint8_t subindex);
// These return the abort code.
std::uint64_t download(std::uint16_t index, std::uint8_t subindex, unsigned size,
                       std::uint32_t value);
std::uint64_t write_list(std::uint16_t index, unsigned size,
                         const std::vector<std::uint32_t> &values);

// One frame, after which a millisecond passes. `image` holds the outputs, then the inputs.
// Returns the working counter.
unsigned cycle(Bytes &image);

void assert_bytes(const Bytes &found, const Bytes &expected);

#endif
