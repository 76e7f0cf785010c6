#include "drive.hpp"

#include <algorithm>
#include <utility>

namespace wiretick {
namespace {

constexpr std::int64_t poll_interval_ns = 1'000'000;
// Ten fit between two polls. More than this means that the master has set the clock.
constexpr int most_pulses = 64;

} // namespace

Drive &Drive::of(const fw_slave *slave) {
    return *static_cast<Drive *>(slave->port.context);
}

Drive::Drive(slave_sim *network, int index, DriveDescription description)
    : network_(network), index_(index),
      irq_idle_level_(slave_sim_pin_level(network, index, SLAVE_SIM_PIN_IRQ)),
      description_(std::move(description)), dictionary_(description_, memory_),
      mapping_(description_, dictionary_), coe_(dictionary_, mapping_, memory_) {
    // Whatever interface the image names. An access that a SyncManager refuses is no fault of it.
    static const fw_driver driver{
        [](const fw_port *) { return true; },
        [](const fw_port *port, std::uint16_t address, std::uint8_t *data, std::size_t size) {
            const Drive &it = *static_cast<Drive *>(port->context);
            slave_sim_pdi_read(it.network_, it.index_, address, data, size, it.now_ns_);
            return true;
        },
        [](const fw_port *port, std::uint16_t address, const std::uint8_t *data, std::size_t size) {
            const Drive &it = *static_cast<Drive *>(port->context);
            slave_sim_pdi_write(it.network_, it.index_, address, data, size, it.now_ns_);
            return true;
        }};
    device_.requests = description_.sync_managers[FW_SM_REQUESTS];
    device_.replies = description_.sync_managers[FW_SM_REPLIES];
    device_.check = [](const fw_slave *slave, const fw_sm_settings *settings) {
        return of(slave).mapping_.check(settings);
    };
    device_.start = [](fw_slave *slave, const fw_sm_settings *settings) {
        of(slave).start(settings);
    };
    device_.make_safe = [](fw_slave *slave) {
        slave->process.outputs_since_op = false;
        of(slave).has_left_op_ = true;
    };
    device_.poll = [](fw_slave *slave, bool, std::uint64_t now_ns) {
        return fw_process_supervise(slave, now_ns);
    };
    device_.serve = [](fw_slave *slave, fw_coe_service service, fw_coe_call *call) {
        return of(slave).coe_.serve(service, *call);
    };
    device_.announce = [](fw_slave *slave, fw_coe_call *call, bool request_waits) {
        of(slave).coe_.announce(*call, request_waits);
    };
    fw_port port{};
    port.context = this;
    mailboxes_.resize(device_.requests.size + std::size_t{2} * device_.replies.size);
    fw_init_device(&firmware_, &device_, mailboxes_.data(), &driver, &port);
    fw_dictionary_set_defaults(dictionary_.table());
}

void Drive::set_sync_error_limit(std::uint16_t limit) {
    firmware_.variables.sync_error_limit = limit;
}

void Drive::on_pin(slave_sim_pin pin, bool level, std::int64_t time_ns) {
    if (pin == SLAVE_SIM_PIN_IRQ && level != irq_idle_level_) {
        frame_ns_ = time_ns;
    }
}

void Drive::run_until(std::int64_t time_ns) {
    const auto reach = [&](std::int64_t next_ns) {
        now_ns_ = std::max(now_ns_, next_ns);
        serve_pulses();
    };
    if (frame_ns_) {
        const std::int64_t frame_ns = *frame_ns_;
        frame_ns_.reset();
        reach(frame_ns);
        serve_frame();
    }
    for (; next_poll_ns_ <= time_ns; next_poll_ns_ += poll_interval_ns) {
        reach(next_poll_ns_);
        poll();
    }
    reach(time_ns);
    // SOEM reads again straight after an emergency. If the answer that it waits for is not there by
    // then, it takes that for lost, asks for a repeat, and gets the emergency over and over.
    if (firmware_.state >= FW_PREOP && firmware_.mailbox.reply_state == FW_REPLY_POSTED &&
        !fw_sm_is_full(&firmware_, FW_SM_REPLIES)) {
        fw_poll(&firmware_, static_cast<std::uint64_t>(now_ns_));
        follow_state();
    }
}

void Drive::drop_out() {
    if (firmware_.state == FW_OP) {
        fw_state_fall(&firmware_, FW_SAFEOP, FW_SYNC_MANAGER_WATCHDOG);
        follow_state();
    }
}

void Drive::start(const fw_sm_settings *settings) {
    mapping_.start();
    process_data_.resize(std::max(mapping_.size(outputs), mapping_.size(inputs)));
    firmware_.process = {};
    firmware_.process.has_watchdog = settings[FW_SM_OUTPUTS].feeds_watchdog;
    firmware_.variables.frame_system_ns = 0;
    refuses_outputs_ = false;
    fw_sm_set_locked(&firmware_, FW_SM_INPUTS, false);
    fw_sm_set_locked(&firmware_, FW_SM_OUTPUTS, false);
}

// The axis keeps the master's time only in OP.
void Drive::poll() {
    fw_poll(&firmware_, static_cast<std::uint64_t>(now_ns_));
    follow_state();
    if (firmware_.state != FW_OP || firmware_.sync.mode == FW_FREE_RUN) {
        step(now_ns_ - stepped_ns_);
    }
}

void Drive::serve_frame() {
    if (firmware_.state < FW_SAFEOP || refuses_outputs_) {
        return;
    }
    fw_read(&firmware_, description_.sync_managers[FW_SM_OUTPUTS].address, process_data_.data(),
            mapping_.size(outputs));
    fw_sync_on_frame(&firmware_, slave_sim_system_time_ns(network_, index_, now_ns_));
    if (firmware_.state == FW_OP) {
        firmware_.process.outputs_since_op = true;
        mapping_.take_outputs(process_data_.data());
        if (firmware_.sync.mode == FW_SM_SYNCHRONOUS) {
            step(now_ns_ - stepped_ns_);
        }
    }
}

// By the clock, since an image need not give SYNC0 a pin.
void Drive::serve_pulses() {
    const fw_sync &sync = firmware_.sync;
    if (firmware_.state < FW_SAFEOP || sync.mode != FW_DC_SYNC0) {
        return;
    }
    const std::uint64_t system_ns = slave_sim_system_time_ns(network_, index_, now_ns_);
    for (int count = 1; static_cast<std::int64_t>(system_ns - sync.next_pulse_system_ns) >= 0;
         count++) {
        fw_sync_advance(&firmware_, count < most_pulses ? sync.next_pulse_system_ns : system_ns);
        if (firmware_.state == FW_OP && fw_sync_is_over_limit(&firmware_)) {
            fw_state_fall(&firmware_, FW_SAFEOP, FW_SYNCHRONIZATION_ERROR);
            follow_state();
        } else if (firmware_.state == FW_OP) {
            step(firmware_.variables.sync0_cycle_ns);
        }
    }
}

void Drive::step(std::int64_t step_ns) {
    stepped_ns_ = now_ns_;
    axis_.step(static_cast<double>(step_ns) * 1e-9, memory_.commands);
    publish();
}

void Drive::follow_state() {
    const std::uint16_t code = firmware_.status_code;
    if (std::exchange(has_left_op_, false)) {
        const bool lost_sync = code == FW_SYNCHRONIZATION_ERROR || code == FW_FATAL_SYNC_ERROR;
        axis_.trip(lost_sync ? DriveError::synchronisation : DriveError::communication);
        memory_.commands.controlword = 0;
        publish();
    }
    // Until the error is acknowledged, the working counter shows it (ETG.1000.6, 6.4.1).
    if (firmware_.state >= FW_SAFEOP && refuses_outputs_ != (code != FW_NO_ERROR)) {
        refuses_outputs_ = code != FW_NO_ERROR;
        fw_sm_set_locked(&firmware_, FW_SM_OUTPUTS, refuses_outputs_);
    }
    if (firmware_.state == FW_INIT) {
        coe_.reset();
    }
}

void Drive::publish() {
    const Feedback before = std::exchange(memory_.feedback, axis_.feedback());
    const Feedback &now = memory_.feedback;
    if (now.error_code != before.error_code) {
        coe_.send_emergency(now.error_code, now.error_register, firmware_.status_code);
    }
    if (firmware_.state >= FW_SAFEOP && mapping_.size(inputs) > 0) {
        mapping_.give_inputs(process_data_.data());
        fw_write(&firmware_, description_.sync_managers[FW_SM_INPUTS].address, process_data_.data(),
                 mapping_.size(inputs));
    }
}

} // namespace wiretick
