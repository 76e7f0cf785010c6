#include "coe_server.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace wiretick {
namespace {

// A message that begins a transfer. A segment has its data straight after the command.
enum : std::size_t { command = 0, index = 1, subindex = 3, total_size = 4, data = 8 };
enum : unsigned {
    specifier_mask = 0xE0,
    download_segment = 0x00,
    upload_segment = 0x60,
    abort_transfer = 0x80,
    download_segment_response = 0x20,
    download_response = 0x60,
    last_segment = 0x01,
    toggle_bit = 0x10,
};
constexpr std::size_t least_segment = 7; // a shorter one is padded, and says by how much

constexpr std::uint32_t toggle_unchanged = 0x05030000;

constexpr std::size_t information_header = 4;
constexpr unsigned incomplete = 0x80;
constexpr std::size_t longest_object = 2 + 254 * 32; // no entry has over 255 bits
constexpr std::size_t most_emergencies = 8;

// `about` begins with a command, an index and a subindex.
Bytes aborted(const Bytes &about, std::uint32_t code) {
    Bytes reply{abort_transfer, about[index], about[index + 1], about[subindex]};
    append(reply, 4, code);
    return reply;
}

void send(fw_coe_call &call, fw_coe_service service, const Bytes &reply) {
    std::copy(reply.begin(), reply.end(), call.reply);
    call.reply_size = reply.size();
    call.reply_service = service;
}

} // namespace

fw_mailbox_error CoeServer::serve(fw_coe_service service, fw_coe_call &call) {
    const Transfer under_way = std::exchange(transfer_, Transfer::none);
    if (service == FW_COE_SDO_INFORMATION) {
        return describe(call);
    }
    if (call.request_size < data) {
        return FW_MAILBOX_SIZE_TOO_SHORT;
    }
    const Bytes request(call.request, call.request + call.request_size);
    const unsigned specifier = request[command] & specifier_mask;
    if (specifier == abort_transfer) {
        return FW_MAILBOX_OK;
    }
    Bytes reply;
    if ((under_way != Transfer::download || specifier != download_segment) &&
        (under_way != Transfer::upload || specifier != upload_segment)) {
        reply = begin(request, call.capacity);
    } else if ((request[command] & toggle_bit) != toggle_) {
        reply = aborted(message_, toggle_unchanged);
    } else {
        reply = under_way == Transfer::upload ? give_segment(call.capacity) : take_segment(request);
        toggle_ ^= toggle_bit;
    }
    // An abort is a request, whoever sends it.
    send(call, reply[command] == abort_transfer ? FW_COE_SDO_REQUEST : FW_COE_SDO_RESPONSE, reply);
    return FW_MAILBOX_OK;
}

Bytes CoeServer::begin(const Bytes &request, std::size_t capacity) {
    Bytes reply = carry_out(request);
    toggle_ = 0;
    if (reply.size() > capacity) {
        transfer_ = Transfer::upload;
        message_ = reply;
        sent_ = capacity;
        reply.resize(capacity);
    }
    // The firmware says this when all else is right, and the request holds less than it announces.
    if (reply[command] == abort_transfer &&
        fw_load32(&reply[total_size]) == FW_ABORT_LENGTH_MISMATCH) {
        transfer_ = Transfer::download;
        message_ = request;
        reply[command] = download_response | (request[command] & toggle_bit); // complete access
        fw_store(&reply[total_size], 4, 0);
    }
    return reply;
}

Bytes CoeServer::take_segment(const Bytes &request) {
    const std::size_t padding =
        request.size() == 1 + least_segment ? request[command] >> 1U & 7U : 0;
    message_.insert(message_.end(), &request[1], request.data() + request.size() - padding);
    const std::size_t whole = data + fw_load32(&message_[total_size]);
    if (message_.size() > whole) {
        return aborted(message_, FW_ABORT_TOO_LONG);
    }
    if ((request[command] & last_segment) == 0) {
        transfer_ = Transfer::download;
    } else if (message_.size() < whole) {
        return aborted(message_, FW_ABORT_TOO_SHORT);
    } else if (Bytes verdict = carry_out(message_); verdict[command] == abort_transfer) {
        return verdict;
    }
    Bytes reply(1 + least_segment);
    reply[command] = static_cast<std::uint8_t>(download_segment_response | toggle_);
    return reply;
}

