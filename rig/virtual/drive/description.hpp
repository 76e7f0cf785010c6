// What a drive's EEPROM image says of it (ETG.1000.6, 5.4, and ETG.2010).
#ifndef WIRETICK_DRIVE_DESCRIPTION_HPP
#define WIRETICK_DRIVE_DESCRIPTION_HPP

#include "firmware.hpp"

#include <array>
#include <string>

namespace wiretick {

struct PdoEntry {
    std::uint16_t index;
    std::uint8_t subindex;
    std::uint8_t bits;
    std::uint8_t type;
    std::string name;

    // As a mapping object holds it.
    [[nodiscard]] std::uint32_t packed() const {
        return std::uint32_t{index} << 16U | std::uint32_t{subindex} << 8U | bits;
    }
};

struct Pdo {
    std::uint16_t index;
    bool is_assigned = false;
    bool is_fixed = false;
    std::vector<PdoEntry> entries{};
};

// As the master sees them.
enum Direction : std::uint8_t { outputs, inputs };

struct DriveDescription {
    std::array<std::uint32_t, 4> identity{}; // vendor, product, revision, serial number
    std::string name;
    std::array<fw_sm_layout, FW_SM_COUNT> sync_managers{};
    std::array<std::vector<Pdo>, 2> pdos; // by Direction
};

// The ET1100's process RAM.
constexpr unsigned ram_start = 0x1000;
constexpr unsigned ram_end = 0x3000;

// Throws std::invalid_argument, with the reason why the image cannot be a drive's.
DriveDescription describe_drive(const Bytes &image);

// The image of wiretick's own drive.
Bytes own_drive_image(std::uint32_t serial_number);

} // namespace wiretick

#endif
