"""The whole design behind its UART, with the ULX3S's clock."""

import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, Timer
from rtl_host import Host
from rtl_pins import sample_words
from tests.support import stream_page as page

CYCLE_PS = 16_000


async def begin(dut, baud=3e6):
    Clock(dut.clk_i, CYCLE_PS, "ps", impl="gpi").start()
    dut.enable_i.value = dut.samples_i.value = 0
    dut.rx_i.value = 1
    await Timer(100, "ns")
    dut.enable_i.value = 1
    await Timer(1, "us")
    host = Host(dut.rx_i, dut.tx_o, baud)
    await host.command(page.CONFIGURE, page.Settings())
    await host.command(page.START)
    return host


async def play(dut, first_tick, changes):
    """Sets the counter so that the next samples are owed `first_tick`."""
    await FallingEdge(dut.clk_i)
    at = first_tick // 8
    dut.u_core.u_queue.cycle_q.value = at - 5
    for due, word in sorted(sample_words(changes).items()):
        if due > at:
            await Timer((due - at) * CYCLE_PS, "ps")
        dut.samples_i.value, at = word, due


@cocotb.test()
@cocotb.parametrize(baud=[2.94e6, 3.06e6])
async def a_host_whose_clock_is_two_percent_off_gets_every_edge(dut, baud):
    host = await begin(dut, baud)
    changes = page.random_changes(random, 2**48 - 400_000, 100, gaps=(0, 9, 60_000))
    await play(dut, 2**48 - 400_000, changes)
    await host.command(page.STOP)
    page.check_accounts(host.frames, sorted(changes))
    assert host.frames[-1].dropped == 0


@cocotb.test()
async def the_counts_wrap_during_an_overflow(dut):
    host = await begin(dut)
    before = 2**32 - 2
    framer, queue = dut.u_core.u_framer, dut.u_core.u_queue
    framer.sequence_q.value = framer.sent_q.value = queue.dropped_q.value = before
    changes = page.random_changes(random, 2**30, 600, gaps=(0, 2000))
    await play(dut, 2**30, changes)
    await host.command(page.STOP)
    counts = ("sequence", "sent", "dropped")
    frames = [
        frame._replace(**{name: (getattr(frame, name) - before) % 2**32 for name in counts})
        for frame in host.frames[2:]
    ]
    page.check_accounts(frames, sorted(changes))
    assert all(0 < getattr(host.frames[-1], name) < 600 for name in counts)


@cocotb.test()
async def the_briefest_reset_stops_the_board_and_its_clock(dut):
    host = await begin(dut)
    await Timer(2, "us")
    await FallingEdge(dut.clk_i)
    dut.enable_i.value = 0
    await FallingEdge(dut.clk_i)
    dut.enable_i.value = 1
    await Timer(1, "us")
    answer = await host.command(page.IDENTIFY)
    assert (answer.state, answer.sequence, answer.settings.session) == (page.STOPPED, 0, 0)
    assert answer.start < host.frames[-2].start
