"""The model's C interface, for tests in Python."""

import ctypes
import subprocess
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_uint16, c_void_p
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "slave_sim"
ET1100, ET1200, LAN9252, ET1200_NO_DC = range(4)


class Config(ctypes.Structure):
    _fields_ = (
        ("eeprom", c_char_p),
        ("eeprom_size", c_size_t),
        ("chip", c_int),
        ("has_processor", c_bool),
        ("timed_eeprom", c_bool),
        ("clock_is_always_on", c_bool),
        ("parent", c_int),
        ("parent_port", c_uint),
        ("wire_delay_ns", c_int64),
        ("power_on_ns", c_int64),
        ("clock_origin_ns", c_int64),
        ("clock_offset_ppm", c_double),
    )


def build_library(compiler, folder):
    path = folder / "libslave_sim.so"
    sources = sorted(SOURCE.glob("src/*.c"))
    command = [compiler, "-shared", "-fPIC", f"-I{SOURCE}/include", *sources, "-lm", "-o", path]
    subprocess.run(command, check=True)
    library = ctypes.CDLL(str(path))
    library.slave_sim_create.restype = c_void_p
    library.slave_sim_destroy.argtypes = [c_void_p]
    library.slave_sim_add.argtypes = [c_void_p, ctypes.POINTER(Config)]
    library.slave_sim_frame.argtypes = [c_void_p, c_char_p, c_size_t, c_int64, c_void_p]
    library.slave_sim_frame.restype = c_bool
    for access in (library.slave_sim_pdi_read, library.slave_sim_pdi_write):
        access.argtypes = [c_void_p, c_int, c_uint16, c_char_p, c_size_t, c_int64]
        access.restype = c_bool
    return library


@dataclass
class Slave:
    chip: int
    image: bytes
    has_processor: bool = False
    clock_origin_ns: int = 0


class Chain:
    """Slaves in a line, powered at `now_ns`, whose EEPROMs take their time."""

    def __init__(self, library, slaves, now_ns):
        self.library, self.now_ns = library, now_ns
        self.handle = library.slave_sim_create()
        for index, slave in enumerate(slaves):
            config = Config(
                eeprom=slave.image,
                eeprom_size=len(slave.image),
                chip=slave.chip,
                has_processor=slave.has_processor,
                timed_eeprom=True,
                parent=index - 1,
                parent_port=1,
                power_on_ns=now_ns,
                clock_origin_ns=slave.clock_origin_ns,
            )
            assert library.slave_sim_add(self.handle, config) == 0

    def close(self):
        self.library.slave_sim_destroy(self.handle)

    def exchange(self, frame):
        buffer = ctypes.create_string_buffer(frame, len(frame))
        assert self.library.slave_sim_frame(self.handle, buffer, len(frame), self.now_ns, None)
        return buffer.raw

    def pdi_read(self, address, size):
        buffer = ctypes.create_string_buffer(size)
        return self.library.slave_sim_pdi_read(self.handle, 0, address, buffer, size, self.now_ns)

    def pdi_write(self, address, data):
        write = self.library.slave_sim_pdi_write
        return write(self.handle, 0, address, data, len(data), self.now_ns)
