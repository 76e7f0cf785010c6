// A drive's mailbox byte by byte (ETG.1000.6, 5.6), and noise in the mailbox and in the EEPROM.
#include "drive_rig.hpp"

#include <algorithm>
#include <stdexcept>

namespace {

std::uint8_t random_byte() {
    return static_cast<std::uint8_t>(random_below(256));
}

Bytes joined(Bytes head, const Bytes &whole, std::size_t from, std::size_t to) {
    head.insert(head.end(), whole.data() + from, whole.data() + to);
    return head;
}

// A mapping of 130 bytes, as complete access has it.
Bytes long_mapping() {
    Bytes whole{32, 0};
    for (unsigned i = 0; i < 32; i++) {
        wiretick::append(whole, 4, i % 2 == 0 ? 0x60400010 : 0x607A0020);
    }
    return whole;
}

Bytes begin_download(const Bytes &whole) {
    return coe(joined({0, 0x20, 0x31, 0x01, 0x16, 0, 130, 0, 0, 0}, whole, 0, 112));
}

Bytes abort_of_1601(std::uint32_t code) {
    Bytes reply{0, 0x20, 0x80, 0x01, 0x16, 0};
    wiretick::append(reply, 4, code);
    return reply;
}

void test_expedited_normal_and_complete_uploads(void ** /*state*/) {
    assert_int_equal(upload(0x1000, 0), 0x00020192);
    assert_int_equal(upload(0x1018, 4), 7);
    const Bytes name = coe({0, 0x20, 0x40, 0x08, 0x10, 0, 0, 0, 0, 0});
    assert_int_equal(load(&name.at(6), 4), 14);
    assert_memory_equal(&name.at(10), "wiretick drive", 14);
    assert_bytes(coe({0, 0x20, 0x50, 0x12, 0x1C, 0, 0, 0, 0, 0}),
                 {0, 0x30, 0x53, 0x12, 0x1C, 0, 1, 0, 0x00, 0x16});
}

void test_abort_codes(void ** /*state*/) {
    assert_int_equal(download(0x2345, 0, 1, 0), 0x06020000);
    assert_int_equal(download(0x60C2, 3, 1, 0), 0x06090011);
    assert_int_equal(download(0x6041, 0, 2, 0), 0x06010002);
    assert_int_equal(download(0x6060, 0, 2, 8), 0x06070012);
    assert_int_equal(download(0x607A, 0, 2, 8), 0x06070013);
    assert_int_equal(download(0x6060, 0, 1, 1), 0x06090030);
    assert_int_equal(download(0x1600, 1, 4, 0x60400010), 0x06010003);
    assert_int_equal(download(0x1600, 0, 1, 33), 0x06090031);
    assert_int_equal(download(0x1C12, 0, 1, 2), 0x06090030); // the second is no PDO
    assert_int_equal(upload(0x1600, 0) << 8 | upload(0x1C12, 0), 0x0601);

    for (const std::uint32_t entry : {0x60410010U, 0x60400020U, 0x23450010U, 0x1C120008U}) {
        assert_int_equal(write_list(0x1600, 4, {entry}), 0x06040041);
        assert_int_equal(upload(0x1600, 1), 0x60400010);
    }
    assert_int_equal(write_list(0x1C12, 2, {0x1A00}), 0x06090030);
    assert_int_equal(write_list(0x1C12, 2, {0x1601, 0x1601}), 0x06090030);
    assert_int_equal(download(0x6099, 1, 4, 5), 0); // an array whose count is fixed
}

void test_segments_down_and_up(void ** /*state*/) {
    const Bytes whole = long_mapping();
    assert_bytes(begin_download(whole), {0, 0x30, 0x70, 0x01, 0x16, 0, 0, 0, 0, 0});
    assert_bytes(coe(joined({0, 0x20, 0x00}, whole, 112, 127)),
                 {0, 0x30, 0x20, 0, 0, 0, 0, 0, 0, 0});
    Bytes last = joined({0, 0x20, 0x19}, whole, 127, 130); // toggled, with four bytes unused
    last.resize(10, 0xEE);
    assert_bytes(coe(last), {0, 0x30, 0x30, 0, 0, 0, 0, 0, 0, 0});

    assert_bytes(coe({0, 0x20, 0x50, 0x01, 0x16, 0, 0, 0, 0, 0}),
                 joined({0, 0x30, 0x51, 0x01, 0x16, 0, 130, 0, 0, 0}, whole, 0, 112));
    assert_bytes(coe({0, 0x20, 0x60, 0, 0, 0, 0, 0, 0, 0}),
                 joined({0, 0x30, 0x01}, whole, 112, 130));
    assert_int_equal(load(&coe({0, 0x20, 0x70, 0, 0, 0, 0, 0, 0, 0}).at(6), 4), 0x05040001);

    assert_int_equal(download(0x1601, 0, 1, 28), 0);
    coe({0, 0x20, 0x50, 0x01, 0x16, 0, 0, 0, 0, 0});
    assert_bytes(coe({0, 0x20, 0x60, 0, 0, 0, 0, 0, 0, 0}),
                 {0, 0x30, 0x0B, 0x7A, 0x60, 0, 0, 0, 0, 0});
}

void test_a_download_that_goes_wrong_changes_nothing(void ** /*state*/) {
    Bytes whole = long_mapping();
    whole.push_back(0);
    begin_download(whole);
    assert_bytes(coe(joined({0, 0x20, 0x11}, whole, 112, 130)), abort_of_1601(0x05030000));
    begin_download(whole);
    assert_bytes(coe(joined({0, 0x20, 0x01}, whole, 112, 129)), abort_of_1601(0x06070013));
    begin_download(whole);
    assert_bytes(coe(joined({0, 0x20, 0x00}, whole, 112, 131)), abort_of_1601(0x06070012));
    whole[129] = 0x23;
    begin_download(whole);
    assert_bytes(coe(joined({0, 0x20, 0x01}, whole, 112, 130)), abort_of_1601(0x06040041));
    assert_int_equal(upload(0x1601, 0) | upload(0x1601, 1), 0);
}

void test_the_list_of_objects_comes_in_fragments(void ** /*state*/) {
    const std::uint64_t count = load(&coe({0, 0x80, 1, 0, 0, 0, 0, 0}).at(8), 2);
    const Bytes first = coe({0, 0x80, 1, 0, 0, 0, 1, 0});
    assert_int_equal(first.size(), 122);
    assert_memory_equal(first.data(), "\x00\x80\x82\x00\x01\x00\x01\x00\x00\x10", 10);
    const Bytes second = fetch();
    assert_memory_equal(&second.at(6), "\x00\x80\x02\x00\x00\x00", 6);
    assert_int_equal(load(&second[second.size() - 2], 2), 0x6502);
    assert_int_equal((first.size() - 8 + second.size() - 12) / 2, count);
    assert_true(fetch().empty());
}

void test_the_akd_is_as_its_image_says(void ** /*state*/) {
    plug_in(akd_image());
    assert_int_equal(upload(0x1018, 1), 0x6A);
    assert_int_equal(upload(0x1018, 2), 0x00414B44);
    assert_int_equal(upload(0x1C12, 1) << 16 | upload(0x1C13, 1), 0x17011B01);
    assert_int_equal(upload(0x1B20, 10), 0x34700410);
    assert_int_equal(download(0x1701, 0, 1, 0), 0x06010002);
    assert_int_equal(download(0x2050, 0, 4, 0), 0x06010002);
    assert_int_equal(write_list(0x1601, 4, {0x20A40010, 0x60FF0020}), 0);
    assert_memory_equal(&coe({0, 0x80, 5, 0, 0, 0, 0x70, 0x34, 4, 0}).at(16), "AIN.VALUE", 9);
    const Bytes list = coe({0, 0x80, 1, 0, 0, 0, 1, 0}); // its mailbox has room for it
    assert_true(list.size() > 200 && list[2] == 0x02);
}

// Maps what the drive says that it has, and if that takes it to OP, sends it noise as outputs.
bool reaches_op() {
    std::array<std::uint16_t, 2> sizes{};
    for (std::uint16_t side = 0; side < 2; side++) {
        const auto assignment = static_cast<std::uint16_t>(0x1C12 + side);
        std::uint64_t bits = 0;
        for (auto i = static_cast<std::uint8_t>(upload(assignment, 0)); i > 0; i--) {
            const auto pdo = static_cast<std::uint16_t>(upload(assignment, i));
            for (auto j = static_cast<std::uint8_t>(upload(pdo, 0)); j > 0; j--) {
                bits += upload(pdo, j) & 0xFF;
            }
        }
        sizes[side] = static_cast<std::uint16_t>((bits + 7) / 8);
    }
    map_process_data(sizes[0], sizes[1]);
    request_state(SAFEOP | ACKNOWLEDGE);
    request_state(OP);
    if (ecat_read(0, 0x0130, 2) != OP) {
        return false;
    }
    Bytes image(std::min<std::size_t>(std::size_t{sizes[0]} + sizes[1], 1400));
    for (unsigned i = 0; i < 30; i++) {
        std::generate(image.begin(), image.end(), random_byte);
        image[0] = i < 3 ? 0x06 : 0x1F;
        cycle(image);
    }
    return true;
}

Bytes random_message() {
    constexpr std::array<std::uint16_t, 12> indices{0x1008, 0x1600, 0x1601, 0x1A00, 0x1C12, 0x1C13,
                                                    0x1C33, 0x6040, 0x6060, 0x6072, 0x607A, 0x60C2};
    constexpr std::array<std::uint8_t, 14> commands{0x00, 0x01, 0x10, 0x11, 0x21, 0x23, 0x2B,
                                                    0x2F, 0x31, 0x33, 0x40, 0x50, 0x60, 0x70};
    const std::uint16_t index = indices[random_below(indices.size())];
    Bytes message;
    wiretick::append(message, 5, random_below(2) != 0 ? 10 : random_below(125));
    wiretick::append(message, 2, 0x03);
    if (random_below(8) == 0) {
        wiretick::append(message, 5, 0x80 | random_below(7) << 8);
        wiretick::append(message, 2, random_below(2) != 0 ? index : random_below(7));
    } else {
        wiretick::append(message, 2,
                         0x20U | unsigned{commands[random_below(commands.size())]} << 8);
        wiretick::append(message, 2, index);
        wiretick::append(message, 1, random_below(3));
    }
    const std::array<std::uint32_t, 6> values{0, random_below(140), 1, 0x1601, 0x607A0020, 130};
    while (message.size() < 128) {
        wiretick::append(message, 4, values[random_below(values.size())]);
    }
    for (std::uint8_t &byte : message) {
        byte = random_below(200) == 0 ? random_byte() : byte;
    }
    return message;
}

void test_noise_in_the_mailbox(void ** /*state*/) {
    unsigned segments = 0;
    unsigned operated = 0;
    for (unsigned round = 0; round < 100; round++) {
        for (unsigned i = 0; i < 100; i++) {
            if (random_below(8) == 0) { // noise seldom begins a transfer in segments
                begin_download(long_mapping());
            }
            post(random_message());
            for (Bytes reply = fetch(); !reply.empty(); reply = fetch()) {
                segments += reply[7] == 0x30 && reply[8] < 0x40 ? 1 : 0;
            }
        }
        operated += reaches_op() ? 1 : 0;
        request_state(INIT | ACKNOWLEDGE);
        request_state(PREOP);
        assert_status(PREOP, 0);
        assert_int_equal(write_list(0x1600, 4, {0x60400010}) | write_list(0x1C12, 2, {0x1600}), 0);
    }
    assert_true(segments > 10);
    assert_true(operated > 10);
}

void test_noise_in_the_image_is_refused_or_served(void ** /*state*/) {
    const Bytes sound = akd_image();
    std::vector<Bytes> images(150, sound);
    for (Bytes &image : images) {
        for (unsigned i = 1 + random_below(12); i > 0; i--) {
            image[16 + random_below(1700)] = random_byte();
        }
    }
    unsigned refused = 0;
    unsigned operated = 0;
    for (const Bytes &image : images) {
        try {
            plug_in(image);
            assert_status(PREOP, 0);
            operated += reaches_op() ? 1 : 0;
        } catch (const std::invalid_argument &) {
            refused++;
        }
    }
    assert_true(refused > 15 && operated > 15);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        DRIVE_TEST(test_expedited_normal_and_complete_uploads),
        DRIVE_TEST(test_abort_codes),
        DRIVE_TEST(test_segments_down_and_up),
        DRIVE_TEST(test_a_download_that_goes_wrong_changes_nothing),
        DRIVE_TEST(test_the_list_of_objects_comes_in_fragments),
        DRIVE_TEST(test_the_akd_is_as_its_image_says),
        DRIVE_TEST(test_noise_in_the_mailbox),
        DRIVE_TEST(test_noise_in_the_image_is_refused_or_served),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
