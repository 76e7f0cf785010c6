// A drive from PRE-OP on: its process data, and what it does when frames are late or stop.
#include "drive_rig.hpp"

namespace {

// The default PDOs, of 14 bytes each.
enum : std::size_t { CONTROLWORD = 0, TARGET = 2, VELOCITY = 6, MODE = 12 };
enum : std::size_t { STATUSWORD = 14, POSITION = 16, MODE_DISPLAY = 26 };

Bytes image;

unsigned exchange(int count = 1) {
    unsigned working_counter = 0;
    for (int i = 0; i < count; i++) {
        working_counter = cycle(image);
    }
    return working_counter;
}

void enable(std::size_t controlword, std::size_t statusword) {
    for (const unsigned word : {0x80U, 0x06U, 0x07U, 0x0FU}) {
        fw_store(&image[controlword], 2, word);
        assert_int_equal(exchange(2), 3);
    }
    assert_int_equal(load(&image[statusword], 2) & 0x6F, 0x27);
}

// With SYNC0, frames come half a period before each pulse.
void operate(bool with_sync0) {
    image.assign(28, 0);
    map_process_data(14, 14);
    const std::int64_t first_frame_ns = net.now_ns + 10 * MS;
    if (with_sync0) {
        start_sync0(MS, MS / 2);
    }
    request_state(SAFEOP);
    request_state(OP);
    assert_status(OP, 0);
    run_for(first_frame_ns - net.now_ns);
    enable(CONTROLWORD, STATUSWORD);
}

// Without a frame, which would shift those that follow.
#define assert_peeked_status(status, code)                                                         \
    assert_int_equal(peek(0, 0x0130, 2) << 16 | peek(0, 0x0134, 2), (status) << 16 | (code))

void test_sync_managers_must_be_as_long_as_the_pdos(void ** /*state*/) {
    assert_int_equal(write_list(0x1600, 4, {0x60400010, 0x607A0020}), 0);
    for (const auto &[outputs, inputs, code] : std::vector<std::array<std::uint16_t, 3>>{
             {14, 14, 0x1D}, {5, 14, 0x1D}, {6, 15, 0x1E}, {6, 0, 0x1E}}) {
        map_process_data(outputs, inputs);
        request_state(SAFEOP | ACKNOWLEDGE);
        assert_status(PREOP | ERROR, code);
    }
    assert_int_equal(write_list(0x1C12, 2, {}), 0);
    request_state(SAFEOP | ACKNOWLEDGE);
    assert_status(PREOP | ERROR, 0x25);

    assert_int_equal(write_list(0x1C12, 2, {0x1600}), 0);
    map_process_data(6, 14);
    request_state(SAFEOP | ACKNOWLEDGE);
    assert_status(SAFEOP, 0);
    assert_int_equal(download(0x1600, 0, 1, 0), 0x08000022);
    assert_int_equal(download(0x1C13, 0, 1, 0), 0x08000022);
}

void test_process_data_follow_the_assignment_to_the_bit(void ** /*state*/) {
    assert_int_equal(write_list(0x1602, 4, {0x00000004, 0x60710010, 0x00000004}), 0);
    assert_int_equal(write_list(0x1601, 4, {0x60FE0120}), 0);
    assert_int_equal(write_list(0x1C12, 2, {0x1602, 0x1601}), 0);
    assert_int_equal(write_list(0x1A00, 4, {0x1C322001, 0x60710010, 0x60610008}), 0);
    map_process_data(7, 4);
    request_state(SAFEOP);
    image = {0x4F, 0x23, 0xF1, 1, 2, 3, 4, 0, 0, 0, 0};
    exchange(2);
    assert_int_equal(upload(0x6071, 0), 0); // outputs count only in OP
    request_state(OP);
    exchange(2);
    assert_int_equal(upload(0x6071, 0), 0x1234);
    assert_int_equal(upload(0x60FE, 1), 0x04030201);
    assert_int_equal(load(&image[7], 4), 0x1234U << 1 | 8U << 17);
}

void test_a_target_is_read_back_two_frames_later(void ** /*state*/) {
    for (const bool with_sync0 : {false, true}) {
        with_own_drive(nullptr);
        assert_int_equal(download(0x10F1, 2, 2, 0), 0); // no frames come during the SDOs below
        operate(with_sync0);
        for (unsigned frame = 1; frame <= 20; frame++) {
            fw_store(&image[TARGET], 4, std::uint64_t{100} * frame);
            exchange();
            assert_int_equal(load(&image[POSITION], 4), frame > 2 ? 100 * (frame - 2) : 0);
        }
        assert_int_equal(image[MODE_DISPLAY], 8);
        assert_int_equal(upload(0x1C32, 1), with_sync0 ? 2 : 1);
        assert_int_equal(upload(0x1C32, 2), MS);
    }
}

// Each miss adds 3, and the limit must be exceeded.
void test_sync_error_comes_with_the_pulse_that_exceeds_the_limit(void ** /*state*/) {
    for (const auto &[limit, misses] :
         std::vector<std::array<unsigned, 2>>{{2, 1}, {3, 2}, {4, 2}, {6, 3}, {100, 34}}) {
        with_own_drive(nullptr);
        assert_int_equal(upload(0x10F1, 2), 4);
        assert_int_equal(download(0x10F1, 2, 2, limit), 0);
        operate(true);
        run_for(misses * MS - MS / 2 - US);
        assert_peeked_status(OP, 0);
        run_for(2 * US);
        assert_peeked_status(SAFEOP | ERROR, 0x1A);
        assert_bytes(fetch(), {10, 0, 0, 0, 0, 0x33, 0, 0x10, 0x00, 0x87, 0x11, 0x1A, 0, 0, 0, 0});
        assert_int_equal(upload(0x1C32, 0x0B), misses);
        assert_int_equal(upload(0x1C33, 0x20), 1);
    }
}

void test_a_frame_is_late_if_it_ends_after_the_pulse(void ** /*state*/) {
    assert_int_equal(download(0x10F1, 2, 2, 2), 0);
    operate(true);
    constexpr std::int64_t frame_ns = 80 * (8 + 60 + 4);
    run_for(MS / 2 - frame_ns - US);
    exchange();
    assert_peeked_status(OP, 0);
    run_for(2 * US);
    exchange();
    assert_peeked_status(SAFEOP | ERROR, 0x1A);
}

void test_three_good_cycles_make_up_for_a_miss_and_two_do_not(void ** /*state*/) {
    operate(true);
    for (int i = 0; i < 50; i++) {
        run_for(MS);
        assert_int_equal(exchange(3), 3);
    }
    for (const unsigned expected : {3U, 3U, 1U}) { // the counter reaches 3, 4 and 5
        run_for(MS);
        assert_int_equal(exchange(2), expected);
    }
}

void test_after_a_sync_error_the_master_acknowledges_resets_and_goes_on(void ** /*state*/) {
    operate(true);
    image[MODE] = 9;
    fw_store(&image[VELOCITY], 4, 500'000);
    exchange(10);
    run_for(2 * MS);
    assert_int_equal(exchange(), 1); // the outputs are refused
    assert_int_equal(load(&image[STATUSWORD], 2) & 0x4F, 0x0F);
    exchange(10);
    assert_int_equal(load(&image[STATUSWORD], 2) & 0x4F, 0x08);
    const std::uint64_t position = load(&image[POSITION], 4);
    assert_int_equal(load(&fetch().at(8), 2), 0x8700);
    assert_int_equal(upload(0x603F, 0), 0x8700);

    request_state(OP);
    assert_status(SAFEOP | ERROR, 0x1A);
    request_state(OP | ACKNOWLEDGE);
    assert_int_equal(exchange(3), 3);
    assert_int_equal(load(&image[STATUSWORD], 2) & 0x4F, 0x08);
    assert_int_equal(load(&image[POSITION], 4), position);
    enable(CONTROLWORD, STATUSWORD);
    assert_int_equal(load(&fetch().at(6), 5), 0x1000); // the error is gone
}

void test_without_a_limit_the_watchdog_stops_the_drive(void ** /*state*/) {
    for (const bool with_sync0 : {false, true}) {
        with_own_drive(nullptr);
        assert_int_equal(download(0x10F1, 2, 2, with_sync0 ? 0 : 4), 0);
        operate(with_sync0);
        run_for(99 * MS - 10 * US);
        assert_peeked_status(OP, 0);
        run_for(2 * MS);
        assert_peeked_status(SAFEOP | ERROR, 0x1B);
        assert_int_equal(load(&fetch().at(8), 5), 0x001B118100);
        assert_int_equal(upload(0x6041, 0) & 0x4F, 0x08);
    }
}

void test_an_emergency_goes_before_the_answer_to_a_waiting_request(void ** /*state*/) {
    operate(false);
    ecat_write(0, 0x0120, 2, SAFEOP);
    while (peek(0, 0x0130, 1) != SAFEOP) {
        run_for(STEP_NS);
    }
    assert_int_equal(peek(0, 0x080D, 1) & 0x08, 0); // it is not in the mailbox yet
    post({10, 0, 0, 0, 0, 0x03, 0, 0x20, 0x40, 0x3F, 0x60, 0});
    assert_int_equal(load(&fetch().at(6), 4), 0x81001000);
    assert_int_equal(load(&fetch().at(12), 2), 0x8100);
}

void test_leaving_op_is_no_fault_once_the_drive_is_disabled(void ** /*state*/) {
    operate(false);
    image[CONTROLWORD] = 0x07;
    exchange();
    request_state(PREOP);
    assert_true(fetch().empty());
    assert_int_equal(upload(0x6041, 0) & 0x4F, 0x40);
}

// 0x1701 holds the set-point of mode 7 and the controlword; 0x1B01 the position and the statusword.
void test_the_akds_fixed_pdos_move_the_motor(void ** /*state*/) {
    plug_in(akd_image());
    assert_int_equal(download(0x6060, 0, 1, 7), 0);
    map_process_data(6, 6);
    request_state(SAFEOP);
    request_state(OP);
    image.assign(12, 0);
    enable(4, 10);
    fw_store(image.data(), 4, 5000);
    exchange(30);
    assert_int_equal(load(&image[6], 4), 0);
    image[4] = 0x1F;
    exchange(30);
    assert_int_equal(load(&image[6], 4), 5000);
}

// Its outputs' three buffers have 64 bytes before the inputs begin.
void test_the_akds_vendor_objects_are_mapped_as_far_as_there_is_room(void ** /*state*/) {
    plug_in(akd_image());
    assert_int_equal(write_list(0x1C12, 2, {0x1725, 0x1702}), 0);
    assert_int_equal(write_list(0x1C13, 2, {0x1B20}), 0);
    map_process_data(22, 32);
    request_state(SAFEOP);
    assert_status(PREOP | ERROR, 0x1D);
    assert_int_equal(write_list(0x1C12, 2, {0x1725}), 0);
    map_process_data(16, 32);
    request_state(SAFEOP | ACKNOWLEDGE);
    request_state(OP);
    image.assign(48, 0);
    fw_store(&image[12], 2, 0xBEEF);
    enable(0, 16 + 24);
    assert_int_equal(upload(0x3470, 3), 0xBEEF);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        DRIVE_TEST(test_sync_managers_must_be_as_long_as_the_pdos),
        DRIVE_TEST(test_process_data_follow_the_assignment_to_the_bit),
        DRIVE_TEST(test_a_target_is_read_back_two_frames_later),
        DRIVE_TEST(test_sync_error_comes_with_the_pulse_that_exceeds_the_limit),
        DRIVE_TEST(test_a_frame_is_late_if_it_ends_after_the_pulse),
        DRIVE_TEST(test_three_good_cycles_make_up_for_a_miss_and_two_do_not),
        DRIVE_TEST(test_after_a_sync_error_the_master_acknowledges_resets_and_goes_on),
        DRIVE_TEST(test_without_a_limit_the_watchdog_stops_the_drive),
        DRIVE_TEST(test_an_emergency_goes_before_the_answer_to_a_waiting_request),
        DRIVE_TEST(test_leaving_op_is_no_fault_once_the_drive_is_disabled),
        DRIVE_TEST(test_the_akds_fixed_pdos_move_the_motor),
        DRIVE_TEST(test_the_akds_vendor_objects_are_mapped_as_far_as_there_is_room),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
