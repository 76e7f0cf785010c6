// The power state machine, and the motor against values worked out by hand.
#include "drive_rig.hpp"

namespace {

using wiretick::DriveError;

enum : unsigned {
    DISABLED = 0x40,
    READY = 0x21,
    ON = 0x23,
    ENABLED = 0x27,
    STOPPING = 0x07,
    REACTING = 0x0F,
    FAULT = 0x08,
};

struct Rig {
    wiretick::Axis axis;
    wiretick::Commands commands{};

    explicit Rig(std::int8_t mode) {
        commands.mode = mode;
        commands.most_torque = commands.most_positive_torque = commands.most_negative_torque = 3000;
        commands.following_window = UINT32_MAX;
        commands.quick_stop_option = 2;
        commands.quick_stop_deceleration = 100'000'000;
    }

    wiretick::Feedback run(int milliseconds = 1) {
        for (int i = 0; i < milliseconds; i++) {
            axis.step(1e-3, commands);
        }
        return axis.feedback();
    }

    unsigned control(std::uint16_t word, int milliseconds = 1) {
        commands.controlword = word;
        return run(milliseconds).statusword & 0x6FU;
    }

    void enable() {
        control(0x06);
        control(0x07);
        assert_int_equal(control(0x0F), ENABLED);
    }
};

// CiA 402's table of transitions, from each state that a controlword alone can hold.
void test_every_command_in_every_state(void ** /*state*/) {
    constexpr std::array<std::uint16_t, 5> commands{0x00, 0x02, 0x06, 0x07, 0x0F};
    const std::vector<std::pair<std::vector<std::uint16_t>, std::array<unsigned, 5>>> rows{
        {{}, {DISABLED, DISABLED, READY, DISABLED, DISABLED}},
        {{0x06}, {DISABLED, DISABLED, READY, ON, ON}},
        {{0x06, 0x07}, {DISABLED, DISABLED, READY, ON, ENABLED}},
        {{0x06, 0x0F, 0x0F}, {DISABLED, STOPPING, READY, ON, ENABLED}},
        {{0x06, 0x07, 0x0F, 0x02}, {DISABLED, STOPPING, STOPPING, STOPPING, ENABLED}},
    };
    for (const auto &[way_there, expected] : rows) {
        for (std::size_t i = 0; i < commands.size(); i++) {
            Rig rig(8);
            rig.commands.quick_stop_option = 6;
            for (const std::uint16_t word : way_there) {
                rig.control(word);
            }
            assert_int_equal(rig.control(commands[i]), expected[i]);
        }
    }
}

void test_nothing_moves_unless_operation_is_enabled(void ** /*state*/) {
    Rig rig(9);
    rig.commands.velocity = 1000;
    rig.control(0x06, 10);
    rig.control(0x07, 10);
    assert_int_equal(rig.run().position, 0);
    assert_int_equal(rig.run().statusword, 0x0233);
    rig.control(0x0F);
    assert_int_equal(rig.run(1000).position, 1000);
    assert_int_equal(rig.run().statusword, 0x1237);
}

void test_torque_accelerates_the_load_against_its_friction(void ** /*state*/) {
    Rig rig(10);
    rig.commands.torque = 900;
    rig.commands.torque_offset = 100;
    rig.enable();
    // 1e8 counts/s^2 for 1 ms, over 1.002.
    wiretick::Feedback seen = rig.run();
    assert_int_equal(seen.velocity, 99'800);
    assert_int_equal(seen.position, 100);
    assert_int_equal(seen.torque, 1000);
    // After one time constant, calculus gives 5e7 (1 - 1/e) and 2.5e7 / e. Steps of a 500th of it
    // are good to two parts in a thousand.
    seen = rig.run(499);
    assert_in_range(seen.velocity, 31'606'028 - 63'000, 31'606'028 + 63'000);
    assert_in_range(seen.position, 9'196'986 - 18'400, 9'196'986 + 18'400);
    assert_int_equal(rig.run(12'000).velocity, 50'000'000);
}

void test_velocity_is_reached_within_the_torque_limit(void ** /*state*/) {
    Rig rig(9);
    rig.commands.velocity = -250'000;
    rig.commands.most_negative_torque = 1000;
    rig.enable();
    assert_int_equal(rig.run().velocity, -99'800);
    wiretick::Feedback seen = rig.run();
    assert_int_equal(seen.velocity, -199'402); // (99,800.4 + 100,000) / 1.002
    assert_int_equal(seen.statusword & 0x0800, 0x0800);
    seen = rig.run();
    assert_int_equal(seen.velocity, -250'000);
    assert_int_equal(seen.torque, -511); // (250,500 - 199,401.6) / 100
    assert_int_equal(seen.statusword & 0x0800, 0);
    assert_int_equal(rig.run().torque, -5); // the friction
}

void test_position_follows_a_step_behind_and_wraps_round(void ** /*state*/) {
    Rig rig(6);
    rig.enable();
    rig.commands.home_offset = rig.commands.position = INT32_MAX - 450;
    rig.control(0x1F);
    assert_int_equal(rig.run().statusword & 0x3400, 0x1400); // homing is attained
    rig.commands.mode = 8;
    for (int i = 0; i < 10; i++) {
        const std::int32_t before = rig.commands.position;
        rig.commands.position = static_cast<std::int32_t>(static_cast<std::uint32_t>(before) + 100);
        const wiretick::Feedback seen = rig.run();
        assert_int_equal(seen.position, before);
        assert_int_equal(seen.velocity, i == 0 ? 0 : 100'000);
        assert_int_equal(seen.following_error, 0);
    }
    assert_int_equal(rig.run().position, INT32_MIN + 549);
}

// At 3e8 counts/s^2 both ways, a million counts take 115 ms at the least.
void test_a_jump_of_the_target_takes_its_time_and_does_not_overshoot(void ** /*state*/) {
    Rig rig(8);
    rig.enable();
    rig.commands.position = 1'000'000;
    assert_in_range(rig.run(114).position, 1, 999'999);
    for (int i = 0; i < 60; i++) {
        assert_in_range(rig.run().position, 1, 1'000'000);
    }
    assert_int_equal(rig.run().position, 1'000'000);
    assert_int_equal(rig.run().velocity, 0);
}

void test_quick_stop_ramps_down_and_then_disables(void ** /*state*/) {
    Rig rig(9);
    rig.commands.velocity = 1'000'000;
    rig.enable();
    rig.run(10);
    assert_int_equal(rig.control(0x0B), STOPPING);
    const std::int32_t start = rig.axis.feedback().position;
    assert_int_equal(rig.control(0x0F, 9), STOPPING); // with option 2 there is no way back
    assert_int_equal(rig.axis.feedback().velocity, 100'000);
    assert_int_equal(rig.control(0x0F), DISABLED);
    assert_int_equal(rig.run().position - start, 4500); // 900 + 800 + ... + 100
}

void test_a_fault_stops_the_motor_and_only_an_edge_resets_it(void ** /*state*/) {
    Rig rig(9);
    rig.axis.trip(DriveError::communication);
    rig.commands.velocity = 300'000;
    rig.enable();
    rig.control(0x8F, 10);
    rig.axis.trip(DriveError::synchronisation);
    assert_int_equal(rig.control(0x80, 2), REACTING);
    assert_int_equal(rig.control(0x80), FAULT);
    assert_int_equal(rig.control(0x0F, 5), FAULT);
    assert_int_equal(rig.run().error_code, 0x8700);
    assert_int_equal(rig.run().error_register, 0x11);
    assert_int_equal(rig.control(0x80), DISABLED);
    assert_int_equal(rig.run().error_code, 0);
}

void test_a_following_error_that_outlasts_its_time_is_a_fault(void ** /*state*/) {
    Rig rig(8);
    rig.commands.following_window = 1000;
    rig.commands.following_timeout_ms = 5;
    rig.commands.most_torque = 0;
    rig.enable();
    rig.commands.position = 1000;
    assert_int_equal(rig.control(0x0F, 50), ENABLED);
    rig.commands.position = 1001;
    assert_int_equal(rig.control(0x0F, 6), ENABLED);
    assert_int_equal(rig.control(0x0F), FAULT);
    assert_int_equal(rig.run().error_code, 0x8611);
    assert_int_equal(rig.run().statusword & 0x2000, 0x2000);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(test_every_command_in_every_state),
        cmocka_unit_test(test_nothing_moves_unless_operation_is_enabled),
        cmocka_unit_test(test_torque_accelerates_the_load_against_its_friction),
        cmocka_unit_test(test_velocity_is_reached_within_the_torque_limit),
        cmocka_unit_test(test_position_follows_a_step_behind_and_wraps_round),
        cmocka_unit_test(test_a_jump_of_the_target_takes_its_time_and_does_not_overshoot),
        cmocka_unit_test(test_quick_stop_ramps_down_and_then_disables),
        cmocka_unit_test(test_a_fault_stops_the_motor_and_only_an_edge_resets_it),
        cmocka_unit_test(test_a_following_error_that_outlasts_its_time_is_a_fault),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
