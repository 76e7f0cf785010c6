// A drive's CoE (ETG.1000.6, 5.6). The firmware's servers answer as if a message had no limit. This
// adds what the probe has no need of: segments, fragments, emergencies, and the checks on PDOs.
#ifndef WIRETICK_DRIVE_COE_SERVER_HPP
#define WIRETICK_DRIVE_COE_SERVER_HPP

#include "mapping.hpp"

#include <deque>

namespace wiretick {

class CoeServer {
public:
    // Keeps its arguments.
    CoeServer(const DriveDictionary &dictionary, const Mapping &mapping, DriveMemory &memory)
        : dictionary_(dictionary), mapping_(mapping), memory_(memory) {}

    // As in fw_device.
    fw_mailbox_error serve(fw_coe_service service, fw_coe_call &call);
    void announce(fw_coe_call &call, bool request_waits);

    void send_emergency(std::uint16_t error_code, std::uint8_t error_register,
                        std::uint16_t al_status_code);

    // Forgets all that is under way, for when the mailbox is closed.
    void reset();

private:
    enum class Transfer : std::uint8_t { none, download, upload, information };

    fw_mailbox_error describe(fw_coe_call &call);
    void send_fragment(fw_coe_call &call);
    Bytes begin(const Bytes &request, std::size_t capacity);
    Bytes take_segment(const Bytes &request);
    Bytes give_segment(std::size_t capacity);
    Bytes carry_out(const Bytes &request);

    const DriveDictionary &dictionary_;
    const Mapping &mapping_;
    DriveMemory &memory_;
    Transfer transfer_ = Transfer::none;
    Bytes message_; // the whole request of a download so far; otherwise the whole reply
    std::size_t sent_ = 0;
    unsigned toggle_ = 0;
    std::deque<Bytes> emergencies_;
};

} // namespace wiretick

#endif
