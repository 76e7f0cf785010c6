// The parts of the probe's firmware that serve any device, for C++.
#ifndef WIRETICK_DRIVE_FIRMWARE_HPP
#define WIRETICK_DRIVE_FIRMWARE_HPP

#include "fw/slave.h"

extern "C" {
#include "controller.h"
#include "device.h"
#include "little_endian.h"
#include "process_data.h"
#include "state_machine.h"
#include "sync.h"
}

#include <cstdint>
#include <vector>

namespace wiretick {

using Bytes = std::vector<std::uint8_t>;

// ETG.1000.6, basic data types.
enum DataType : std::uint8_t { boolean = 1, int8, int16, int32, uint8, uint16, uint32, text = 9 };

// Little-endian, of up to eight bytes.
inline void append(Bytes &bytes, std::size_t size, std::uint64_t value) {
    bytes.resize(bytes.size() + size);
    fw_store(&bytes[bytes.size() - size], size, value);
}

} // namespace wiretick

#endif
