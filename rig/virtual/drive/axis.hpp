// One axis of CiA 402 (IEC 61800-7-201): the power state machine, and the modes of operation.
#ifndef WIRETICK_DRIVE_AXIS_HPP
#define WIRETICK_DRIVE_AXIS_HPP

#include "motor.hpp"

#include <cstdint>

namespace wiretick {

// What the master sets. dictionary.cpp gives each its index and its default.
struct Commands {
    std::uint16_t controlword;
    std::int8_t mode;
    std::int32_t position, interpolated_position, position_offset, home_offset;
    std::int32_t velocity, velocity_offset;
    std::int16_t torque, torque_offset;
    std::uint16_t most_torque, most_positive_torque, most_negative_torque;
    std::uint32_t following_window;
    std::uint16_t following_timeout_ms;
    std::int16_t quick_stop_option;
    std::uint32_t quick_stop_deceleration;
};

struct Feedback {
    std::uint16_t statusword, error_code;
    std::uint8_t error_register;
    std::int8_t mode;
    std::int32_t position, position_demand, following_error;
    std::int32_t velocity, velocity_demand;
    std::int16_t torque;
};

// CiA 301 and CiA 402, error codes.
enum class DriveError : std::uint16_t {
    none = 0,
    communication = 0x8100,
    following = 0x8611,
    synchronisation = 0x8700,
};

class Axis {
public:
    // Moves the motor through the time that has passed, as was commanded before it, and only then
    // takes the new commands. So a set-point is reached one step after it is taken.
    void step(double step_s, const Commands &commands);

    // A motor that has power is stopped, and the axis ends in Fault. Any other takes no harm.
    void trip(DriveError error);

    [[nodiscard]] Feedback feedback() const;

private:
    // The values are those of the statusword's bits 0 to 3, 5 and 6.
    enum class State : std::uint8_t {
        switch_on_disabled = 0x40,
        ready_to_switch_on = 0x21,
        switched_on = 0x23,
        operation_enabled = 0x27,
        quick_stop_active = 0x07,
        fault_reaction_active = 0x0F,
        fault = 0x08,
    };

    void move(double step_s);
    [[nodiscard]] double wanted_torque(double step_s);
    [[nodiscard]] double velocity_towards(double target, double step_s);
    [[nodiscard]] double slowed(double deceleration, double step_s) const;
    void watch_following_error(double step_s);
    [[nodiscard]] State next_state(unsigned risen_bits) const;
    [[nodiscard]] bool has_power() const;
    [[nodiscard]] bool is_still() const;
    [[nodiscard]] bool follows_commands() const;
    [[nodiscard]] bool follows_position() const;

    Motor motor_;
    Commands commands_{};
    State state_ = State::switch_on_disabled;
    DriveError error_ = DriveError::none;
    std::int8_t mode_ = 0;
    double position_demand_ = 0;
    double velocity_demand_ = 0;
    double torque_ = 0;
    double lagging_s_ = 0; // for how long the following error has been outside its window
    bool is_limited_ = false;
    bool is_homed_ = false;
};

} // namespace wiretick

#endif