Bytes CoeServer::give_segment(std::size_t capacity) {
    const std::size_t size = std::min(message_.size() - sent_, capacity - 1);
    const std::size_t padding = least_segment - std::min(size, least_segment);
    Bytes reply(1 + size + padding);
    std::memcpy(&reply[1], &message_[sent_], size);
    sent_ += size;
    const bool is_last = sent_ == message_.size();
    reply[command] =
        static_cast<std::uint8_t>(toggle_ | padding << 1U | (is_last ? last_segment : 0U));
    transfer_ = is_last ? Transfer::none : Transfer::upload;
    return reply;
}

// A mapping or an assignment is checked once it is written, and put back if it is not sound.
Bytes CoeServer::carry_out(const Bytes &request) {
    const auto before = memory_.others;
    Bytes reply(data + longest_object);
    fw_coe_call call{request.data(), request.size(), reply.data(), reply.size(), 0, {}};
    fw_sdo_serve(&call, dictionary_.table(), memory_.firmware.state);
    reply.resize(call.reply_size);
    if ((reply[command] & specifier_mask) == download_response) {
        const std::uint32_t code =
            mapping_.check_object(fw_load16(&request[index]), request[subindex]);
        if (code != 0) {
            memory_.others = before;
            return aborted(request, code);
        }
    }
    return reply;
}

fw_mailbox_error CoeServer::describe(fw_coe_call &call) {
    message_.assign(call.capacity + 2 * dictionary_.table()->object_count, 0);
    fw_coe_call whole = call;
    whole.reply = message_.data();
    const fw_mailbox_error error = fw_sdo_info_serve(&whole, dictionary_.table());
    if (error == FW_MAILBOX_OK) {
        message_.resize(whole.reply_size);
        sent_ = information_header;
        send_fragment(call);
    }
    return error;
}

// Only a list of objects takes several, and no index is split between two.
void CoeServer::send_fragment(fw_coe_call &call) {
    const std::size_t room = call.capacity - information_header;
    const std::size_t left = message_.size() - sent_;
    const std::size_t most = left <= room ? room : room / 2 * 2;
    const std::size_t size = std::min(left, most);
    const std::size_t further = (left - size + most - 1) / most;
    Bytes reply;
    append(reply, 2, message_[command] | (further > 0 ? incomplete : 0U));
    append(reply, 2, further);
    reply.insert(reply.end(), message_.data() + sent_, message_.data() + sent_ + size);
    sent_ += size;
    transfer_ = further > 0 ? Transfer::information : Transfer::none;
    send(call, FW_COE_SDO_INFORMATION, reply);
}

// A new request ends a list, but a master that keeps asking must still hear of an emergency.
void CoeServer::announce(fw_coe_call &call, bool request_waits) {
    if (transfer_ == Transfer::information && !request_waits) {
        send_fragment(call);
    } else if (!emergencies_.empty()) {
        send(call, FW_COE_EMERGENCY, emergencies_.front());
        emergencies_.pop_front();
    }
}

void CoeServer::send_emergency(std::uint16_t error_code, std::uint8_t error_register,
                               std::uint16_t al_status_code) {
    if (emergencies_.size() == most_emergencies) { // the master does not read its mailbox
        emergencies_.pop_front();
    }
    Bytes &message = emergencies_.emplace_back();
    append(message, 2, error_code);
    append(message, 1, error_register);
    append(message, 5, al_status_code);
}

void CoeServer::reset() {
    transfer_ = Transfer::none;
    emergencies_.clear();
}

} // namespace wiretick
