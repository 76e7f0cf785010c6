// Seeded fuzzing of all that reaches the firmware: mailbox messages, register writes, EEPROM images
// and noise on the bus. FUZZ_SCALE=100 in the environment runs a hundred times as long.
#include <stdlib.h>

#include "coe.h"
#include "dictionary.h"
#include "master.h"

static unsigned rounds(unsigned count) {
    const char *scale = getenv("FUZZ_SCALE");
    return count * (scale ? (unsigned)strtoul(scale, NULL, 10) : 1);
}

static uint8_t random_byte(void) {
    return (uint8_t)(random_below(2) ? random_below(256) : random_below(5));
}

// A CoE message without its header, most often close to a good one.
static void random_service(uint8_t *bytes, size_t size, bool is_information) {
    static const uint8_t commands[] = {0x40, 0x50, 0x21, 0x31, 0x22, 0x23, 0x2B, 0x2F, 0x33, 0x3B};
    uint8_t head[8] = {0};
    const uint16_t index = fw_objects[random_below((uint32_t)fw_object_count)].index;
    head[0] = is_information ? (uint8_t)(1 + 2 * random_below(3))
                             : commands[random_below(sizeof commands)];
    head[is_information ? 6 : 3] = (uint8_t)random_below(random_below(2) ? 3 : 34);
    head[4] = (uint8_t)random_below(random_below(2) ? 5 : 40);
    if (!is_information || head[0] != 1) {
        memcpy(&head[is_information ? 4 : 1], &index, sizeof index);
    }
    for (size_t i = 0; i < size; i++) {
        bytes[i] = i < sizeof head && random_below(16) ? head[i] : random_byte();
    }
}

static void assert_choices_hold(const fw_variables *variables) {
    assert_true(variables->rx_pdo == 0x1600 && variables->tx_pdo == 0x1A00);
    assert_true(variables->rx_pdo_count <= 1 && variables->tx_pdo_count <= 1);
    assert_true(variables->output_sync_type <= 2);
}

// Each buffer is an allocation of its exact size, so that ASan sees a step past either.
static void test_coe_services_stay_within_their_messages(void **state) {
    (void)state;
    fw_variables variables = {0};
    const fw_dictionary dictionary = fw_probe_dictionary(&variables);
    fw_dictionary_set_defaults(&dictionary);
    unsigned downloads = 0;
    for (unsigned i = rounds(200000); i > 0; i--) {
        const bool is_information = random_below(4) == 0;
        const size_t size = 1 + random_below(random_below(2) ? 14 : FW_COE_CAPACITY);
        uint8_t *request = malloc(size);
        random_service(request, size, is_information);
        fw_coe_call call = {.request = request,
                            .request_size = size,
                            .reply = calloc(FW_COE_CAPACITY, 1),
                            .capacity = FW_COE_CAPACITY};
        uint8_t before[sizeof variables];
        memcpy(before, &variables, sizeof before);
        const fw_mailbox_error error =
            is_information ? fw_sdo_info_serve(&call, &dictionary)
                           : fw_sdo_serve(&call, &dictionary, random_below(4) ? FW_PREOP : FW_OP);
        const bool is_download = !error && !is_information && (call.reply[0] & 0xE0) == 0x60;
        downloads += is_download;
        if (!is_download) {
            assert_memory_equal(before, &variables, sizeof before);
        }
        assert_in_range(call.reply_size, 0, FW_COE_CAPACITY);
        assert_choices_hold(&variables);
        free(request);
        free(call.reply);
    }
    assert_true(downloads > 500);
}

static void random_request(uint8_t message[MAILBOX]) {
    const bool is_information = random_below(4) == 0;
    const uint8_t head[8] = {(uint8_t)random_below(random_below(2) ? 20 : 130), [5] = 0x03,
                             [7] = is_information ? 0x80 : 0x20};
    for (size_t i = 0; i < sizeof head; i++) {
        message[i] = random_below(24) ? head[i] : random_byte();
    }
    random_service(&message[8], MAILBOX - 8, is_information);
}

static void test_every_message_but_an_abort_gets_a_well_formed_reply(void **state) {
    (void)state;
    reach(PREOP);
    for (unsigned i = rounds(3000); i > 0; i--) {
        uint8_t message[MAILBOX];
        uint8_t reply[MAILBOX];
        random_request(message);
        message[5] &= 0x0F; // with no counter, none is taken for a repeat
        assert_true(post_request(message, sizeof message));
        if (!fetch_reply(reply)) {
            assert_true(message[7] >> 4 == 2 && message[8] >> 5 == 4);
        } else if ((reply[5] & 0x0F) == 0) {
            assert_true(load(reply, 2) == 4 && load(&reply[6], 2) == 1);
            assert_in_range(load(&reply[8], 2), 2, 8);
        } else {
            assert_int_equal(reply[5] & 0x0F, 3);
            assert_in_range(load(reply, 2), 8, MAILBOX - 6);
        }
    }
    assert_int_equal(upload(0x1018, 2), 0x57540001);
}

