/* A controller's life cycle, and what joins its units: transactions, timers, events and pins. */
#include "asic.h"

#include <stdlib.h>
#include <string.h>

#include "sii.h"

enum {
    SPI_IRQ_ACTIVE_HIGH = 0x08, /* in 0x0150 */
    SYNC_PIN_ACTIVE_HIGH = 0x2, /* in each half of 0x0151 */
    SYNC_PIN_IS_OUTPUT = 0x4,
    SYNC_PIN_RAISES_EVENT = 0x8,
};

static unsigned sync_pin_config(const asic *self, unsigned signal) {
    return (unsigned)self->memory[REG_SYNC_PIN_CONFIG] >> (4 * signal) & 0xF;
}

uint32_t asic_al_events(const asic *self) {
    const asic_sync_managers *sm = &self->sm;
    uint32_t events = self->al_events;
    events |= (uint32_t)(sm->done[SIDE_ECAT] & sm->interrupts[SIDE_PDI]) << AL_EVENT_SM_SHIFT;
    if (sm->activation_written) {
        events |= AL_EVENT_SM_ACTIVATION;
    }
    for (unsigned signal = 0; signal < 2; signal++) {
        if (self->sync.signals[signal].is_active &&
            sync_pin_config(self, signal) & SYNC_PIN_RAISES_EVENT) {
            events |= (uint32_t)AL_EVENT_SYNC0 << signal;
        }
    }
    return events;
}

uint16_t asic_ecat_events(const asic *self) {
    const unsigned pending = self->sm.done[SIDE_PDI] & self->sm.interrupts[SIDE_ECAT];
    return (uint16_t)(self->ecat_events | pending << ECAT_EVENT_SM_SHIFT);
}

bool asic_emulates_device(const asic *self) {
    return self->is_loaded &&
           (!self->has_processor || self->memory[REG_ESC_CONFIG] & ESC_CONFIG_DEVICE_EMULATION);
}

static bool irq_level(const asic *self) {
    const bool is_active =
        self->has_processor && self->is_loaded && (asic_al_events(self) & self->al_event_mask) != 0;
    return is_active == self->irq_is_active_high;
}

static bool sync_level(const asic *self, unsigned signal) {
    const unsigned config = sync_pin_config(self, signal);
    const bool is_active = config & SYNC_PIN_IS_OUTPUT && self->sync.signals[signal].is_active;
    return is_active == ((config & SYNC_PIN_ACTIVE_HIGH) != 0);
}

static void drive(asic *self, slave_sim_pin which, bool level, int64_t now_ns) {
    asic_pin *pin = &self->pins[which];
    if (pin->level == level) {
        return;
    }
    asic_outlet *outlet = self->outlet;
    if (now_ns < pin->changed_ns) {
        outlet->counters.edges_delayed++;
    }
    pin->level = level;
    pin->changed_ns = later(now_ns, pin->changed_ns);
    if (outlet->on_pin) {
        outlet->on_pin(outlet->pin_context, self->index, which, level, pin->changed_ns);
    }
}

static int64_t first_timer_ns(const asic *self) {
    int64_t first_ns = earlier(self->watchdogs.data_expires_ns, self->watchdogs.pdi_expires_ns);
    first_ns = earlier(first_ns, earlier(self->eeprom.done_ns, self->ports.revert_ns));
    for (unsigned signal = 0; signal < 2; signal++) {
        const asic_sync_signal *sync = &self->sync.signals[signal];
        first_ns = earlier(first_ns, earlier(sync->begins_ns, sync->ends_ns));
    }
    return first_ns;
}

void asic_settle(asic *self, int64_t now_ns) {
    self->ecat_interrupts = asic_ecat_events(self) & load16(&self->memory[REG_ECAT_EVENT_MASK]);
    drive(self, SLAVE_SIM_PIN_IRQ, irq_level(self), now_ns);
    drive(self, SLAVE_SIM_PIN_SYNC0, sync_level(self, 0), now_ns);
    drive(self, SLAVE_SIM_PIN_SYNC1, sync_level(self, 1), now_ns);
    self->next_timer_ns = first_timer_ns(self);
    self->outlet->next_timer_ns = earlier(self->outlet->next_timer_ns, self->next_timer_ns);
}

void asic_run_timers(asic *self, int64_t now_ns) {
    while (self->next_timer_ns <= now_ns && self->next_timer_ns != SLAVE_SIM_NEVER) {
        const int64_t due_ns = self->next_timer_ns;
        asic_watchdog_run(self, due_ns);
        asic_eeprom_run(self, due_ns);
        asic_ports_run(self, due_ns);
        asic_sync_run(self, due_ns);
        asic_settle(self, due_ns);
    }
}

