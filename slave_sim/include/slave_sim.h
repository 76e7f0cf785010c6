/* A network of EtherCAT slave controllers, modelled at the level of their registers.
 *
 * The model does no I/O and reads no clock. Every `_ns` time is true (simulated) time, on any
 * origin that the caller likes; only a slave's distributed clock sees its own oscillator.
 *
 * Each slave keeps its own present: a frame takes it to the moment when that frame has passed it,
 * an SPI transaction to the end of that transaction. A call whose time lies before a slave's
 * present is carried out all the same, in the order of the calls.
 *
 * Calls on one network must not overlap. A slave's index is its order of addition, from 0; a call
 * with an index that does not exist does nothing, and says so where it returns anything.
 */
#ifndef SLAVE_SIM_H
#define SLAVE_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLAVE_SIM_MAX_SLAVES 256
#define SLAVE_SIM_MASTER (-1)     /* the parent of the first slave */
#define SLAVE_SIM_NEVER INT64_MAX /* no timer is running */

typedef struct slave_sim slave_sim;

typedef enum {
    SLAVE_SIM_OK = 0,
    SLAVE_SIM_NO_MEMORY,
    SLAVE_SIM_TOO_MANY_SLAVES,
    SLAVE_SIM_NO_SUCH_SLAVE,
    SLAVE_SIM_NO_SUCH_PORT,
    SLAVE_SIM_PORT_IN_USE,
    SLAVE_SIM_EEPROM_TOO_SHORT,
    SLAVE_SIM_EEPROM_TOO_LONG,
    SLAVE_SIM_EEPROM_BAD_CHECKSUM,
    SLAVE_SIM_EEPROM_BAD_CATEGORY,
    SLAVE_SIM_BAD_ARGUMENT,
} slave_sim_error;

/* A static, lower-case phrase that names the cause. */
const char *slave_sim_error_text(slave_sim_error error);

/* ---- Building a network ---- */

typedef enum {
    SLAVE_SIM_ET1100 = 0,   /* 8 FMMUs, 8 SyncManagers, 8 KiB, 4 ports */
    SLAVE_SIM_ET1200,       /* 3 FMMUs, 4 SyncManagers, 1 KiB, ports 0, 1 and 3 */
    SLAVE_SIM_LAN9252,      /* 3 FMMUs, 4 SyncManagers, 4 KiB, ports 0, 1 and 2 */
    SLAVE_SIM_ET1200_NO_DC, /* the ET1200 of simple terminals (revision 1): no system time */
} slave_sim_chip;

/* Zero is a sound default for every field but the image and the cable's other end. */
typedef struct {
    const uint8_t *eeprom; /* the SII image; it is copied, and padded with 0xFF */
    size_t eeprom_size;
    slave_sim_chip chip;
    /* True: firmware serves the PDI. False: a terminal, whose AL status follows AL control. */
    bool has_processor;
    /* True: EEPROM commands take as long as on the I2C bus. False: they finish with their frame. */
    bool timed_eeprom;
    /* True: the distributed clock runs even if the image does not power it, as in an FPGA's core.
     */
    bool clock_is_always_on;

    int parent;            /* the slave that port 0 is cabled to, or SLAVE_SIM_MASTER */
    unsigned parent_port;  /* 1 for a chain. A frame visits ports 3, 1 and 2, in that order */
    int64_t wire_delay_ns; /* one way, of that cable */

    int64_t power_on_ns;     /* the true time at which the local clock reads clock_origin_ns */
    int64_t clock_origin_ns; /* not negative */
    double clock_offset_ppm; /* positive: the oscillator is fast. Within +-1000 */
} slave_sim_config;

/* NULL if memory is short. Only this call and slave_sim_add allocate. */
slave_sim *slave_sim_create(void);
void slave_sim_destroy(slave_sim *sim);

/* Adds a powered slave, whose index is the count before the call. An image with a bad checksum is
 * accepted, and the slave then behaves as the silicon does: its PDI stays off. */
slave_sim_error slave_sim_add(slave_sim *sim, const slave_sim_config *config);
int slave_sim_count(const slave_sim *sim);

/* Whether a master would accept this image: its length, checksum and chain of categories. */
slave_sim_error slave_sim_check_eeprom(const uint8_t *image, size_t size);

typedef enum {
    SLAVE_SIM_CHAIN = 0, /* each slave on port 1 of the one before */
    SLAVE_SIM_TREE,      /* a balanced binary tree, on ports 1 and 2 */
    SLAVE_SIM_STAR,      /* three chains, on ports 3, 1 and 2 of the first slave */
} slave_sim_topology;

/* Sets `parent` and `parent_port` for slave `index` of `count`, such that a slave's index is also
 * its position on the ring. */
void slave_sim_place(slave_sim_config *config, slave_sim_topology topology, int index, int count);

/* ---- Frames and time ---- */

/* Passes one Ethernet frame (from the destination address on, without the FCS) round the network,
 * in place. `sent_ns` is when its first bit left the master; a frame waits for the wire if the one
 * before is still on it. Returns whether it reaches the master intact, and if so sets
 * `*returned_ns` to when its last bit does. */
