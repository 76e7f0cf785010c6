/* soem_unedited INTERFACE: a master on SOEM 2 that knows nothing of wiretick. Its main thread reads
 * an SDO again and again, while another cycles every 2 ms. */
#include <err.h>
#include <soem/soem.h>
#include <string.h>

enum { PERIOD_NS = 2000000, SECOND = 1000000000, DATA_WATCHDOG_TIME = 0x0420, ATTEMPTS = 20 };

static ecx_contextt soem;
static uint8_t image[4096];

static void *cycle(void *unused) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    while (!unused) {
        deadline.tv_sec += (deadline.tv_nsec + PERIOD_NS) / SECOND;
        deadline.tv_nsec = (deadline.tv_nsec + PERIOD_NS) % SECOND;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        ecx_send_processdata(&soem);
        ecx_receive_processdata(&soem, EC_TIMEOUTSAFE);
    }
    return NULL;
}

/* SOEM waits only 2 ms for each answer, so on a busy machine its start-up can fail. */
static int start(const char *interface) {
    uint16 off = 0;
    memset(&soem, 0, sizeof soem);
    if (ecx_init(&soem, interface) && ecx_config_init(&soem) > 0 &&
        ecx_BWR(&soem.port, 0, DATA_WATCHDOG_TIME, sizeof off, &off, EC_TIMEOUTSAFE) > 0 &&
        ecx_config_map_group(&soem, image, 0) > 0 && ecx_configdc(&soem) &&
        ecx_statecheck(&soem, 0, EC_STATE_SAFE_OP, EC_TIMEOUTSTATE) == EC_STATE_SAFE_OP) {
        return 1;
    }
    ecx_close(&soem);
    return 0;
}

int main(int argc, char **argv) {
    for (int attempt = 0; argc != 2 || !start(argv[1]); attempt++) {
        if (attempt == ATTEMPTS) {
            errx(1, "the slaves do not start");
        }
    }
    pthread_t thread;
    pthread_create(&thread, NULL, cycle, NULL);
    soem.slavelist[0].state = EC_STATE_OPERATIONAL;
    ecx_writestate(&soem, 0);
    for (;;) {
        uint32 product;
        int size = sizeof product;
        ecx_SDOread(&soem, 1, 0x1018, 2, FALSE, &size, &product, EC_TIMEOUTRXM);
        osal_usleep(7 * PERIOD_NS / 1000);
    }
}
