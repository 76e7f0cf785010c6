#include "dictionary.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>

namespace wiretick {
namespace {

static_assert(sizeof(DriveMemory) <= UINT16_MAX, "an entry's offset has 16 bits");

constexpr std::size_t room_for_entries = 32;
constexpr std::size_t room_for_pdos = 8;
constexpr std::uint8_t last_subindex = 254;
constexpr std::uint16_t first_object_index = 0x1000; // those below are padding, in a PDO
constexpr std::uint32_t servo_drive = 0x00020192;
constexpr std::uint32_t supported_modes = 0x03E0; // homing, interpolated, and the three cyclic
// The default of Beckhoff's slave stack, which many drives keep.
constexpr std::uint32_t sync_error_limit = 4;

constexpr std::array<std::uint32_t, 6> modes{0, 6, 7, 8, 9, 10};
constexpr std::array<std::uint32_t, 5> quick_stop_options{0, 1, 2, 5, 6};
constexpr std::array<std::uint32_t, 3> output_sync_types{0, 1, 2};
constexpr std::array<std::uint32_t, 4> input_sync_types{0, 1, 2, 0x22};

template <typename Value> constexpr DataType type_of() {
    constexpr int step = sizeof(Value) / 2; // 0, 1, 2
    return static_cast<DataType>((std::is_signed_v<Value> ? int8 : uint8) + step);
}

fw_entry constant(const char *name, DataType type, std::uint32_t value = 0) {
    constexpr std::array<std::uint16_t, 8> bits{0, 1, 8, 16, 32, 8, 16, 32};
    fw_entry entry{};
    entry.name = name;
    entry.type = type;
    entry.bits = bits.at(type);
    entry.value = value;
    return entry;
}

fw_entry constant(const char *name, const char *words) {
    fw_entry entry{};
    entry.name = name;
    entry.type = text;
    entry.text = words;
    entry.bits = static_cast<std::uint16_t>(8 * std::char_traits<char>::length(words));
    return entry;
}

fw_entry bound(fw_entry entry, std::size_t offset) {
    entry.is_variable = true;
    entry.offset = static_cast<std::uint16_t>(offset);
    return entry;
}

#define BOUND(name, field, value)                                                                  \
    bound(constant(name, type_of<decltype(DriveMemory{}.field)>(), value),                         \
          offsetof(DriveMemory, field))

fw_entry with(fw_entry entry, std::uint8_t write, std::uint8_t mapping) {
    entry.write = write;
    entry.mapping = mapping;
    return entry;
}

fw_entry input(const fw_entry &entry) {
    return with(entry, FW_WRITE_NEVER, FW_MAPS_TO_TX);
}

fw_entry output(const fw_entry &entry) {
    return with(entry, FW_WRITE_ALWAYS, FW_MAPS_TO_RX | FW_MAPS_TO_TX);
}

fw_entry setting(const fw_entry &entry) {
    return with(entry, FW_WRITE_ALWAYS, 0);
}

fw_entry in_preop(const fw_entry &entry) {
    return with(entry, FW_WRITE_PREOP, 0);
}

template <std::size_t Count>
fw_entry one_of(const std::array<std::uint32_t, Count> &choices, fw_entry entry) {
    entry.choices = choices.data();
    entry.choice_count = Count;
    return entry;
}

fw_entry at(std::uint8_t subindex, fw_entry entry) {
    entry.subindex = subindex;
    return entry;
}

} // namespace

DriveDictionary::DriveDictionary(const DriveDescription &description, DriveMemory &memory) {
    add_communication(description);
    add_synchronisation();
    add_profile();
    add_settings();
    for (const Direction direction : {outputs, inputs}) {
        add_pdos(description.pdos[direction], direction);
    }
    for (const Direction direction : {outputs, inputs}) {
        for (const Pdo &pdo : description.pdos[direction]) {
            for (const PdoEntry &mapped : pdo.entries) {
                add_mapped(mapped, direction);
            }
        }
    }
    lay_out();
    table_ = {objects_.data(), objects_.size(), &memory};
    fw_dictionary_set_defaults(&table_);
}

const fw_entry *DriveDictionary::find(std::uint16_t index, std::uint8_t subindex) const {
    const fw_object *object = fw_find_object(&table_, index);
    return object != nullptr ? fw_find_entry(object, subindex) : nullptr;
}

std::vector<std::uint32_t> DriveDictionary::list(std::uint16_t index) const {
    const fw_object &object = *fw_find_object(&table_, index);
    const std::uint64_t count = fw_entry_value(object.entries, table_.variables);
    std::vector<std::uint32_t> values;
    for (std::size_t i = 1; i <= count && i < object.entry_count; i++) {
        values.push_back(
            static_cast<std::uint32_t>(fw_entry_value(&object.entries[i], table_.variables)));
    }
    return values;
}

// Gives memory to what the master can write, unless it has some.
fw_entry DriveDictionary::stored(fw_entry entry) {
    if (entry.write == FW_WRITE_NEVER || entry.is_variable) {
        return entry;
    }
    entry = bound(entry, offsetof(DriveMemory, others) + others_used_);
    others_used_ += fw_entry_size(&entry);
    if (others_used_ > sizeof(DriveMemory::others)) {
        throw std::invalid_argument("its PDOs and their objects need more than 16 KiB");
    }
    return entry;
}

void DriveDictionary::add(std::uint16_t index, const fw_entry &entry) {
    draft_[index] = {entry.name, FW_OBJECT_VARIABLE, {{0, stored(entry)}}};
}

// A member without a subindex follows the one before it.
void DriveDictionary::add(std::uint16_t index, const char *name, fw_object_code code,
                          const std::vector<fw_entry> &members) {
    Object &object = draft_[index] = {name, code};
    std::uint8_t subindex = 0;
    for (const fw_entry &member : members) {
        subindex = member.subindex != 0 ? member.subindex : static_cast<std::uint8_t>(subindex + 1);
        object.entries[subindex] = stored(at(subindex, member));
    }
    object.entries[0] = constant("Number of entries", uint8, subindex);
}

// With no `room`, the list is fixed.
void DriveDictionary::add_list(std::uint16_t index, const char *name, fw_object_code code,
                               DataType type, const std::vector<std::uint32_t> &values,
                               std::size_t room) {
    std::vector<fw_entry> members;
    for (std::size_t i = 0; i < std::max(values.size(), room); i++) {
        const fw_entry member = constant("Entry", type, i < values.size() ? values[i] : 0);
        members.push_back(room > 0 ? in_preop(member) : member);
    }
    add(index, name, code, members);
    fw_entry &count = draft_[index].entries[0];
    count.value = static_cast<std::uint32_t>(values.size());
    count = room > 0 ? stored(in_preop(count)) : count;
}

void DriveDictionary::add_communication(const DriveDescription &description) {
    const auto &[vendor, product, revision, serial_number] = description.identity;
    add(0x1000, constant("Device type", uint32, servo_drive));
    add(0x1001, input(BOUND("Error register", feedback.error_register, 0)));
    add(0x1008, constant("Device name", description.name.c_str()));
    add(0x1009, constant("Hardware version", "simulated"));
    add(0x100A, constant("Software version", "wiretick"));
    add(0x1010, "Store parameters", FW_OBJECT_ARRAY, {setting(constant("All", uint32, 1))});
    add(0x1018, "Identity", FW_OBJECT_RECORD,
        {constant("Vendor ID", uint32, vendor), constant("Product code", uint32, product),
         constant("Revision", uint32, revision), constant("Serial number", uint32, serial_number)});
    add_list(0x1C00, "SyncManager types", FW_OBJECT_ARRAY, uint8, {1, 2, 3, 4}, 0);
}

// ETG.1020. firmware/core/sync.c keeps these.
void DriveDictionary::add_synchronisation() {
    add(0x10F1, "Error settings", FW_OBJECT_RECORD,
        {setting(constant("Local error reaction", uint32, 1)),
         setting(BOUND("Sync error counter limit", firmware.variables.sync_error_limit,
                       sync_error_limit))});
    fw_entry sync_error = input(BOUND("Sync error", firmware.variables.sync_error, 0));
    sync_error.type = boolean;
    sync_error.bits = 1;
    std::vector<fw_entry> members{
        one_of(output_sync_types,
               in_preop(BOUND("Synchronization type", firmware.variables.output_sync_type, 1))),
        in_preop(BOUND("Cycle time", firmware.variables.cycle_time_ns, 0)),
        in_preop(constant("Shift time", uint32)),
        constant("Synchronization types supported", uint16, 0x0007),
        constant("Minimum cycle time", uint32, PROBE_MINIMUM_CYCLE_NS),
        constant("Calc and copy time", uint32),
        at(8, setting(constant("Get cycle time", uint16))),
        constant("Delay time", uint32),
        in_preop(BOUND("Sync0 cycle time", firmware.variables.sync0_cycle_ns, 0)),
        input(BOUND("SM-event missed", firmware.variables.sm_events_missed, 0)),
        constant("Cycle time too small", uint16),
        at(0x20, sync_error)};
    add(0x1C32, "Output synchronization", FW_OBJECT_RECORD, members);
    members[0] =
        one_of(input_sync_types,
               in_preop(BOUND("Synchronization type", firmware.variables.input_sync_type, 0x22)));
    add(0x1C33, "Input synchronization", FW_OBJECT_RECORD, members);
}

// What the axis acts on, and what it tells.
void DriveDictionary::add_profile() {
    const auto peak = static_cast<std::uint32_t>(Motor::peak_torque);
    const auto deceleration = static_cast<std::uint32_t>(Motor::gain * Motor::rated_torque);
    add(0x603F, input(BOUND("Error code", feedback.error_code, 0)));
    add(0x6040, output(BOUND("Controlword", commands.controlword, 0)));
    add(0x6041, input(BOUND("Statusword", feedback.statusword, 0)));
    add(0x605A, one_of(quick_stop_options,
                       setting(BOUND("Quick stop option code", commands.quick_stop_option, 2))));
    add(0x6060, one_of(modes, output(BOUND("Modes of operation", commands.mode, 8))));
    add(0x6061, input(BOUND("Modes of operation display", feedback.mode, 0)));
    add(0x6062, input(BOUND("Position demand value", feedback.position_demand, 0)));
    add(0x6063, input(BOUND("Position actual internal value", feedback.position, 0)));
    add(0x6064, input(BOUND("Position actual value", feedback.position, 0)));
    add(0x6065, output(BOUND("Following error window", commands.following_window, UINT32_MAX)));
    add(0x6066, output(BOUND("Following error time out", commands.following_timeout_ms, 0)));
    add(0x6069, input(BOUND("Velocity sensor actual value", feedback.velocity, 0)));
    add(0x606B, input(BOUND("Velocity demand value", feedback.velocity_demand, 0)));
    add(0x606C, input(BOUND("Velocity actual value", feedback.velocity, 0)));
    add(0x6071, output(BOUND("Target torque", commands.torque, 0)));
    add(0x6072, output(BOUND("Max torque", commands.most_torque, peak)));
    add(0x6074, input(BOUND("Torque demand", feedback.torque, 0)));
    add(0x6077, input(BOUND("Torque actual value", feedback.torque, 0)));
    add(0x6078, input(BOUND("Current actual value", feedback.torque, 0)));
    add(0x607A, output(BOUND("Target position", commands.position, 0)));
    add(0x607C, output(BOUND("Home offset", commands.home_offset, 0)));
    add(0x6085,
        output(BOUND("Quick stop deceleration", commands.quick_stop_deceleration, deceleration)));
    add(0x60B0, output(BOUND("Position offset", commands.position_offset, 0)));
    add(0x60B1, output(BOUND("Velocity offset", commands.velocity_offset, 0)));
    add(0x60B2, output(BOUND("Torque offset", commands.torque_offset, 0)));
    add(0x60C1, "Interpolation data record", FW_OBJECT_RECORD,
        {output(BOUND("1st set-point", commands.interpolated_position, 0))});
    add(0x60E0, output(BOUND("Positive torque limit", commands.most_positive_torque, peak)));
    add(0x60E1, output(BOUND("Negative torque limit", commands.most_negative_torque, peak)));
    add(0x60F4, input(BOUND("Following error actual value", feedback.following_error, 0)));
    add(0x60FC, input(BOUND("Position demand internal value", feedback.position_demand, 0)));
    add(0x60FF, output(BOUND("Target velocity", commands.velocity, 0)));
    add(0x6502, constant("Supported drive modes", uint32, supported_modes));
}

// What controllers write or map as they start, and the axis takes no notice of.
void DriveDictionary::add_settings() {
    const auto kept = [](const char *name, DataType type, std::int64_t value = 0) {
        return output(constant(name, type, static_cast<std::uint32_t>(value)));
    };
    add(0x6007, kept("Abort connection option code", int16, 1));
    add(0x605B, kept("Shutdown option code", int16));
    add(0x605C, kept("Disable operation option code", int16));
    add(0x605D, kept("Halt option code", int16, 1));
    add(0x605E, kept("Fault reaction option code", int16, 2));
    add(0x6067, kept("Position window", uint32));
    add(0x6068, kept("Position window time", uint16));
    add(0x606A, kept("Sensor selection code", int16));
    add(0x606D, kept("Velocity window", uint16));
    add(0x606E, kept("Velocity window time", uint16));
    add(0x606F, kept("Velocity threshold", uint16));
    add(0x6070, kept("Velocity threshold time", uint16));
    add(0x6073, kept("Max current", uint16, 3000));
    add(0x6075, kept("Motor rated current", uint32, 1000));
    add(0x6076, kept("Motor rated torque", uint32, 1000));
    add(0x6079, input(constant("DC link circuit voltage", uint32, 48'000)));
    add(0x607B, "Position range limit", FW_OBJECT_ARRAY,
        {kept("Min", int32, INT32_MIN), kept("Max", int32, INT32_MAX)});
    add(0x607D, "Software position limit", FW_OBJECT_ARRAY,
        {kept("Min", int32, INT32_MIN), kept("Max", int32, INT32_MAX)});
    add(0x607E, kept("Polarity", uint8));
    add(0x607F, kept("Max profile velocity", uint32, INT32_MAX));
    add(0x6080, kept("Max motor speed", uint32, INT32_MAX));
    add(0x6081, kept("Profile velocity", uint32));
    add(0x6082, kept("End velocity", uint32));
    add(0x6083, kept("Profile acceleration", uint32));
    add(0x6084, kept("Profile deceleration", uint32));
    add(0x6086, kept("Motion profile type", int16));
    add(0x6087, kept("Torque slope", uint32));
    add(0x6088, kept("Torque profile type", int16));
    add(0x608F, "Position encoder resolution", FW_OBJECT_ARRAY,
        {kept("Encoder increments", uint32, Motor::counts_per_turn),
         kept("Motor revolutions", uint32, 1)});
    add(0x6091, "Gear ratio", FW_OBJECT_ARRAY,
        {kept("Motor revolutions", uint32, 1), kept("Shaft revolutions", uint32, 1)});
    add(0x6092, "Feed constant", FW_OBJECT_ARRAY,
        {kept("Feed", uint32, Motor::counts_per_turn), kept("Shaft revolutions", uint32, 1)});
    add(0x6098, kept("Homing method", int8, 37));
    add(0x6099, "Homing speeds", FW_OBJECT_ARRAY,
        {kept("To the switch", uint32), kept("To zero", uint32)});
    add(0x609A, kept("Homing acceleration", uint32));
    add(0x60B8, kept("Touch probe function", uint16));
    add(0x60B9, input(constant("Touch probe status", uint16)));
    add(0x60BA, input(constant("Touch probe 1 positive edge", int32)));
    add(0x60BB, input(constant("Touch probe 1 negative edge", int32)));
    add(0x60BC, input(constant("Touch probe 2 positive edge", int32)));
    add(0x60BD, input(constant("Touch probe 2 negative edge", int32)));
    add(0x60C0, kept("Interpolation sub mode select", int16));
    add(0x60C2, "Interpolation time period", FW_OBJECT_RECORD,
        {kept("Value", uint8, 1), kept("Index", int8, -3)});
    add(0x60C5, kept("Max acceleration", uint32, INT32_MAX));
    add(0x60C6, kept("Max deceleration", uint32, INT32_MAX));
    add(0x60F2, kept("Positioning option code", uint16));
    add(0x60FA, input(constant("Control effort", int32)));
    add(0x60FD, input(constant("Digital inputs", uint32)));
    add(0x60FE, "Digital outputs", FW_OBJECT_ARRAY,
        {kept("Physical outputs", uint32), kept("Bit mask", uint32)});
}

void DriveDictionary::add_pdos(const std::vector<Pdo> &pdos, Direction direction) {
    std::vector<std::uint32_t> assigned;
    for (const Pdo &pdo : pdos) {
        std::vector<std::uint32_t> mapped(pdo.entries.size());
        std::transform(pdo.entries.begin(), pdo.entries.end(), mapped.begin(),
                       [](const PdoEntry &entry) { return entry.packed(); });
        add_list(pdo.index, direction == outputs ? "RxPDO mapping" : "TxPDO mapping",
                 FW_OBJECT_RECORD, uint32, mapped, pdo.is_fixed ? 0 : room_for_entries);
        if (pdo.is_assigned) {
            assigned.push_back(pdo.index);
        }
    }
    if (assigned.size() > last_subindex) {
        throw std::invalid_argument("it assigns over 254 PDOs to one SyncManager");
    }
    add_list(assignment_index[direction],
             direction == outputs ? "RxPDO assignment" : "TxPDO assignment", FW_OBJECT_ARRAY,
             uint16, assigned, room_for_pdos);
}

// The vendor's own objects are known only from the PDOs that map them.
void DriveDictionary::add_mapped(const PdoEntry &mapped, Direction direction) {
    if (mapped.index < first_object_index || mapped.subindex > last_subindex || mapped.bits == 0) {
        return;
    }
    fw_entry entry{};
    entry.name = mapped.name.c_str();
    entry.type = mapped.type;
    entry.bits = mapped.bits;
    entry = direction == outputs ? output(entry) : input(entry);
    if (draft_.count(mapped.index) == 0 && mapped.subindex == 0) {
        add(mapped.index, entry);
    } else if (draft_.count(mapped.index) == 0) {
        add(mapped.index, "Vendor's object", FW_OBJECT_RECORD, {});
    }
    Object &object = draft_[mapped.index];
    fw_entry &count = object.entries[0];
    const bool is_list = mapped.index >= 0x1600 && mapped.index <= assignment_index[inputs];
    if (object.code != FW_OBJECT_VARIABLE && !is_list &&
        object.entries.count(mapped.subindex) == 0) {
        object.entries[mapped.subindex] = stored(at(mapped.subindex, entry));
        count.value = std::max<std::uint32_t>(count.value, mapped.subindex);
    }
}

void DriveDictionary::lay_out() {
    for (const auto &[index, object] : draft_) {
        for (const auto &[subindex, entry] : object.entries) {
            entries_.push_back(entry);
        }
    }
    const fw_entry *first = entries_.data();
    for (const auto &[index, object] : draft_) {
        const auto count = static_cast<std::uint8_t>(object.entries.size());
        objects_.push_back({object.name, first, index, count, object.code});
        first += count;
    }
    draft_.clear();
}

} // namespace wiretick