bool slave_sim_frame(slave_sim *sim, uint8_t *frame, size_t size, int64_t sent_ns,
                     int64_t *returned_ns);

/* The first half of slave_sim_frame: the frame is complete, but the slaves have yet to act on it.
 * A server sends the reply and then calls slave_sim_commit, which keeps that work out of the round
 * trip. Any other call that takes a non-const network commits first by itself. */
bool slave_sim_answer(slave_sim *sim, uint8_t *frame, size_t size, int64_t sent_ns,
                      int64_t *returned_ns);
void slave_sim_commit(slave_sim *sim);

/* Runs every timer (watchdogs, SYNC0 and SYNC1) that is due at or before `now_ns`. A frame or an
 * SPI transaction does this by itself for the slaves that it touches. */
void slave_sim_advance(slave_sim *sim, int64_t now_ns);

/* No timer is due before this time; SLAVE_SIM_NEVER if none runs. It may be early, and then
 * advancing to it changes nothing but this answer. Takes constant time. */
int64_t slave_sim_next_timer_ns(const slave_sim *sim);

/* Changes an oscillator's frequency from `now_ns` on, as warming does. */
slave_sim_error slave_sim_set_clock_offset(slave_sim *sim, int slave, double offset_ppm,
                                           int64_t now_ns);

/* ---- The processor's side ---- */

/* One SPI transaction, from chip select low at `start_ns` to chip select high, with the ET1100's
 * framing. Byte i is on the wire from start_ns + i * byte_ns. `miso` may be NULL or equal `mosi`.
 * Returns false for a transaction that the silicon counts as a PDI error. */
bool slave_sim_spi(slave_sim *sim, int slave, const uint8_t *mosi, uint8_t *miso, size_t size,
                   int64_t start_ns, int64_t byte_ns);

/* One PDI access without any framing, for a model of another chip's host interface. Returns false
 * if a SyncManager refused it or the PDI is off. */
bool slave_sim_pdi_read(slave_sim *sim, int slave, uint16_t address, uint8_t *data, size_t size,
                        int64_t now_ns);
bool slave_sim_pdi_write(slave_sim *sim, int slave, uint16_t address, const uint8_t *data,
                         size_t size, int64_t now_ns);

/* ---- Pins ---- */

typedef enum {
    SLAVE_SIM_PIN_IRQ = 0, /* polarity from register 0x0150, bits 3:2; active low by default */
    SLAVE_SIM_PIN_SYNC0,   /* polarity and enable from register 0x0151 */
    SLAVE_SIM_PIN_SYNC1,
} slave_sim_pin;

/* `level` is electrical. The times of one pin never decrease; those of different pins and slaves
 * come in any order, and may lie after the time of the call by a frame's time on the wire. The
 * callback must not call the model: queue the edge and return. */
typedef void slave_sim_pin_callback(void *context, int slave, slave_sim_pin pin, bool level,
                                    int64_t time_ns);

void slave_sim_on_pin(slave_sim *sim, slave_sim_pin_callback *callback, void *context);
bool slave_sim_pin_level(const slave_sim *sim, int slave, slave_sim_pin pin);

/* ---- Faults ---- */

/* Breaks or mends the cable into port 0 of `slave`. The port at its other end loses its link and
 * closes, so that frames turn round there. */
slave_sim_error slave_sim_set_cable(slave_sim *sim, int slave, bool connected, int64_t now_ns);

/* The next frame gets a bit error on the cable into `slave`. The slaves before it act on the frame;
 * that slave and those after it count the error and commit nothing; the master drops it. */
slave_sim_error slave_sim_damage_next_frame(slave_sim *sim, int slave);

/* The next frame vanishes before the first slave. */
void slave_sim_lose_next_frame(slave_sim *sim);

/* Holds the slave's process data watchdog expired until firmware has seen that, and so leaves OP.
 * A terminal in OP goes to SAFE-OP with error 0x001B, until the master acknowledges. */
slave_sim_error slave_sim_drop_out_of_op(slave_sim *sim, int slave, int64_t now_ns);

/* ---- Looking in, without side effects ---- */

/* Copies registers or physical RAM. Returns false if the range leaves the address space. */
bool slave_sim_peek(const slave_sim *sim, int slave, uint16_t address, uint8_t *data, size_t size);

/* What the slave's copy of the system time (0x0910) reads at `now_ns`, at its present rate. */
uint64_t slave_sim_system_time_ns(const slave_sim *sim, int slave, int64_t now_ns);

/* The EEPROM as it is now, with whatever a master wrote. The network owns it. */
const uint8_t *slave_sim_eeprom(const slave_sim *sim, int slave, size_t *size);

typedef struct {
    uint64_t frames;           /* given to slave_sim_frame */
    uint64_t frames_lost;      /* of those, how many did not come back intact */
    uint64_t frames_malformed; /* of the lost, how many a slave refused for their form */
    uint64_t edges_delayed;    /* edges reported late, because calls came out of order */
} slave_sim_counters;

slave_sim_counters slave_sim_get_counters(const slave_sim *sim);

#ifdef __cplusplus
}
#endif

#endif
