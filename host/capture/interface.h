// Asks the kernel about the interface that is watched, and sets its NIC's stamping.
#ifndef INTERFACE_H
#define INTERFACE_H

#include <linux/net_tstamp.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

struct interface {
    int socket; // any will do
    int index;
    char name[IF_NAMESIZE];
    char driver[32]; // or empty
    bool changed;    // the stamping was changed, from `found` to `granted`
    struct hwtstamp_config found, granted;
    uint32_t overruns;
};

// Returns NULL, or why the interface cannot be watched, as words that follow its name.
const char *interface_find(struct interface *interface, int socket, const char *name);

// Returns a tick's flags for its state.
uint8_t interface_state(struct interface *interface);

// Returns how many frames the NIC has had no room for since the last call.
uint32_t interface_overruns(struct interface *interface);

// Has the NIC stamp every frame that it receives. Returns NULL, or why not, as `interface_find`
// does. For want of permission it returns "" and leaves EPERM in errno.
const char *interface_start_stamps(struct interface *interface);

// Puts the stamping back as it was, unless another program has set it since.
void interface_restore_stamps(struct interface *interface);

#endif
