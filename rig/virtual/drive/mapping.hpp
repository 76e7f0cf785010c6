// PDO mapping and assignment (ETG.1000.6, 5.6.7.4): which objects the process data carry.
#ifndef WIRETICK_DRIVE_MAPPING_HPP
#define WIRETICK_DRIVE_MAPPING_HPP

#include "dictionary.hpp"

namespace wiretick {

class Mapping {
public:
    // Keeps its arguments.
    Mapping(const DriveDescription &description, const DriveDictionary &dictionary)
        : description_(description), dictionary_(dictionary) {}

    // Whether a mapping or an assignment is sound, now that this subindex has been written: an SDO
    // abort code, or 0. Any other object is.
    [[nodiscard]] std::uint32_t check_object(std::uint16_t index, std::uint8_t subindex) const;

    // Whether the master has set the SyncManagers as the assigned PDOs need.
    [[nodiscard]] fw_status_code check(const fw_sm_settings *settings) const;

    // Fixes the layout of the process data, for those below.
    void start();

    [[nodiscard]] std::size_t size(Direction direction) const { return sizes_[direction]; }
    void take_outputs(const std::uint8_t *data) const;
    void give_inputs(std::uint8_t *data) const;

private:
    struct Field {
        const fw_entry *entry;
        unsigned first_bit;
        unsigned bits;
    };

    [[nodiscard]] bool has_pdo(Direction direction, std::uint32_t index) const;
    [[nodiscard]] bool can_map(Direction direction, std::uint32_t mapped) const;
    [[nodiscard]] const fw_entry *entry_of(std::uint32_t mapped) const;
    [[nodiscard]] std::vector<std::uint32_t> assigned(Direction direction) const;

    const DriveDescription &description_;
    const DriveDictionary &dictionary_;
    std::array<std::vector<Field>, 2> fields_;
    std::array<std::size_t, 2> sizes_{};
};

} // namespace wiretick

#endif
