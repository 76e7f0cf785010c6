import random

import cocotb
from rtl_pins import Entry, cycle, pack, read, reset, set_bits
from tests.support import stream_page as page

SETTINGS = page.Settings(*range(11, 22))


async def frame(dut, entries):
    settings = int.from_bytes(page.command(0, 0, SETTINGS, padding=0)[4:30], "little")
    await reset(dut, settings=settings, rising=0xFF, falling=0, valid=0, ready=0)
    waiting, data, body = list(entries), b"", []
    for _ in range(50_000):
        ready = random.random() < 0.9
        await cycle(dut, valid=bool(waiting), entry=pack(waiting[0]) if waiting else 0, ready=ready)
        if read(dut, "pop"):
            waiting.pop(0)
        if ready and read(dut, "valid"):
            body.append(read(dut, "data"))
            if read(dut, "last"):
                data, body = data + page.with_crc(body), []
        if not waiting and not body and read(dut, "idle"):
            return page.read_frames(data)
    raise AssertionError("the framer never came to rest")


def entry(at, edges=0, **others):
    return Entry(edges, 0, 0, 0, 1, 0, at, 0, 0, 0)._replace(**others)


@cocotb.test()
async def random_entries_make_the_frames_that_the_format_describes(dut):
    entries, at = [], 0x1ABCDE << 32
    for _ in range(150):
        at += random.randint(1, random.choice((2, 40_000)))
        fields = {name: random.getrandbits(8) for name in ("levels", "token", "tag", "dropped")}
        fields |= {name: random.random() < 0.03 for name in ("opens", "closes", "tag_valid")}
        entries.append(entry(at, random.getrandbits(64) & random.getrandbits(64), **fields))
    entries.append(entry(at + 1, closes=1))

    groups, is_open = [], False
    for each in entries:
        if each.opens or not is_open:
            groups.append([])
        groups[-1].append(each)
        count = sum(one.edges.bit_count() + one.tag_valid for one in groups[-1])
        is_open = count < 256 and not each.closes

    frames = await frame(dut, entries)
    for number, (got, group) in enumerate(zip(frames, groups, strict=True)):
        first = group[0]
        assert got[:6] == (1, 0, first.state, first.token, 500_000_000, number)
        assert (got.start, got.last) == (8 * first.cycle, 8 * group[-1].cycle + 7)
        assert (got.sent, got.dropped) == (page.count_events(frames[:number]), first.dropped)
        assert (got.levels, got.settings) == (first.levels, SETTINGS)
        assert got.edges == [(8 * e.cycle + p, n, 1) for e in group for p, n in set_bits(e.edges)]
        assert got.tags == [each.tag for each in group if each.tag_valid]


@cocotb.test()
async def the_longest_frame_is_within_the_limit(dut):
    entries = [entry(number << 14, 1) for number in range(255)]
    entries.append(entry(255 << 14, 2**64 - 1, tag_valid=1))
    (longest,) = await frame(dut, entries)
    assert longest.size == 59 + 3 * (255 + 65) + 63 + 9 <= 1100
