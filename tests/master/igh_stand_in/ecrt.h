/* Stands in for IgH's library, which needs a kernel module, with only what the example calls.
 *
 * As there, a frame that comes back replaces the whole image, outputs included. The slave answers
 * from the 10th frame on, loses cycle 20 and miscounts cycle 30. Its stimulus is high from cycle
 * 100, and it prints the first cycle whose echo is high. */
#ifndef ECRT_STAND_IN_H
#define ECRT_STAND_IN_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { STAND_IN_ECHO = 4, STAND_IN_STIMULUS = 17, STAND_IN_SIZE = 18 };

typedef struct {
    uint8_t image[STAND_IN_SIZE], frame[STAND_IN_SIZE];
    uint32_t frames, last_counter;
    int echoed;
} ec_master_t, ec_domain_t, ec_slave_config_t;

typedef struct {
    enum { EC_WC_ZERO, EC_WC_INCOMPLETE, EC_WC_COMPLETE } wc_state;
} ec_domain_state_t;

#define EC_WRITE_U32(place, value) memcpy(place, &(uint32_t){(uint32_t)(value)}, 4)
#define ecrt_master_create_domain(master) (master)
#define ecrt_master_slave_config(master, alias, position, vendor, product) (master)
#define ecrt_slave_config_reg_pdo_entry(slave, index, subindex, domain, bit)                       \
    ((index) == 0x7000 ? STAND_IN_ECHO * ((subindex) - 1) : STAND_IN_STIMULUS)
#define ecrt_master_activate(master) 0
#define ecrt_domain_data(domain) ((domain)->image)
#define ecrt_domain_process(domain) (void)(domain)
#define ecrt_domain_queue(domain) (void)(domain)
#define ecrt_release_master(master) (void)(master)

static inline ec_master_t *ecrt_request_master(unsigned index) {
    static ec_master_t only;
    return index == 0 ? &only : NULL;
}

static inline void ecrt_master_send(ec_master_t *own) {
    own->frames++;
    memcpy(own->frame, own->image, STAND_IN_SIZE);
    memcpy(&own->last_counter, own->frame, 4);
    own->frame[STAND_IN_STIMULUS] = own->last_counter >= 100;
    if (own->frame[STAND_IN_ECHO] && !own->echoed) {
        own->echoed = 1;
        printf("echo in cycle %u\n", own->last_counter);
    }
}

static inline void ecrt_master_receive(ec_master_t *own) {
    if (own->last_counter != 20) {
        memcpy(own->image, own->frame, STAND_IN_SIZE);
    }
}

static inline void ecrt_domain_state(const ec_domain_t *own, ec_domain_state_t *state) {
    int lost = own->frames < 10 || own->last_counter == 20;
    state->wc_state = lost                      ? EC_WC_ZERO
                      : own->last_counter == 30 ? EC_WC_INCOMPLETE
                                                : EC_WC_COMPLETE;
}

#endif
