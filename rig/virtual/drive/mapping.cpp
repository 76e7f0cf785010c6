#include "mapping.hpp"

#include <algorithm>
#include <cstring>

namespace wiretick {
namespace {

// ETG.1000.6, SDO abort codes.
constexpr std::uint32_t cannot_be_mapped = 0x06040041;
constexpr std::uint32_t value_too_high = 0x06090031;

constexpr std::uint32_t last_padding_index = 7; // 0, or a data type's index
constexpr std::size_t buffers = 3;              // of a SyncManager for process data
constexpr std::size_t longest_field = 32;       // 255 bits

unsigned bits_of(std::uint32_t mapped) {
    return mapped & 0xFFU;
}

std::size_t bytes_of(const std::vector<std::uint32_t> &entries) {
    std::size_t bits = 0;
    for (const std::uint32_t mapped : entries) {
        bits += bits_of(mapped);
    }
    return (bits + 7) / 8;
}

void copy_bits(const std::uint8_t *from, unsigned from_bit, std::uint8_t *to, unsigned to_bit,
               unsigned count) {
    if ((from_bit | to_bit | count) % 8 == 0) {
        std::memcpy(to + to_bit / 8, from + from_bit / 8, count / 8);
        return;
    }
    for (; count > 0; count--, from_bit++, to_bit++) {
        const unsigned bit = unsigned{from[from_bit / 8]} >> from_bit % 8 & 1U;
        to[to_bit / 8] =
            static_cast<std::uint8_t>((to[to_bit / 8] & ~(1U << to_bit % 8)) | bit << to_bit % 8);
    }
}

bool has_room(const fw_sm_settings *settings, std::size_t index) {
    const std::size_t start = settings[index].address;
    const std::size_t end = start + buffers * settings[index].size;
    for (std::size_t other = 0; other < FW_SM_COUNT; other++) {
        const fw_sm_settings &sm = settings[other];
        const bool is_in_mailbox = other < FW_SM_OUTPUTS && start >= sm.address &&
                                   start < std::size_t{sm.address} + sm.size;
        if (other != index && sm.enabled &&
            (is_in_mailbox || (sm.address >= start && sm.address < end))) {
            return false;
        }
    }
    return end <= ram_end;
}

} // namespace

bool Mapping::has_pdo(Direction direction, std::uint32_t index) const {
    const std::vector<Pdo> &pdos = description_.pdos[direction];
    return std::any_of(pdos.begin(), pdos.end(),
                       [&](const Pdo &pdo) { return pdo.index == index; });
}

const fw_entry *Mapping::entry_of(std::uint32_t mapped) const {
    return dictionary_.find(static_cast<std::uint16_t>(mapped >> 16U),
                            static_cast<std::uint8_t>(mapped >> 8U));
}

// Whatever the image itself maps is right, even where the standard gives another length.
bool Mapping::can_map(Direction direction, std::uint32_t mapped) const {
    for (const Pdo &pdo : description_.pdos[direction]) {
        for (const PdoEntry &entry : pdo.entries) {
            if (entry.packed() == mapped) {
                return true;
            }
        }
    }
    const fw_entry *entry = entry_of(mapped);
    const unsigned needed = direction == outputs ? FW_MAPS_TO_RX : FW_MAPS_TO_TX;
    return mapped >> 16U <= last_padding_index ||
           (entry != nullptr && (entry->mapping & needed) != 0 && entry->bits == bits_of(mapped));
}

std::uint32_t Mapping::check_object(std::uint16_t index, std::uint8_t subindex) const {
    for (const Direction direction : {outputs, inputs}) {
        const bool assigns = index == assignment_index[direction];
        if (!assigns && !has_pdo(direction, index)) {
            continue;
        }
        const void *variables = dictionary_.table()->variables;
        std::vector<std::uint32_t> values = dictionary_.list(index);
        if (fw_entry_value(dictionary_.find(index, 0), variables) > values.size()) {
            return value_too_high;
        }
        // An entry beyond the count is not in use yet, and may be cleared.
        const std::uint64_t written = fw_entry_value(dictionary_.find(index, subindex), variables);
        if (subindex > values.size() && written != 0) {
            values.push_back(static_cast<std::uint32_t>(written));
        }
        for (const std::uint32_t value : values) {
            if (assigns && (!has_pdo(direction, value) ||
                            std::count(values.begin(), values.end(), value) > 1)) {
                return FW_ABORT_VALUE_RANGE;
            }
            if (!assigns && !can_map(direction, value)) {
                return cannot_be_mapped;
            }
        }
    }
    return 0;
}

std::vector<std::uint32_t> Mapping::assigned(Direction direction) const {
    std::vector<std::uint32_t> entries;
    for (const std::uint32_t pdo : dictionary_.list(assignment_index[direction])) {
        const std::vector<std::uint32_t> more = dictionary_.list(static_cast<std::uint16_t>(pdo));
        entries.insert(entries.end(), more.begin(), more.end());
    }
    return entries;
}

fw_status_code Mapping::check(const fw_sm_settings *settings) const {
    for (const Direction direction : {outputs, inputs}) {
        const std::size_t index = std::size_t{FW_SM_OUTPUTS} + direction;
        const std::size_t size = bytes_of(assigned(direction));
        if (size == 0 && direction == outputs) {
            return FW_INVALID_OUTPUT_MAPPING; // it would see no cycles
        }
        fw_sm_layout layout = description_.sync_managers[index];
        layout.size = static_cast<std::uint16_t>(std::min<std::size_t>(size, UINT16_MAX));
        const bool is_valid =
            size == 0 ? !settings[index].enabled
                      : fw_sm_is_set_as(&settings[index], layout) && has_room(settings, index);
        if (!is_valid) {
            return direction == outputs ? FW_INVALID_OUTPUT_CONFIGURATION
                                        : FW_INVALID_INPUT_CONFIGURATION;
        }
    }
    return FW_NO_ERROR;
}

void Mapping::start() {
    for (const Direction direction : {outputs, inputs}) {
        const std::vector<std::uint32_t> entries = assigned(direction);
        sizes_[direction] = bytes_of(entries);
        fields_[direction].clear();
        unsigned bit = 0;
        for (const std::uint32_t mapped : entries) {
            const fw_entry *entry = entry_of(mapped);
            const unsigned needed = direction == outputs ? FW_MAPS_TO_RX : FW_MAPS_TO_TX;
            if (entry != nullptr && (entry->mapping & needed) != 0) {
                const unsigned bits = std::min<unsigned>(bits_of(mapped), entry->bits);
                fields_[direction].push_back({entry, bit, bits});
            }
            bit += bits_of(mapped);
        }
    }
}

void Mapping::take_outputs(const std::uint8_t *data) const {
    for (const Field &field : fields_[outputs]) {
        std::array<std::uint8_t, longest_field> value{};
        copy_bits(data, field.first_bit, value.data(), 0, field.bits);
        fw_entry_write(field.entry, dictionary_.table()->variables, value.data());
    }
}

void Mapping::give_inputs(std::uint8_t *data) const {
    std::memset(data, 0, sizes_[inputs]);
    for (const Field &field : fields_[inputs]) {
        std::array<std::uint8_t, longest_field> value{};
        fw_entry_read(field.entry, dictionary_.table()->variables, value.data());
        copy_bits(value.data(), 0, data, field.first_bit, field.bits);
    }
}

} // namespace wiretick
