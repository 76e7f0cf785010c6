import random

import cocotb
from rtl_pins import cycle, read, reset
from tests.support import stream_page as page


@cocotb.test()
async def each_frame_is_followed_by_zlibs_crc(dut):
    await reset(dut, valid=0, ready=0)
    bodies = [b"123456789", *(random.randbytes(random.randint(1, 40)) for _ in range(30))]
    waiting = [(byte, at == len(body)) for body in bodies for at, byte in enumerate(body, 1)]
    sent = bytearray()
    for _ in range(3 * len(waiting)):
        valid, ready = bool(waiting) and random.random() < 0.8, random.random() < 0.8
        data, last = waiting[0] if valid else (random.getrandbits(8), random.getrandbits(1))
        await cycle(dut, valid=valid, data=data, last=last, ready=ready)
        if ready and read(dut, "valid"):
            sent.append(read(dut, "data"))
        if valid and read(dut, "ready"):
            waiting.pop(0)
    assert sent[9:13] == (0xCBF43926).to_bytes(4, "little")  # CRC-32's published check value
    assert sent == b"".join(map(page.with_crc, bodies))
