// The processor of a CiA 402 servo drive, beside one slave controller. It takes no time for its
// work, and runs the probe's EtherCAT state machine, mailbox and count of SYNC0 periods.
#ifndef WIRETICK_DRIVE_DRIVE_HPP
#define WIRETICK_DRIVE_DRIVE_HPP

#include "coe_server.hpp"
#include "slave_sim.h"

#include <optional>

namespace wiretick {

class Drive {
public:
    // `description` is that of the image with which slave `index` was added. Throws as
    // DriveDictionary does.
    Drive(slave_sim *network, int index, DriveDescription description);
    Drive(const Drive &) = delete;
    Drive &operator=(const Drive &) = delete;

    // Changes 0x10F1:02, as the drive's own set-up tool would.
    void set_sync_error_limit(std::uint16_t limit);

    // From the slave controller. Only notes the time.
    void on_pin(slave_sim_pin pin, bool level, std::int64_t time_ns);

    // Serves the last frame, and then the SYNC0 pulses and polls up to `time_ns`. Call it between
    // any two frames, and before the network's timers are run to that time.
    void run_until(std::int64_t time_ns);

    // Leaves OP as if the watchdog had expired, even if it has none.
    void drop_out();

private:
    static Drive &of(const fw_slave *slave);

    void start(const fw_sm_settings *settings);
    void poll();
    void serve_frame();
    void serve_pulses();
    void step(std::int64_t step_ns);
    void follow_state();
    void publish();

    slave_sim *network_;
    int index_;
    bool irq_idle_level_;
    DriveDescription description_;
    DriveMemory memory_{};
    fw_slave &firmware_ = memory_.firmware;
    fw_device device_{};
    Bytes mailboxes_;
    DriveDictionary dictionary_;
    Mapping mapping_;
    CoeServer coe_;
    Axis axis_;

    Bytes process_data_;
    std::optional<std::int64_t> frame_ns_; // of outputs that have not been read
    std::int64_t now_ns_ = 0;
    std::int64_t next_poll_ns_ = 0;
    std::int64_t stepped_ns_ = 0;
    bool has_left_op_ = false;
    bool refuses_outputs_ = false;
};

} // namespace wiretick

#endif
