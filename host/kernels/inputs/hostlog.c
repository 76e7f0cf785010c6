// Turns the records of a binary host log into columns: docs/reference/host-log.md.
#include "inputs.h"

#include <string.h>

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

void hostlog_columns(const uint8_t *bytes, size_t count, uint64_t seed, int64_t *columns,
                     size_t stride, uint8_t *faults) {
    const uint64_t every_other = UINT64_C(0x0000FFFF0000FFFF);
    const uint64_t largest = (UINT64_C(1) << 62) - 1;
    for (size_t row = 0; row < count; row++) {
        uint64_t sums = 0; // two sums of 16-bit parts, side by side
        uint64_t word = 0;
        unsigned wild = 0;
        for (size_t column = 0; column < HOSTLOG_WORDS; column++, bytes += sizeof word) {
            wild |= (word + largest > 2 * largest) & (word != (uint64_t)INPUTS_ABSENT);
            word = word_at(bytes);
            columns[column * stride + row] = (int64_t)word;
            sums += (word & every_other) + (word >> 16 & every_other);
        }
        const uint64_t check = word >> 48;
        const unsigned damaged = (uint16_t)(sums + (sums >> 32) + seed - 2 * check) != 0;
        faults[row] = (uint8_t)(damaged * HOSTLOG_DAMAGED | wild * HOSTLOG_WILD);
    }
}