void asic_commit(asic *self, asic_side side, int64_t now_ns) {
    asic_advance(self, now_ns);
    self->ecat_events &= (uint8_t)~self->ecat_events_read;
    self->ecat_events_read = 0;
    self->has_read_registers = false;
    asic_sm_commit(self, side, now_ns);
    if (self->dirty_words) {
        asic_registers_commit(self, now_ns);
    }
    asic_settle(self, now_ns);
}

void asic_abort(asic *self) {
    self->ecat_events_read = 0;
    self->has_read_registers = false;
    self->sm.opening = 0;
    self->sm.closing = 0;
    asic_registers_discard(self);
}

static void set_reset_values(asic *self) {
    const asic_chip *chip = self->chip;
    uint8_t *memory = self->memory;
    memset(memory, 0, USER_RAM);
    memory[REG_TYPE] = chip->type;
    memory[REG_TYPE + 1] = chip->revision;
    store16(&memory[REG_TYPE + 2], chip->build);
    memory[REG_TYPE + 4] = chip->fmmus;
    memory[REG_TYPE + 5] = chip->sync_managers;
    memory[REG_TYPE + 6] = chip->ram_kib;
    store16(&memory[REG_TYPE + 8], chip->features);
    memory[REG_DL_CONTROL] = DL_CONTROL_DESTROY_OTHER_FRAMES;
    memory[REG_FIFO_CONTROL] = chip->fifo_control;
    memory[REG_AL_CONTROL] = AL_STATE_INIT;
    memory[REG_AL_STATUS] = AL_STATE_INIT;
    store32(&memory[REG_AL_EVENT_MASK], 0x00FFFF0F);
    store16(&memory[REG_WATCHDOG_DIVIDER], 2498); /* 100 us */
    store16(&memory[REG_PDI_WATCHDOG_TIME], 1000);
    store16(&memory[REG_DATA_WATCHDOG_TIME], 1000);
    store16(&memory[REG_SPEED_START], 0x1000);
    memory[REG_DIFFERENCE_FILTER] = 4;
    memory[REG_SPEED_FILTER] = 12;
    if (chip->signs_receive_times) {
        /* The data sheet calls these undefined; unused ports read so in every capture. */
        static const uint8_t SIGNATURE[16] = "Beckhoff\0\0\0\0Verl";
        memcpy(&memory[REG_RECEIVE_TIMES], SIGNATURE, sizeof SIGNATURE);
    }
}

void asic_reset(asic *self, int64_t now_ns) {
    asic_abort(self);
    set_reset_values(self);
    self->station_address = 0;
    self->alias_is_enabled = false;
    self->is_write_protected = false;
    self->has_injected_error = false;
    self->al_events = 0;
    self->al_event_mask = load32(&self->memory[REG_AL_EVENT_MASK]);
    self->sm = (asic_sync_managers){0};
    self->mapping_count = 0;
    self->watchdogs = (asic_watchdogs){SLAVE_SIM_NEVER, SLAVE_SIM_NEVER, false};
    asic_sync_reset(self);
    asic_time_restart_loop(self, now_ns);
    asic_ports_reset(self);
    asic_eeprom_reset(self);
}

void asic_configure(asic *self) {
    self->irq_is_active_high = self->memory[REG_PDI_CONTROL] == PDI_SPI &&
                               self->memory[REG_PDI_CONFIG] & SPI_IRQ_ACTIVE_HIGH;
    asic_map_registers(self);
}

asic *asic_create(const slave_sim_config *config, int index, asic_outlet *outlet) {
    asic *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    self->outlet = outlet;
    self->chip = asic_chip_find(config->chip);
    self->index = index;
    self->has_processor = config->has_processor;
    self->clock_is_always_on = config->clock_is_always_on;
    if (!asic_eeprom_create(self, config)) {
        free(self);
        return NULL;
    }
    asic_clock_start(&self->clock, config->power_on_ns, (uint64_t)config->clock_origin_ns,
                     config->clock_offset_ppm);
    asic_ports_strap(self, slave_sim_sii_ports(config->eeprom, config->eeprom_size));
    asic_reset(self, config->power_on_ns);
    self->pins[SLAVE_SIM_PIN_IRQ] = (asic_pin){irq_level(self), INT64_MIN};
    self->pins[SLAVE_SIM_PIN_SYNC0] = (asic_pin){sync_level(self, 0), INT64_MIN};
    self->pins[SLAVE_SIM_PIN_SYNC1] = (asic_pin){sync_level(self, 1), INT64_MIN};
    asic_settle(self, config->power_on_ns);
    return self;
}

void asic_destroy(asic *self) {
    free(self->eeprom.image);
    free(self);
}
