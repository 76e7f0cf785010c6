#include "description.hpp"

#include "slave_sim.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

namespace wiretick {
namespace {

// In the header.
enum : std::size_t {
    esc_configuration = 1,
    checksum = 14,
    identity = 16,
    mailboxes = 48,
    protocols = 56,
    eeprom_size = 124,
    header_bytes = 128,
};
enum Category : std::uint16_t {
    strings = 10,
    general = 30,
    fmmus = 40,
    sync_managers = 41,
    tx_pdos = 50,
    rx_pdos = 51,
    clocks = 60,
    last = 0xFFFF,
};

constexpr std::uint32_t own_product_code = 0x57540402; // bench/slaves.py has it too
constexpr unsigned device_emulation = 0x01;
constexpr unsigned speaks_coe = 0x04;
constexpr unsigned pdo_is_fixed = 0x10;
constexpr std::size_t record_bytes = 8; // of a SyncManager, a PDO's header, and a PDO's entry
constexpr std::size_t most_entries = 254;
// The least holds an object's description and the start of its name. The most fills a frame.
constexpr unsigned least_mailbox = 32;
constexpr unsigned most_mailbox = 1486;
constexpr std::uint16_t controlword = 0x6040;
constexpr std::array<Category, 2> pdo_categories{rx_pdos, tx_pdos};
constexpr std::array<unsigned, 2> first_pdo{0x1600, 0x1A00};
constexpr unsigned pdo_indices = 0x200;

// ET1100 data sheet, section II, register 0x0804. The outputs' triggers the watchdog.
constexpr std::array<fw_sm_layout, FW_SM_COUNT> own_sync_managers{
    {{0x1000, 128, 0x26}, {0x1080, 128, 0x22}, {0x1100, 14, 0x64}, {0x1400, 14, 0x20}}};

std::array<std::vector<Pdo>, 2> own_pdos() {
    const PdoEntry padding{0, 0, 8, 0, ""};
    const std::vector<PdoEntry> commands{
        {controlword, 0, 16, uint16, "Controlword"}, {0x607A, 0, 32, int32, "Target position"},
        {0x60FF, 0, 32, int32, "Target velocity"},   {0x6071, 0, 16, int16, "Target torque"},
        {0x6060, 0, 8, int8, "Modes of operation"},  padding};
    const std::vector<PdoEntry> feedback{{0x6041, 0, 16, uint16, "Statusword"},
                                         {0x6064, 0, 32, int32, "Position actual value"},
                                         {0x606C, 0, 32, int32, "Velocity actual value"},
                                         {0x6077, 0, 16, int16, "Torque actual value"},
                                         {0x6061, 0, 8, int8, "Modes of operation display"},
                                         padding};
    return {{{{0x1600, true, false, commands}, {0x1601}, {0x1602}, {0x1603}},
             {{0x1A00, true, false, feedback}, {0x1A01}, {0x1A02}, {0x1A03}}}};
}

void require(bool condition, const std::string &otherwise) {
    if (!condition) {
        throw std::invalid_argument(otherwise);
    }
}

std::string hex(unsigned value) {
    std::ostringstream digits;
    digits << "0x" << std::hex << std::uppercase << std::setw(4) << std::setfill('0') << value;
    return digits.str();
}

// Those of one kind are joined. slave_sim_check_eeprom has seen that each lies within the image.
std::map<unsigned, Bytes> read_categories(const Bytes &image) {
    std::map<unsigned, Bytes> found;
    for (std::size_t at = header_bytes; at + 4 <= image.size() && fw_load16(&image[at]) != last;) {
        const std::uint8_t *start = image.data() + at + 4;
        const std::size_t size = std::size_t{2} * fw_load16(&image[at + 2]);
        Bytes &contents = found[fw_load16(&image[at])];
        contents.insert(contents.end(), start, start + size);
        at += 4 + size;
    }
    return found;
}

// They count from 1. One that is not there is empty.
std::string read_string(const Bytes &all, unsigned number) {
    std::size_t at = 1;
    for (unsigned passed = 1; passed < number && at < all.size(); passed++) {
        at += 1U + all[at];
    }
    if (number == 0 || at >= all.size() || number > all[0] || at + all[at] >= all.size()) {
        return "";
    }
    return {all.data() + at + 1, all.data() + at + 1 + all[at]};
}

std::vector<Pdo> read_pdos(const Bytes &category, const Bytes &names, Direction direction) {
    std::vector<Pdo> pdos;
    std::set<unsigned> seen;
    for (std::size_t at = 0; at + record_bytes <= category.size();) {
        const std::uint8_t *header = &category[at];
        Pdo pdo{fw_load16(header), header[3] == FW_SM_OUTPUTS + int{direction},
                (header[6] & pdo_is_fixed) != 0};
        const std::string name = "its PDO " + hex(pdo.index);
        at += record_bytes * (1U + header[2]);
        require(at <= category.size(), name + " runs past the end of its category");
        require(header[2] <= most_entries, name + " has over 254 entries");
        require(pdo.index - first_pdo[direction] < pdo_indices,
                name + " is not among " + hex(first_pdo[direction]) + " to " +
                    hex(first_pdo[direction] + pdo_indices - 1));
        require(seen.insert(pdo.index).second, name + " is there twice");
        for (std::size_t i = 1; i <= header[2]; i++) {
            const std::uint8_t *entry = header + record_bytes * i;
            pdo.entries.push_back(
                {fw_load16(entry), entry[2], entry[5], entry[4], read_string(names, entry[3])});
        }
        pdos.push_back(pdo);
    }
    return pdos;
}

std::array<fw_sm_layout, FW_SM_COUNT> read_sync_managers(const Bytes &image, const Bytes &listed) {
    require(listed.size() >= record_bytes * FW_SM_COUNT,
            "it does not list the four SyncManagers of a drive");
    constexpr std::array<const char *, FW_SM_COUNT> uses{"requests", "replies", "outputs",
                                                         "inputs"};
    std::array<fw_sm_layout, FW_SM_COUNT> found{};
    for (std::size_t i = 0; i < found.size(); i++) {
        const bool is_mailbox = i < FW_SM_OUTPUTS;
        const std::uint8_t *place = is_mailbox ? &image[mailboxes + 4 * i] : &listed[8 * i];
        const fw_sm_layout sm{fw_load16(place), fw_load16(place + 2), listed[8 * i + 4]};
        const std::string name = "its SyncManager " + std::to_string(i);
        // The mode and the direction, and the event of what the master writes.
        const unsigned needed = i % 2 == 0 ? 0x2F : 0x0F;
        require(((sm.control ^ own_sync_managers[i].control) & needed) == 0,
                name + " has the control byte " + hex(sm.control) + ", unfit for " + uses[i]);
        require(sm.address >= ram_start && unsigned{sm.address} + sm.size <= ram_end,
                name + " lies outside the ET1100's RAM, 0x1000 to 0x2FFF");
        require(!is_mailbox || (sm.size >= least_mailbox && sm.size <= most_mailbox),
                "its mailbox has " + std::to_string(sm.size) + " bytes, not 32 to 1486");
        found[i] = sm;
    }
    require(found[0].address + found[0].size <= found[1].address ||
                found[1].address + found[1].size <= found[0].address,
            "its two mailboxes overlap");
    return found;
}

bool maps_controlword(const std::vector<Pdo> &pdos) {
    return std::any_of(pdos.begin(), pdos.end(), [](const Pdo &pdo) {
        return std::any_of(pdo.entries.begin(), pdo.entries.end(),
                           [](const PdoEntry &entry) { return entry.index == controlword; });
    });
}

Bytes own_header(std::uint32_t serial_number) {
    // The probe's first words: SPI, distributed clocks, and SYNC pulses of 10 us.
    Bytes header{0x05, 0x0E, 0x03, 0x66, 0xE8, 0x03};
    header.resize(header_bytes);
    unsigned crc = 0xFF; // x^8 + x^2 + x + 1
    for (std::size_t i = 0; i < checksum; i++) {
        crc ^= header[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc << 1U) ^ ((crc & 0x80U) != 0 ? 0x107U : 0);
        }
    }
    header[checksum] = static_cast<std::uint8_t>(crc);
    const std::array<std::uint32_t, 4> who{PROBE_VENDOR_ID, own_product_code, 1, serial_number};
    for (std::size_t i = 0; i < who.size(); i++) {
        fw_store(&header[identity + 4 * i], 4, who[i]);
    }
    for (std::size_t i = 0; i < FW_SM_OUTPUTS; i++) {
        fw_store(&header[mailboxes + 4 * i], 2, own_sync_managers[i].address);
        fw_store(&header[mailboxes + 4 * i + 2], 2, own_sync_managers[i].size);
    }
    header[protocols] = speaks_coe;
    header[eeprom_size] = 15;    // 16 Kibit
    header[eeprom_size + 2] = 1; // the version
    return header;
}

} // namespace

