import random

import cocotb
from rtl_pins import cycle, read, reset, sample_words
from tests.support import stream_page as page

LATENCY = 5


class Core:
    def __init__(self, dut):
        self.dut, self.data, self.ready_chance = dut, bytearray(), 1.0

    async def begin(self, first_tick, settings):
        await reset(self.dut, 8, reset_cycle=first_tick // 8, samples=0, rx_valid=0, step=1)
        self.at, self.token = first_tick // 8 + LATENCY, 0
        await self.command(page.CONFIGURE, settings)
        await self.command(page.START)

    @property
    def tick(self):
        """The stamp that the next cycle's first sample is owed."""
        return 8 * (self.at + 1)

    async def step(self, **inputs):
        ready = random.random() < self.ready_chance
        await cycle(self.dut, tx_ready=ready, **inputs)
        self.at += 1
        if ready and read(self.dut, "tx_valid"):
            self.data.append(read(self.dut, "tx_data"))

    async def command(self, code, settings=None):
        self.token, self.ready_chance = self.token + 1, 1.0
        for byte in page.command(code, self.token, settings, padding=0):
            await self.step(rx_valid=1, rx_data=byte)
            await self.step(rx_valid=0)
        idle = 0
        while idle < 10:
            await self.step()
            idle = 0 if read(self.dut, "tx_valid") else idle + 1

    async def play(self, changes):
        words = sample_words(changes)
        while self.at < changes[-1].tick // 8 + 8:
            await self.step(**({"samples": words[self.at + 1]} if self.at + 1 in words else {}))

    async def end(self):
        await self.command(page.STOP)
        frames = page.read_frames(self.data)
        assert (frames[-1].state, frames[-1].token) == (page.STOPPED, self.token)
        return frames


@cocotb.test()
@cocotb.parametrize(wrap_bit=[19, 25, 32, 55])
async def random_edges_keep_their_time_across_a_carry(dut, wrap_bit):
    core, settings = Core(dut), page.Settings(7, *random.randbytes(3))
    await core.begin(2**wrap_bit - 8000, settings)
    changes = page.random_changes(random, core.tick, 200, gaps=(0, 8, 250))
    assert changes[0].tick < 2**wrap_bit < changes[-1].tick
    await core.play(changes)
    frames = await core.end()
    page.check_accounts(frames, page.kept_edges(changes, settings))
    assert frames[-1].dropped == 0


@cocotb.test()
async def a_burst_on_every_input_at_every_tick_is_kept(dut):
    core = Core(dut)
    await core.begin(2**25 - 3000, page.Settings())
    changes = [page.Edge(2**25 - 45 + n, pin, ~n & 1) for n in range(90) for pin in range(8)]
    await core.play(changes)
    assert page.edges_of(await core.end()) == changes


@cocotb.test()
@cocotb.parametrize(ready_chance=[0.2, 0.9])
async def overflow_is_counted_and_the_capture_goes_on(dut, ready_chance):
    core = Core(dut)
    await core.begin(2**25 - 9000, page.Settings())
    core.ready_chance = ready_chance
    changes = page.random_changes(random, core.tick, 2000, gaps=(0, 40))
    await core.play(changes)
    frames = await core.end()
    page.check_accounts(frames, sorted(changes))
    assert any(frame.dropped and frame.edges for frame in frames)


@cocotb.test()
async def a_command_in_a_capture_loses_nothing(dut):
    core = Core(dut)
    await core.begin(0, page.Settings())
    changes = page.random_changes(random, core.tick, 24, gaps=(70,))
    words = sample_words(changes)
    for byte in page.command(page.CONFIGURE, 99, page.Settings(2, 0, 0), padding=0) + bytes(60):
        for valid in (1, 0):
            samples = {"samples": words[core.at + 1]} if core.at + 1 in words else {}
            await core.step(rx_valid=valid, rx_data=byte, **samples)
    frames = await core.end()
    page.check_accounts(frames, sorted(changes))
    assert {frame.settings for frame in frames if frame.token == 99} == {page.Settings()}
