import random

import cocotb
from rtl_pins import cycle, read, sample_words, set_bits
from tests.support import stream_page as page

LATENCY = 4


async def find(dut, changes, filtered):
    for _ in range(6):
        await cycle(dut, samples=0, filter=0)
    words, word, found, levels = sample_words(changes), 0, [], 0
    for at in range(changes[-1].tick // 8 + 8):
        word = words.get(at, word)
        await cycle(dut, samples=word, filter=filtered)
        rises, falls, before, after = read(dut, "rises", "falls", "before", "after")
        assert before == levels
        for phase, number in set_bits(rises | falls):
            level = rises >> 8 * phase + number & 1
            found.append(page.Edge(8 * (at - LATENCY) + phase, number, level))
            levels = levels & ~(1 << number) | level << number
        assert after == levels
    return found


@cocotb.test()
@cocotb.parametrize(filtered=[0x00, 0xFF, 0x5A])
async def random_edges_keep_their_ticks(dut, filtered):
    changes = page.random_changes(random, 8, 2500, gaps=(0, 1, 3, 12))
    owed = page.kept_edges(changes, page.Settings(filter=filtered))
    assert len(owed) > 500
    assert await find(dut, changes, filtered) == owed


@cocotb.test()
async def the_filter_passes_16_ticks_and_not_15_at_every_phase(dut):
    changes, owed = [], []
    for phase in range(8):
        for width in (1, 15, 16):
            tick = 64 * len(changes) + phase
            pulse = [page.Edge(tick, phase, 1), page.Edge(tick + width, phase, 0)]
            changes += pulse
            owed += pulse * (width == 16)
    assert await find(dut, changes, 0xFF) == owed
