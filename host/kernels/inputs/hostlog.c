// Turns the records of a binary host log into columns: docs/reference/host-log.md.
#include "inputs.h"

#include <stdbool.h>
#include <string.h>

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

static bool has_wild_word(const uint8_t *bytes) {
    const uint64_t largest = (UINT64_C(1) << 62) - 1;
    bool wild = false;
    for (size_t column = 0; column < HOSTLOG_WORDS - 1; column++) {
        const uint64_t word = word_at(bytes + (column * sizeof word));
        wild |= word + largest > 2 * largest && word != (uint64_t)INPUTS_ABSENT;
    }
    return wild;
}

void hostlog_columns(const uint8_t *bytes, size_t count, uint64_t seed, int64_t *columns,
                     size_t stride, uint8_t *faults) {
    const uint64_t every_other = UINT64_C(0x0000FFFF0000FFFF);
    for (size_t row = 0; row < count; row++, bytes += HOSTLOG_WORDS * sizeof(uint64_t)) {
        uint64_t total = 0;
        uint64_t even = 0; // two sums of 16-bit parts, side by side
        uint64_t word = 0;
        uint64_t bits = 0; // of all words but the last
        for (size_t column = 0; column < HOSTLOG_WORDS; column++) {
            bits |= word;
            word = word_at(bytes + (column * sizeof word));
            columns[column * stride + row] = (int64_t)word;
            total += word;
            even += word & every_other;
        }
        const uint64_t sums = even + ((total - even) >> 16);
        const uint64_t check = word >> 48;
        const unsigned damaged = (uint16_t)(sums + (sums >> 32) + seed - 2 * check) != 0;
        const unsigned wild = bits >> 62 != 0 && has_wild_word(bytes);
        faults[row] = (uint8_t)(damaged * HOSTLOG_DAMAGED | wild * HOSTLOG_WILD);
    }
}
