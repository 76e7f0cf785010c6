import random

import cocotb
from rtl_pins import cycle, read, reset
from tests.support import stream_page as page


@cocotb.test()
async def every_edge_is_within_a_cycle_of_its_place(dut):
    await reset(dut, valid=0)
    data = random.randbytes(15)
    waiting, line, seen = list(data), 1, []
    for at in range(17 * 209):
        await cycle(dut, valid=bool(waiting), data=waiting[0] if waiting else 0)
        if waiting and read(dut, "ready"):
            waiting.pop(0)
        if read(dut, "line") != line:
            line ^= 1
            seen.append(8 * at)
    owed = page.uart_changes(data, seen[0], 167)
    assert all(abs(tick - edge.tick) < 8 for tick, edge in zip(seen, owed, strict=True))
