import random

import cocotb
from rtl_pins import cycle, line_levels, read, reset
from tests.support import stream_page as page

BIT_TICKS = 48  # the iCEBreaker's, which has the fewest cycles in a bit


async def receive(dut, changes):
    await reset(dut, line=1, step=1)
    got = []
    for level in line_levels(changes, changes[-1].tick // 8 + 2 * BIT_TICKS):
        await cycle(dut, line=level)
        valid, error, data = read(dut, "valid", "error", "data")
        got += [data] * valid + ["error"] * error
    return got


@cocotb.test()
@cocotb.parametrize(stretch=[0.98, 1.0, 1.02])
async def bytes_back_to_back_with_the_clock_off(dut, stretch):
    data = b"\x00\xff\x55\xaa\x80\x7f" + random.randbytes(50)
    assert await receive(dut, page.uart_changes(data, 21, BIT_TICKS * stretch)) == list(data)


@cocotb.test()
async def a_glitch_is_no_byte_and_a_break_is_one_error(dut):
    changes = [page.Edge(tick, 2, n % 2) for n, tick in enumerate((16, 32, 200, 2000))]
    assert await receive(dut, changes + page.uart_changes(b"A", 2100, BIT_TICKS)) == ["error", 65]
