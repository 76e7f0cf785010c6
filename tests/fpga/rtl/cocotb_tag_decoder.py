import random

import cocotb
from rtl_pins import cycle, line_levels, read, reset
from tests.support import stream_page as page

BIT_TICKS = 144  # the iCEBreaker's


async def decode(dut, changes):
    """Returns each value with the cycle of the latest start."""
    await reset(dut, line=1, step=1)
    tags, began = [], None
    for at, level in enumerate(line_levels(changes, changes[-1].tick // 8 + 2 * BIT_TICKS)):
        await cycle(dut, line=level)
        start, valid, value = read(dut, "start", "valid", "tag")
        tags += [(began, value)] * valid
        began = at if start else began
    return tags


def tag(value, tick, bit_ticks=BIT_TICKS, pause_bits=0):
    second = tick + round((10 + pause_bits) * bit_ticks)
    low = page.uart_changes([value & 0xFF], tick, bit_ticks)
    return low + page.uart_changes([value >> 8], second, bit_ticks)


@cocotb.test()
@cocotb.parametrize(stretch=[0.98, 1.02])
async def tags_are_read_with_pauses_and_back_to_back(dut, stretch):
    changes, owed, tick = [], [], 20
    for value in (0, 0xFFFF, *random.sample(range(2**16), 6)):
        pause = random.choice((0, 1, 18))
        changes += tag(value, tick, BIT_TICKS * stretch, pause)
        owed.append((tick // 8, value))
        tick += round((20 + pause + random.choice((0, 3))) * BIT_TICKS * stretch)
    assert await decode(dut, changes) == owed


@cocotb.test()
async def a_lone_byte_is_abandoned(dut):
    changes = page.uart_changes(b"\x12", 0, BIT_TICKS) + tag(0xBEEF, 31 * BIT_TICKS)
    assert await decode(dut, changes) == [(31 * BIT_TICKS // 8, 0xBEEF)]


@cocotb.test()
async def a_framing_error_abandons_the_tag(dut):
    broken = [page.Edge(10 * BIT_TICKS, 2, 0), page.Edge(21 * BIT_TICKS, 2, 1)]
    changes = page.uart_changes(b"\x12", 0, BIT_TICKS) + broken + tag(0xBEEF, 22 * BIT_TICKS)
    assert await decode(dut, changes) == [(22 * BIT_TICKS // 8, 0xBEEF)]
