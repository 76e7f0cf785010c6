/* The part of IgH's interface that the stand-in has. */
#ifndef IGH_H
#define IGH_H

#include <stdint.h>

typedef struct {
    unsigned working_counter;
    enum { EC_WC_ZERO, EC_WC_INCOMPLETE, EC_WC_COMPLETE } wc_state;
    unsigned redundancy_active;
} ec_domain_state_t;

void *ecrt_request_master(unsigned index);
void *ecrt_master_create_domain(void *master);
int ecrt_master_send(void *master);
int ecrt_master_receive(void *master);
int ecrt_master_sync_slave_clocks(void *master);
int ecrt_master_sync_reference_clock_to(void *master, uint64_t time_ns);
int ecrt_master_reference_clock_time(const void *master, uint32_t *time_ns);
int ecrt_domain_queue(void *domain);
int ecrt_domain_state(const void *domain, ec_domain_state_t *state);

#endif