DriveDescription describe_drive(const Bytes &image) {
    const slave_sim_error error = slave_sim_check_eeprom(image.data(), image.size());
    require(error == SLAVE_SIM_OK, slave_sim_error_text(error));
    require((image[protocols] & speaks_coe) != 0, "it has no CoE mailbox");
    require((image[esc_configuration] & device_emulation) == 0,
            "it is for a slave without a processor");
    std::map<unsigned, Bytes> categories = read_categories(image);
    DriveDescription drive;
    for (std::size_t i = 0; i < drive.identity.size(); i++) {
        drive.identity[i] = fw_load32(&image[identity + 4 * i]);
    }
    require(drive.identity[0] != 0 && drive.identity[1] != 0,
            "its vendor id or its product code is 0");
    if (categories[general].size() >= 4) {
        drive.name = read_string(categories[strings], categories[general][3]);
    }
    drive.sync_managers = read_sync_managers(image, categories[sync_managers]);
    for (const Direction direction : {outputs, inputs}) {
        drive.pdos[direction] =
            read_pdos(categories[pdo_categories[direction]], categories[strings], direction);
        if (drive.pdos[direction].empty()) { // such a drive tells its PDOs only by CoE
            drive.pdos[direction] = own_pdos()[direction];
        }
    }
    require(maps_controlword(drive.pdos[outputs]), "none of its PDOs maps the controlword, 0x6040");
    return drive;
}

