#include "scan.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Row n is the CRC of a byte that n zero bytes follow, so that many bytes take one step. */
enum { CRC_STEP = 16 };
static uint32_t crc_table[CRC_STEP][256];

__attribute__((constructor)) static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (unsigned bit = 0; bit < 8 * CRC_STEP; bit++) {
            crc = (crc >> 1) ^ ((crc & 1) ? 0xEDB88320U : 0);
            crc_table[bit / 8][byte] = crc;
        }
    }
}

static uint32_t by_table(uint32_t crc, const uint8_t *bytes, size_t size) {
    for (; size >= CRC_STEP; size -= CRC_STEP, bytes += CRC_STEP) {
        const uint32_t before = crc;
        crc = 0;
        for (unsigned i = CRC_STEP; i-- > 0;) { /* the bytes that wait for `before` come last */
            crc ^= crc_table[CRC_STEP - 1 - i][bytes[i] ^ (i < 4 ? (before >> 8 * i) & 0xFF : 0)];
        }
    }
    for (; size > 0; size--, bytes++) {
        crc = (crc >> 8) ^ crc_table[0][(crc ^ *bytes) & 0xFF];
    }
    return crc;
}

#ifdef __x86_64__
/* Folds at least one step's bytes into 16 with the same CRC. The method and the constants are from
 * Gopal et al., "Fast CRC Computation for Generic Polynomials Using PCLMULQDQ Instruction", 2009.
 */
__attribute__((target("pclmul"))) static uint32_t by_folding(const uint8_t *bytes, size_t size) {
    const __m128i powers = _mm_set_epi64x(0x0CCAA009E, 0x1751997D0);
    __m128i folded = _mm_xor_si128(_mm_loadu_si128((const void *)bytes), _mm_cvtsi32_si128(-1));
    size_t at = CRC_STEP;
    for (; at + CRC_STEP <= size; at += CRC_STEP) {
        const __m128i low = _mm_clmulepi64_si128(folded, powers, 0x00);
        const __m128i high = _mm_clmulepi64_si128(folded, powers, 0x11);
        folded =
            _mm_xor_si128(_mm_xor_si128(low, _mm_loadu_si128((const void *)(bytes + at))), high);
    }
    uint8_t rest[CRC_STEP];
    _mm_storeu_si128((void *)rest, folded);
    return by_table(by_table(0, rest, CRC_STEP), bytes + at, size - at);
}
#endif

uint32_t stream_crc32(const uint8_t *bytes, size_t size) {
#ifdef __x86_64__
    if (size >= CRC_STEP && __builtin_cpu_supports("pclmul")) {
        return ~by_folding(bytes, size);
    }
#endif
    return ~by_table(UINT32_MAX, bytes, size);
}
