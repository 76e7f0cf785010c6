"""Either board, from its oscillator and its pins to its UART."""

import os
from itertools import pairwise

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, Timer, with_timeout
from rtl_host import Host
from tests.support import stream_page as page

NUMBER, TICK_HZ, TICK_PS = {"ulx3s": (1, 500e6, 2000), "icebreaker": (2, 144e6, 6944)}[
    os.environ["BOARD"]
]


async def begin(dut, settings, code=page.START):
    dut.rx_i.value = dut.reset_i.value = dut.drive_stimulus_i.value = 1
    dut.levels_i.value = dut.loop_back_i.value = 0
    await Timer(5, "us")
    dut.reset_i.value = 0
    await Timer(3, "us")
    assert (dut.ready_o.value, dut.running_o.value) == (1, 0)
    host = Host(dut.rx_i, dut.tx_o)
    answer = await host.command(page.CONFIGURE, settings)
    assert (answer.board, answer.tick_hz, answer.sequence) == (NUMBER, TICK_HZ, 0)
    await host.command(code)
    assert dut.running_o.value == 1
    return host


@cocotb.test()
async def edges_swept_over_every_phase_of_every_input_are_stamped_within_a_tick(dut):
    host = await begin(dut, page.Settings(filter=0x0F))
    sent, levels = [], 0
    for step in range(128):
        # Each input rises and falls at all 8 phases; together they step by an eighth of a tick.
        number, phase = step % 8, step // 16
        now = int(get_sim_time("ps"))
        due = (now // (8 * TICK_PS) + 2) * 8 * TICK_PS + (8 * phase + number) * TICK_PS // 8 + 7
        await Timer(due - now, "ps")
        dut.levels_i.value = levels = levels ^ 1 << number
        sent.append((due, number, levels >> number & 1))
    await host.command(page.STOP)

    edges = page.edges_of(host.frames)
    assert [edge[1:] for edge in edges] == [edge[1:] for edge in sent]
    assert len({(edge.tick % 8, edge.input, edge.level) for edge in edges}) == 128
    errors = [edge.tick * TICK_PS - due for edge, (due, _, _) in zip(edges, sent, strict=True)]
    assert max(errors) - min(errors) == TICK_PS * 7 // 8


@cocotb.test()
async def the_stimulus_reaches_its_pin_and_the_trigger_sees_it_come_late(dut):
    wait = 6_000_000 // TICK_PS  # 48 us
    settings = page.Settings(
        options=0x32, seed=5, wait=wait, bits=7, trigger_input=5, trigger_max=8 * wait
    )
    starting = cocotb.start_soon(begin(dut, settings))
    await RisingEdge(dut.running_o)
    dut.drive_stimulus_i.value = 0
    await with_timeout(RisingEdge(dut.stimulus_o), 1, "ms")
    rose = get_sim_time("ps")
    await with_timeout(RisingEdge(dut.trigger_o), 1, "ms")
    late_ticks = (get_sim_time("ps") - rose) / TICK_PS - settings.trigger_max
    dut._log.info(f"the trigger came {late_ticks * TICK_PS / 1000} ns after the window closed")
    assert 0 < late_ticks < 12 * 8
    host = await starting
    await host.command(page.STOP)

    ticks = [edge.tick for edge in page.edges_of(host.frames)][:5]
    cycles = [(later - earlier) / 8 for earlier, later in pairwise(ticks)]
    assert cycles == page.stimulus_intervals(settings, 5)[1:]


@cocotb.test()
async def the_self_tests_pattern_gets_one_stamp_on_every_input(dut):
    host = await begin(dut, page.Settings(), page.SELF_TEST)
    dut.loop_back_i.value = 1
    await Timer(1, "us")
    await with_timeout(dut.trigger_o.value_change, 1, "ms")
    await host.command(page.STOP)
    edges = page.edges_of(host.frames)[-8:]
    assert [(edge.tick, edge.input) for edge in edges] == [(edges[0].tick, n) for n in range(8)]
