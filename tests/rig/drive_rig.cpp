#include "drive_rig.hpp"

#include <cstdio>
#include <cstdlib>

namespace {

std::optional<wiretick::Drive> drive;
Bytes eeprom;

std::uint16_t word(std::size_t offset) {
    return static_cast<std::uint16_t>(load(&eeprom[offset], 2));
}

// A SyncManager's record in the EEPROM's category 41.
std::size_t listed(unsigned sync_manager) {
    std::size_t at = 128;
    while (word(at) != 41) {
        at += 4 + std::size_t{2} * word(at + 2);
    }
    return at + 4 + std::size_t{8} * sync_manager;
}

Bytes sdo(unsigned command, std::uint16_t index, std::uint8_t subindex, std::uint32_t value) {
    Bytes request{0x00, 0x20, static_cast<std::uint8_t>(command)};
    wiretick::append(request, 2, index);
    wiretick::append(request, 1, subindex);
    wiretick::append(request, 4, value);
    Bytes reply = coe(request);
    assert_memory_equal(&reply.at(3), &request[3], 3);
    return reply;
}

} // namespace

void plug_in(const Bytes &image) {
    unplug(nullptr);
    net_setup(nullptr);
    wiretick::DriveDescription description = wiretick::describe_drive(image);
    eeprom = image;
    slave_sim_config config = next_in_chain();
    config.eeprom = image.data();
    config.eeprom_size = image.size();
    config.clock_is_always_on = true;
    add_slave(config);
    drive.emplace(net.sim, 0, description);
    slave_sim_on_pin(
        net.sim,
        [](void *it, int, slave_sim_pin pin, bool level, std::int64_t time_ns) {
            static_cast<wiretick::Drive *>(it)->on_pin(pin, level, time_ns);
        },
        &*drive);
    run_for(2 * MS);
    set_sync_manager(0, 0, word(48), word(50), 0x26);
    set_sync_manager(0, 1, word(52), word(54), 0x22);
    request_state(PREOP);
}

int with_own_drive(void ** /*state*/) {
    plug_in(wiretick::own_drive_image(7));
    return 0;
}

int unplug(void ** /*state*/) {
    drive.reset();
    net_teardown(nullptr);
    net.sim = nullptr;
    return 0;
}

Bytes akd_image() {
    const char *folder = std::getenv("SHARED_DATA");
    std::array<char, 4096> path{};
    std::snprintf(path.data(), path.size(), "%s/eeprom/akd.bin", folder != nullptr ? folder : ".");
    std::FILE *file = std::fopen(path.data(), "rb");
    if (file == nullptr) {
        skip();
        return {};
    }
    Bytes image(2048);
    image.resize(std::fread(image.data(), 1, image.size(), file));
    std::fclose(file);
    return image;
}

void run_for(std::int64_t duration_ns) {
    net.now_ns += duration_ns;
    if (drive) {
        drive->run_until(net.now_ns);
    }
}

void request_state(unsigned control) {
    assert_int_equal(ecat_write(0, 0x0120, 2, control), 1);
    run_for(2 * MS);
}

void map_process_data(std::uint16_t output_size, std::uint16_t input_size) {
    const std::uint16_t outputs = word(listed(2));
    const std::uint16_t inputs = word(listed(3));
    ecat_write(0, 0x0816, 1, 0); // one that is active cannot be changed
    ecat_write(0, 0x081E, 1, 0);
    set_sync_manager(0, 2, outputs, output_size, eeprom[listed(2) + 4]);
    set_sync_manager(0, 3, inputs, input_size, eeprom[listed(3) + 4]);
    set_fmmu(0, 0, {0, output_size, 0, 7, outputs, 0, 2});
    set_fmmu(0, 1, {output_size, input_size, 0, 7, inputs, 0, 1});
}

void start_sync0(std::uint32_t period_ns, std::int64_t first_pulse_in_ns) {
    const std::uint64_t start_ns =
        slave_sim_system_time_ns(net.sim, 0, net.now_ns + first_pulse_in_ns);
    assert_int_equal(ecat_write(0, 0x09A0, 4, period_ns), 1);
    assert_int_equal(ecat_write(0, 0x0990, 8, start_ns), 1);
    assert_int_equal(ecat_write(0, 0x0981, 1, 0x03), 1);
}

void post(Bytes message) {
    message.resize(word(50));
    assert_int_equal(ecat(APWR, AT(0, word(48)), message.data(), message.size()), 1);
}

Bytes fetch() {
    run_for(2 * MS);
    Bytes message(word(54));
    if (ecat(APRD, AT(0, word(52)), message.data(), message.size()) != 1) {
        return {};
    }
    assert_in_range(load(message.data(), 2), 4, message.size() - 6);
    message.resize(6 + load(message.data(), 2));
    return message;
}

Bytes coe(const Bytes &request) {
    Bytes message;
    wiretick::append(message, 5, request.size());
    message.push_back(0x03);
    message.insert(message.end(), request.begin(), request.end());
    post(message);
    message = fetch();
    assert_int_equal(message.at(5) & 0x0F, 0x03);
    return {message.begin() + 6, message.end()};
}

std::uint64_t upload(std::uint16_t index, std::uint8_t subindex) {
    const Bytes reply = sdo(0x40, index, subindex, 0);
    assert_int_equal(reply[2] & 0xE3, 0x43);
    return load(&reply[6], 4 - (reply[2] >> 2 & 3U));
}

std::uint64_t download(std::uint16_t index, std::uint8_t subindex, unsigned size,
                       std::uint32_t value) {
    const Bytes reply = sdo(0x23 | (4 - size) << 2, index, subindex, value);
    assert_int_equal(reply[2], load(&reply[6], 4) != 0 ? 0x80 : 0x60);
    return load(&reply[6], 4);
}

std::uint64_t write_list(std::uint16_t index, unsigned size,
                         const std::vector<std::uint32_t> &values) {
    std::uint64_t code = download(index, 0, 1, 0);
    std::uint8_t count = 0;
    for (const std::uint32_t value : values) {
        code = code != 0 ? code : download(index, ++count, size, value);
    }
    return code != 0 ? code : download(index, 0, 1, count);
}

unsigned cycle(Bytes &image) {
    const unsigned working_counter = ecat(LRW, 0, image.data(), image.size());
    run_for(MS - STEP_NS);
    return working_counter;
}

void assert_bytes(const Bytes &found, const Bytes &expected) {
    assert_int_equal(found.size(), expected.size());
    assert_memory_equal(found.data(), expected.data(), found.size());
}
