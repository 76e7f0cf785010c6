#include "segment.hpp"

#include "probe_sii.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <optional>
#include <stdexcept>

namespace wiretick {
namespace {

constexpr std::size_t shortest_frame = 60;
constexpr std::int64_t byte_ns = 80;
constexpr std::int64_t preamble_and_fcs_bytes = 12;
constexpr std::int64_t gap_bytes = 12;
constexpr std::int64_t cable_ns = 10; // two metres
constexpr double crystal_tolerance_ppm = 25;
constexpr std::size_t largest_eeprom = 1 << 20;
constexpr std::uint8_t logical_read = 10;
constexpr std::uint8_t logical_write = 11;
constexpr std::uint8_t logical_read_write = 12;

std::uint32_t little_endian(const std::uint8_t *bytes, unsigned count) {
    std::uint32_t value = 0;
    for (unsigned i = 0; i < count; i++) {
        value |= std::uint32_t{bytes[i]} << (8 * i);
    }
    return value;
}

struct Datagram {
    std::uint8_t command;
    std::uint32_t address;
    std::size_t length;
    const std::uint8_t *data;
};

template <typename Test> std::optional<Datagram> find_datagram(const Frame &frame, Test test) {
    constexpr std::size_t header_bytes = 10;
    for (std::size_t at = 16; at + header_bytes <= frame.size;) {
        const std::uint8_t *header = &frame.bytes[at];
        const std::uint32_t flags = little_endian(header + 6, 2);
        const Datagram datagram{header[0], little_endian(header + 2, 4), flags & 0x7FFU,
                                header + header_bytes};
        at += header_bytes + datagram.length + 2;
        if (at <= frame.size && test(datagram)) {
            return datagram;
        }
        if ((flags & 0x8000U) == 0) {
            break;
        }
    }
    return std::nullopt;
}

std::vector<std::uint8_t> read_eeprom(const std::string &path) {
    std::ifstream file(path, std::ios::binary);
    std::vector<std::uint8_t> image(largest_eeprom);
    file.read(reinterpret_cast<char *>(image.data()), static_cast<std::streamsize>(image.size()));
    if (!file.is_open() || file.bad()) {
        throw std::invalid_argument(path + ": cannot read this EEPROM image");
    }
    image.resize(static_cast<std::size_t>(file.gcount()));
    return image;
}

// Where the master has mapped a probe's outputs. ET1100 data sheet, section II, registers 0x0600
// (FMMUs) and 0x0810 (the third SyncManager, which holds the outputs).
std::optional<std::uint32_t> logical_outputs(const slave_sim *network, int slave) {
    std::array<std::uint8_t, 2> outputs{};
    std::array<std::uint8_t, 128> fmmus{};
    slave_sim_peek(network, slave, 0x0810, outputs.data(), outputs.size());
    slave_sim_peek(network, slave, 0x0600, fmmus.data(), fmmus.size());
    for (std::size_t at = 0; at < fmmus.size(); at += 16) {
        const bool writes = (fmmus[at + 11] & 2U) != 0 && (fmmus[at + 12] & 1U) != 0;
        if (writes && little_endian(&fmmus[at + 8], 2) == little_endian(outputs.data(), 2)) {
            return little_endian(&fmmus[at], 4);
        }
    }
    return std::nullopt;
}

int count_slaves(const Options &options) {
    return options.probes + options.drives + static_cast<int>(options.eeproms.size());
}

template <typename Board> Board *find(const std::vector<std::unique_ptr<Board>> &all, int index) {
    const auto place = static_cast<std::size_t>(index);
    return place < all.size() ? all[place].get() : nullptr;
}

} // namespace

bool carries_process_data(const Frame &frame) {
    const auto is_logical = [](const Datagram &datagram) {
        return datagram.command >= logical_read && datagram.command <= logical_read_write;
    };
    return find_datagram(frame, is_logical).has_value();
}

Segment::Segment(const Options &options, Pins *pins)
    : network_(slave_sim_create(), slave_sim_destroy),
      first_probe_(options.drives_last ? 0 : options.drives),
      first_drive_(options.drives_last ? options.probes : 0),
      wired_(options.probes > 0 ? options.wired_probe : -1) {
    if (!network_) {
        throw std::bad_alloc();
    }
    std::mt19937_64 random(options.seed);
    for (int index = 0; index < count_slaves(options); index++) {
        add(options, index, pins, random);
    }
    slave_sim_on_pin(
        network(),
        [](void *context, int slave, slave_sim_pin pin, bool level, std::int64_t time_ns) {
            const Segment &self = *static_cast<Segment *>(context);
            if (ProbeBoard *board = find(self.boards_, slave - self.first_probe_)) {
                board->on_pin(pin, level, time_ns);
            } else if (Drive *drive = find(self.drives_, slave - self.first_drive_)) {
                drive->on_pin(pin, level, time_ns);
            }
        },
        this);
    advance(0);
}

void Segment::add(const Options &options, int index, Pins *pins, std::mt19937_64 &random) {
    const int terminal = index - options.probes - options.drives;
    const bool is_probe = index >= first_probe_ && index < first_probe_ + options.probes;
    const bool is_drive = !is_probe && terminal < 0;
    std::string path = is_drive ? options.drive_eeprom : "";
    if (terminal >= 0) {
        path = options.eeproms[static_cast<std::size_t>(terminal)];
    }
    Bytes image(std::begin(probe_sii_et1100), std::end(probe_sii_et1100));
    if (!path.empty()) {
        image = read_eeprom(path);
    } else if (is_drive) {
        image = own_drive_image(static_cast<std::uint32_t>(drives_.size() + 1));
    }
    slave_sim_config config{};
    config.eeprom = image.data();
    config.eeprom_size = image.size();
    config.has_processor = terminal < 0;
    config.clock_is_always_on = is_drive;
    config.wire_delay_ns = cable_ns;
    config.clock_origin_ns = static_cast<std::int64_t>(random() % second_ns);
    config.clock_offset_ppm =
        crystal_tolerance_ppm * (static_cast<double>(random() % 2001) / 1000 - 1);
    slave_sim_place(&config, options.topology, index, count_slaves(options));
    const slave_sim_error error = slave_sim_add(network(), &config);
    if (error != SLAVE_SIM_OK) {
        throw std::invalid_argument(path + ": " + slave_sim_error_text(error));
    }
    if (is_probe) {
        Pins *wires = index - first_probe_ == wired_ ? pins : nullptr;
        boards_.push_back(std::make_unique<ProbeBoard>(network(), index, wires, random()));
    } else if (is_drive) {
        try {
            drives_.push_back(std::make_unique<Drive>(network(), index, describe_drive(image)));
        } catch (const std::invalid_argument &reason) {
            throw std::invalid_argument(path + ": cannot be a drive's image: " + reason.what());
        }
        if (options.sync_error_limit) {
            drives_.back()->set_sync_error_limit(*options.sync_error_limit);
        }
    }
}

void Segment::run_drives(std::int64_t time_ns) {
    slave_sim_commit(network());
    for (const auto &drive : drives_) {
        drive->run_until(time_ns);
    }
}

void Segment::drop_out(int slave, std::int64_t time_ns) {
    run_drives(time_ns);
    if (Drive *drive = find(drives_, slave - first_drive_)) {
        drive->drop_out();
    } else {
        slave_sim_drop_out_of_op(network(), slave, time_ns);
    }
}

bool Segment::answer(Frame &frame) {
    if (frame.size < shortest_frame) { // as the master's NIC would
        std::fill(&frame.bytes[frame.size], &frame.bytes[shortest_frame], 0);
        frame.size = shortest_frame;
    }
    // A frame takes effect when it ends, so the firmware has until then to read the one before.
    const std::int64_t start_ns = std::max(frame.time_ns, wire_free_ns_);
    const std::int64_t end_ns =
        start_ns + (static_cast<std::int64_t>(frame.size) + preamble_and_fcs_bytes) * byte_ns;
    wire_free_ns_ = end_ns + gap_bytes * byte_ns;
    run_drives(start_ns); // the frame reads what they latched at SYNC0
    // Any other frame may ask for what a board's last poll did, so no board may still owe one.
    if (boards_.size() > 1 && !carries_process_data(frame)) {
        advance(start_ns);
    }
    if (wired_ >= 0) {
        slave_sim_advance(network(), start_ns);
        boards_[static_cast<std::size_t>(wired_)]->run_until(end_ns);
    }
    return slave_sim_answer(network(), frame.bytes.data(), frame.size, start_ns, &frame.time_ns);
}

void Segment::advance(std::int64_t time_ns) {
    run_drives(time_ns);
    slave_sim_advance(network(), time_ns);
    for (std::size_t index = 0; index < boards_.size(); index++) {
        if (static_cast<int>(index) == wired_) {
            boards_[index]->run_until(time_ns);
        } else {
            boards_[index]->catch_up(time_ns);
        }
    }
}

std::uint32_t Segment::cycle_in(const Frame &frame) const {
    const auto outputs =
        wired_ < 0 ? std::nullopt : logical_outputs(network(), first_probe_ + wired_);
    if (!outputs) {
        return 0;
    }
    const auto offset = [&](const Datagram &in) -> std::size_t { return *outputs - in.address; };
    const auto found = find_datagram(frame, [&](const Datagram &datagram) {
        return (datagram.command == logical_write || datagram.command == logical_read_write) &&
               offset(datagram) + 4 <= datagram.length;
    });
    return found ? little_endian(found->data + offset(*found), 4) : 0;
}

} // namespace wiretick
