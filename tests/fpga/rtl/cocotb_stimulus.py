from itertools import accumulate

import cocotb
from rtl_pins import cycle, read
from tests.support import stream_page as page


@cocotb.test()
@cocotb.parametrize((("wait", "bits"), [(0, 0), (3, 6), (20, 1)]))
async def edges_follow_the_seeded_schedule(dut, wait, bits):
    settings = page.Settings(seed=0x2545F491, wait=wait, bits=bits)
    toggles = list(accumulate(page.stimulus_intervals(settings, 60)))
    await cycle(dut, enable=0, seed=settings.seed, wait=wait, bits=bits, step=1)
    for at in range(toggles[-1]):
        await cycle(dut, enable=1)
        assert read(dut, "level") == sum(toggle <= at for toggle in toggles) % 2
    await cycle(dut, enable=0)
    await cycle(dut)
    assert read(dut, "level") == 0
