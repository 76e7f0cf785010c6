#include "axis.hpp"

#include <algorithm>

namespace wiretick {
namespace {

enum Control : unsigned {
    switch_on = 1U << 0U,
    enable_voltage = 1U << 1U,
    no_quick_stop = 1U << 2U,
    enable_operation = 1U << 3U,
    start = 1U << 4U, // of homing, or of interpolation
    fault_reset = 1U << 7U,
};
enum Status : unsigned {
    voltage_enabled = 1U << 4U,
    remote = 1U << 9U,
    target_reached = 1U << 10U,
    internal_limit = 1U << 11U,
    following_commands = 1U << 12U, // or homing attained
    lagging = 1U << 13U,
};
enum Mode : std::int8_t {
    homing = 6,
    interpolated_position,
    cyclic_position,
    cyclic_velocity,
    cyclic_torque,
};
// Bits of the error register, 0x1001.
enum : std::uint8_t { generic_error = 0x01, communication_error = 0x10, profile_error = 0x20 };

// Of the quick stop's options, 0 takes the power away, and from this one on the axis stays in
// Quick stop active once it stands.
constexpr int first_staying_option = 5;
constexpr double still_velocity = 0.5; // reads as 0
constexpr double brake_deceleration = Motor::gain * Motor::rated_torque;

std::int32_t rounded(double value) {
    return static_cast<std::int32_t>(std::llround(value)); // half a turn of 2^32 wraps
}

} // namespace

void Axis::step(double step_s, const Commands &commands) {
    if (step_s > 0) {
        move(step_s);
        watch_following_error(step_s);
    }
    const unsigned risen_bits = commands.controlword & ~unsigned{commands_.controlword};
    commands_ = commands;
    if (commands.mode >= homing && commands.mode <= cyclic_torque) { // 0 asks for no change
        mode_ = commands.mode;
    }
    state_ = next_state(risen_bits);
    if (state_ == State::switch_on_disabled) {
        error_ = DriveError::none;
    }
    if (state_ == State::operation_enabled && mode_ == homing && (risen_bits & start) != 0) {
        motor_.position = position_demand_ = commands.home_offset;
        is_homed_ = true;
    }
}

void Axis::trip(DriveError error) {
    if (has_power() && error_ == DriveError::none) {
        error_ = error;
        state_ = State::fault_reaction_active;
    }
}

void Axis::move(double step_s) {
    torque_ = 0;
    is_limited_ = false;
    if (has_power()) {
        const double most = std::min<double>(commands_.most_torque, Motor::peak_torque);
        const double wanted = wanted_torque(step_s);
        torque_ = std::clamp(wanted, -std::min<double>(most, commands_.most_negative_torque),
                             std::min<double>(most, commands_.most_positive_torque));
        is_limited_ = torque_ != wanted;
        motor_.step(torque_, step_s);
    } else {
        velocity_demand_ = 0;
        motor_.step(motor_.torque_for(slowed(brake_deceleration, step_s), step_s), step_s);
    }
    if (!follows_position()) {
        position_demand_ = motor_.position;
    }
}

double Axis::wanted_torque(double step_s) {
    if (!follows_commands()) {
        const double asked = commands_.quick_stop_deceleration;
        velocity_demand_ = slowed(asked > 0 ? asked : brake_deceleration, step_s);
    } else if (mode_ == cyclic_torque) {
        velocity_demand_ = motor_.velocity;
        return commands_.torque + commands_.torque_offset;
    } else if (mode_ == cyclic_velocity) {
        velocity_demand_ = static_cast<double>(commands_.velocity) + commands_.velocity_offset;
    } else if (mode_ == cyclic_position) {
        const double target = static_cast<double>(commands_.position) + commands_.position_offset;
        velocity_demand_ = velocity_towards(target, step_s);
    } else {
        velocity_demand_ = velocity_towards(commands_.interpolated_position, step_s);
    }
    return motor_.torque_for(velocity_demand_, step_s);
}

// The target's own velocity, and what closes the gap that the last step left: in one step if it is
// small, and otherwise no faster than half of the torque can brake within it.
double Axis::velocity_towards(double target, double step_s) {
    const double gap = wrapped(position_demand_ - motor_.position);
    const double advance = wrapped(target - position_demand_);
    position_demand_ = wrapped(target);
    const double braking =
        gap > 0 ? commands_.most_negative_torque : commands_.most_positive_torque;
    const double torque =
        std::min<double>({braking, 1.0 * commands_.most_torque, Motor::peak_torque});
    const double closing =
        std::min(std::abs(gap) / step_s, std::sqrt(Motor::gain * torque * std::abs(gap)));
    return advance / step_s + std::copysign(closing, gap);
}

double Axis::slowed(double deceleration, double step_s) const {
    const double change = deceleration * step_s;
    return motor_.velocity - std::clamp(motor_.velocity, -change, change);
}

void Axis::watch_following_error(double step_s) {
    const double gap = std::abs(wrapped(position_demand_ - motor_.position));
    lagging_s_ = std::round(gap) > commands_.following_window ? lagging_s_ + step_s : 0;
    if (std::round(lagging_s_ * 1e6) > commands_.following_timeout_ms * 1e3) {
        trip(DriveError::following);
    }
}

// One transition for each step. The numbers are the standard's.
Axis::State Axis::next_state(unsigned risen_bits) const {
    const auto has = [&](Control bit) { return (commands_.controlword & bit) != 0; };
    const bool stays = commands_.quick_stop_option >= first_staying_option;
    if (state_ == State::fault_reaction_active) {
        // 14. Where the torque's limits leave nothing to stop with, the brake does it.
        return is_still() || (is_limited_ && torque_ == 0) ? State::fault : state_;
    }
    if (state_ == State::fault) {
        return (risen_bits & fault_reset) != 0 ? State::switch_on_disabled : state_; // 15
    }
    if (!has(enable_voltage)) {
        return State::switch_on_disabled; // 7, 9, 10, 12
    }
    if (state_ == State::quick_stop_active) {
        if (stays && has(no_quick_stop) && has(switch_on) && has(enable_operation)) {
            return State::operation_enabled; // 16
        }
        const bool is_over = commands_.quick_stop_option == 0 || (is_still() && !stays);
        return is_over ? State::switch_on_disabled : state_; // 12
    }
    if (!has(no_quick_stop)) { // 11; 7, 10
        return state_ == State::operation_enabled ? State::quick_stop_active
                                                  : State::switch_on_disabled;
    }
    if (!has(switch_on)) {
        return State::ready_to_switch_on; // 2, 6, 8
    }
    if (state_ == State::switch_on_disabled) {
        return state_;
    }
    const bool enables = has(enable_operation) && state_ != State::ready_to_switch_on;
    return enables ? State::operation_enabled : State::switched_on; // 4; 3, 5
}

bool Axis::has_power() const {
    return state_ == State::operation_enabled || state_ == State::quick_stop_active ||
           state_ == State::fault_reaction_active;
}

bool Axis::is_still() const {
    return std::abs(motor_.velocity) < still_velocity;
}

bool Axis::follows_commands() const {
    const bool interpolates =
        mode_ == interpolated_position && (commands_.controlword & start) != 0;
    return state_ == State::operation_enabled && (mode_ >= cyclic_position || interpolates);
}

bool Axis::follows_position() const {
    return follows_commands() && mode_ <= cyclic_position;
}

Feedback Axis::feedback() const {
    unsigned status = static_cast<unsigned>(state_) | voltage_enabled | remote;
    if (state_ == State::operation_enabled && mode_ == homing) {
        status |= (is_still() ? target_reached : 0U) | (is_homed_ ? following_commands : 0U);
    }
    status |= follows_commands() ? following_commands : 0U;
    status |= state_ == State::quick_stop_active && is_still() ? target_reached : 0U;
    status |= is_limited_ ? internal_limit : 0U;
    status |= error_ == DriveError::following ? lagging : 0U;

    Feedback told{};
    told.statusword = static_cast<std::uint16_t>(status);
    told.error_code = static_cast<std::uint16_t>(error_);
    if (error_ != DriveError::none) {
        told.error_register = error_ == DriveError::following ? generic_error | profile_error
                                                              : generic_error | communication_error;
    }
    told.mode = mode_;
    told.position = rounded(motor_.position);
    told.position_demand = rounded(position_demand_);
    told.following_error = rounded(wrapped(position_demand_ - motor_.position));
    told.velocity = rounded(motor_.velocity);
    told.velocity_demand = rounded(std::clamp(velocity_demand_, -0x1p31, 0x1p31 - 1));
    told.torque = static_cast<std::int16_t>(rounded(torque_));
    return told;
}

} // namespace wiretick
