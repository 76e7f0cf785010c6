// A rigid load on a motor whose current follows at once. Positions are counts, and torques are
// thousandths of the rated one. The numbers are those of no real motor.
//
// One step of implicit Euler: v' = (v + dt * gain * torque) / (1 + dt / coasting_s), and then
// x' = x + dt * v'. From rest, 1 ms of rated torque gives 99,800 counts/s and 99.8 counts.
#ifndef WIRETICK_DRIVE_MOTOR_HPP
#define WIRETICK_DRIVE_MOTOR_HPP

#include <cmath>

namespace wiretick {

// Positions wrap round, as an int32 does.
inline double wrapped(double counts) {
    return std::remainder(counts, 0x1p32);
}

struct Motor {
    static constexpr unsigned counts_per_turn = 1U << 20U;
    static constexpr double gain = 1e5;       // counts/s^2 for each thousandth of torque
    static constexpr double coasting_s = 0.5; // inertia over viscous friction
    static constexpr double rated_torque = 1000;
    static constexpr double peak_torque = 3000;

    double position = 0;
    double velocity = 0;

    // What would bring it to this velocity in one step.
    [[nodiscard]] double torque_for(double wanted_velocity, double step_s) const {
        return (wanted_velocity * (1 + step_s / coasting_s) - velocity) / (gain * step_s);
    }

    void step(double torque, double step_s) {
        velocity = (velocity + step_s * gain * torque) / (1 + step_s / coasting_s);
        position = wrapped(position + step_s * velocity);
    }
};

} // namespace wiretick

#endif