Bytes own_drive_image(std::uint32_t serial_number) {
    std::map<unsigned, Bytes> categories{{strings, {0}}};
    const auto number = [&names = categories[strings]](const std::string &name) -> std::uint8_t {
        if (name.empty()) {
            return 0;
        }
        append(names, 1, name.size());
        names.insert(names.end(), name.begin(), name.end());
        return ++names[0];
    };
    // SOEM takes the first string for the name. 0x2F: SDO, its information, PDO assignment and
    // configuration, complete access. Then one CiA 402 channel, and two MII ports.
    const std::uint8_t order = number("WT-DRIVE");
    const std::uint8_t group = number("Drives");
    categories[general] = {group, 0, order, number("wiretick drive"), 0, 0x2F, 0, 0, 0, 1};
    categories[general].resize(32);
    categories[general][16] = 0x11;
    categories[fmmus] = {1, 2, 3, 0xFF}; // outputs, inputs, the mailbox's status, none
    for (std::size_t i = 0; i < own_sync_managers.size(); i++) {
        Bytes &listed = categories[sync_managers];
        append(listed, 2, own_sync_managers[i].address);
        append(listed, 2, own_sync_managers[i].size);
        append(listed, 2, own_sync_managers[i].control);
        append(listed, 1, 1);     // enabled
        append(listed, 1, i + 1); // its use
    }
    const auto pdos = own_pdos();
    for (const Direction direction : {outputs, inputs}) {
        Bytes &listed = categories[pdo_categories[direction]];
        for (const Pdo &pdo : pdos[direction]) {
            append(listed, 2, pdo.index);
            append(listed, 1, pdo.entries.size());
            append(listed, 5, pdo.is_assigned ? FW_SM_OUTPUTS + unsigned{direction} : 0xFFU);
            for (const PdoEntry &entry : pdo.entries) {
                append(listed, 2, entry.index);
                listed.insert(listed.end(),
                              {entry.subindex, number(entry.name), entry.type, entry.bits, 0, 0});
            }
        }
    }
    // Two modes: SYNC0 once in each of the master's cycles, and none.
    Bytes &modes = categories[clocks] = Bytes(48);
    fw_store(&modes[14], 2, 0x0300);
    fw_store(&modes[16], 2, 1);
    modes[18] = number("DC");
    modes[24 + 18] = number("SM");

    Bytes image = own_header(serial_number);
    for (auto &[kind, contents] : categories) {
        contents.resize(contents.size() + contents.size() % 2);
        append(image, 2, kind);
        append(image, 2, contents.size() / 2);
        image.insert(image.end(), contents.begin(), contents.end());
    }
    image.resize(2048, 0xFF);
    return image;
}

} // namespace wiretick
