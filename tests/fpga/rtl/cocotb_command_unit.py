import random

import cocotb
from rtl_pins import cycle, read, reset
from tests.support import stream_page as page


async def send(dut, data):
    """Returns how many replies came."""
    replies = 0
    for byte in [*data, None, None]:
        for valid in (byte is not None, False):
            await cycle(dut, valid=valid, data=byte or 0)
            replies += read(dut, "reply")
    return replies


def as_port(settings):
    return int.from_bytes(page.command(0, 0, settings, padding=0)[4:30], "little")


@cocotb.test()
async def random_commands_act_as_the_format_says(dut):
    await reset(dut, valid=0, drained=1)
    state = held = 0
    for token in range(1, 60):
        code = random.randint(1, 6)
        settings = page.Settings(random.getrandbits(32), trigger_max=random.getrandbits(32))
        assert await send(dut, page.command(code, token, settings, padding=0)) == 1
        if state == page.STOPPED:
            held = as_port(settings) if code == page.CONFIGURE else held
            state = {page.START: page.RUNNING, page.SELF_TEST: page.TESTING}.get(code, state)
        elif code == page.STOP:
            state = page.STOPPED
        assert read(dut, "state", "token", "settings") == (state, token, held)


@cocotb.test()
async def a_damaged_or_foreign_command_is_ignored(dut):
    await reset(dut, valid=0, drained=1)
    for place in range(34, 68):
        damaged = bytearray(page.command(page.START, 1))
        damaged[place] ^= 1 << random.randrange(8)
        assert await send(dut, damaged) == 0
    assert await send(dut, page.command(page.START, 1, version=2)) == 0
    assert read(dut, "state", "token") == (page.STOPPED, 0)


@cocotb.test()
@cocotb.parametrize(cut=[1, 2, 17, 30])
async def the_padding_ends_a_half_received_command(dut, cut):
    await reset(dut, valid=0, drained=1)
    half = page.command(page.SELF_TEST, 1, padding=0)[:cut]
    assert await send(dut, half + page.command(page.START, 2)) == 1
    assert read(dut, "state", "token") == (page.RUNNING, 2)


@cocotb.test()
async def settings_wait_until_the_old_events_have_left(dut):
    await reset(dut, valid=0, drained=0)
    assert await send(dut, page.command(page.CONFIGURE, 1)) == 0
    assert read(dut, "settings") == 0
    await cycle(dut, drained=1)
    assert await send(dut, b"") == 1
    assert read(dut, "settings") == as_port(page.Settings())
