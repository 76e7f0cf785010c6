// A drive's object dictionary, in the form that the firmware's SDO server reads.
#ifndef WIRETICK_DRIVE_DICTIONARY_HPP
#define WIRETICK_DRIVE_DICTIONARY_HPP

#include "axis.hpp"
#include "description.hpp"

#include <map>

namespace wiretick {

// Every variable of the dictionary lies in here.
struct DriveMemory {
    fw_slave firmware;
    Commands commands;
    Feedback feedback;
    std::array<std::uint8_t, 16384> others; // the PDOs' lists, and what is only stored
};

constexpr std::array<std::uint16_t, 2> assignment_index{0x1C12, 0x1C13}; // by Direction

class DriveDictionary {
public:
    // Keeps both arguments. Throws std::invalid_argument if the description has too many objects.
    DriveDictionary(const DriveDescription &description, DriveMemory &memory);
    DriveDictionary(const DriveDictionary &) = delete;
    DriveDictionary &operator=(const DriveDictionary &) = delete;

    [[nodiscard]] const fw_dictionary *table() const { return &table_; }

    // Null if there is none.
    [[nodiscard]] const fw_entry *find(std::uint16_t index, std::uint8_t subindex) const;

    // The values of an object that is there, from subindex 1 up to its count.
    [[nodiscard]] std::vector<std::uint32_t> list(std::uint16_t index) const;

private:
    struct Object {
        const char *name;
        fw_object_code code;
        std::map<std::uint8_t, fw_entry> entries{};
    };

    fw_entry stored(fw_entry entry);
    void add(std::uint16_t index, const fw_entry &entry);
    void add(std::uint16_t index, const char *name, fw_object_code code,
             const std::vector<fw_entry> &members);
    void add_list(std::uint16_t index, const char *name, fw_object_code code, DataType type,
                  const std::vector<std::uint32_t> &values, std::size_t room);
    void add_communication(const DriveDescription &description);
    void add_synchronisation();
    void add_profile();
    void add_settings();
    void add_pdos(const std::vector<Pdo> &pdos, Direction direction);
    void add_mapped(const PdoEntry &mapped, Direction direction);
    void lay_out();

    std::map<std::uint16_t, Object> draft_;
    std::size_t others_used_ = 0;
    std::vector<fw_entry> entries_;
    std::vector<fw_object> objects_;
    fw_dictionary table_{};
};

} // namespace wiretick

#endif