static void do_something_rash(void) {
    static const uint16_t registers[] = {0x0120, 0x0120, 0x0120, 0x0400, 0x0420, 0x0806,
                                         0x080E, 0x0810, 0x0816, 0x081E, 0x0920, 0x0924,
                                         0x0981, 0x0981, 0x0990, 0x0994, 0x09A2, 0x09A3};
    uint8_t bytes[MAILBOX];
    random_request(bytes);
    switch (random_below(6)) {
    case 0:
        ecat(APWR, AT(0, 0x1000), bytes, MAILBOX);
        break;
    case 1:
        fetch_reply(bytes);
        break;
    case 2:
        ecat_write(0, registers[random_below(sizeof registers / sizeof registers[0])], 1,
                   random_byte());
        break;
    case 3:
        ecat_write(0, 0x0120, 2, ACKNOWLEDGE | (random_below(2) ? OP : SAFEOP));
        break;
    default:
        ecat(LRW, 0, &bytes[20], 18);
    }
}

static void start_as_a_master_does(void) {
    run_for(SETTLE_NS);
    request_state(INIT | ACKNOWLEDGE);
    for (uint16_t activate = 0x0806; activate < 0x0820; activate += 8) {
        ecat_write(0, activate, 1, 0);
    }
    ecat_write(0, 0x0981, 1, 0);
    ecat_write(0, 0x0400, 2, 2498);
    ecat_write(0, 0x0420, 2, 1000);
    reach(PREOP);
    assert_int_equal(download(0x1C12, 0, 1, 1) | download(0x1C13, 0, 1, 1), 0);
    assert_int_equal(download(0x1C32, 1, 2, 1) | download(0x10F1, 2, 2, 0), 0);
    reach(OP);
    const unsigned edges = board.cycle_edges;
    cycle(1, true);
    assert_true(board.echo && board.cycle_edges == edges + 1);
}

static void test_no_master_can_leave_the_slave_stuck_or_unsafe(void **state) {
    (void)state;
    for (unsigned i = rounds(100); i > 0; i--) {
        start_as_a_master_does();
        if (random_below(2)) {
            start_sync0(MS, net.now_ns + MS);
        }
        for (unsigned step = 0; step < 100; step++) {
            do_something_rash();
            board.after_transfer = random_below(4) ? NULL : do_something_rash;
            run_for(random_below(1500 * US));
            board.after_transfer = NULL;
            assert_true(!board.echo || board.firmware.state == FW_OP);
        }
    }
}

static void test_any_eeprom_leaves_a_slave_that_waits_or_works(void **state) {
    (void)state;
    unsigned working = 0;
    for (unsigned i = rounds(400); i > 0; i--) {
        for (size_t j = 0; j < IMAGE_SIZE; j++) {
            net.image[j] = j == 0 && random_below(2) ? 0x05 : random_byte();
        }
        net.image[1] &= 0xFE; // with device emulation, the controller answers for the firmware
        if (random_below(4)) {
            seal_image(net.image);
        }
        reset_controller(net.image, IMAGE_SIZE);
        reset_processor();
        configure_mailbox();
        ecat_write(0, 0x0120, 2, PREOP);
        run_for(SETTLE_NS);
        working += board.firmware.connected;
        assert_status(board.firmware.connected ? PREOP : INIT, 0);
    }
    assert_in_range(working, rounds(40), rounds(360));
}

static bool (*clean_transfer)(void *, const uint8_t *, uint8_t *, size_t);
static uint32_t one_bad_byte_in;

static bool noisy_transfer(void *context, const uint8_t *mosi, uint8_t *miso, size_t length) {
    const bool has_worked = clean_transfer(context, mosi, miso, length);
    for (size_t i = 0; one_bad_byte_in > 0 && i < length; i++) {
        miso[i] = random_below(one_bad_byte_in) ? miso[i] : random_byte();
    }
    return has_worked;
}

static void test_noise_on_the_bus_is_outlived(void **state) {
    (void)state;
    clean_transfer = board.port.transfer;
    board.port.transfer = noisy_transfer;
    reset_processor();
    for (unsigned i = rounds(100); i > 0; i--) {
        start_as_a_master_does();
        start_sync0(MS, net.now_ns + MS);
        one_bad_byte_in = 1U << random_below(10);
        for (unsigned step = 0; step < 70; step++) {
            do_something_rash();
            run_for(MS);
        }
        one_bad_byte_in = 0;
        run_for(60 * MS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        NET_TEST(test_coe_services_stay_within_their_messages),
        ON_BOTH(test_every_message_but_an_abort_gets_a_well_formed_reply),
        ON_BOTH(test_no_master_can_leave_the_slave_stuck_or_unsafe),
        ON_BOTH(test_any_eeprom_leaves_a_slave_that_waits_or_works),
        ON_ET1100(test_noise_on_the_bus_is_outlived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
