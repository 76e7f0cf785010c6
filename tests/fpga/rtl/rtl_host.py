"""The far end of the board's UART."""

import cocotb
from cocotb.triggers import Event, FallingEdge, Timer, with_timeout
from tests.support import stream_page as page


class Host:
    def __init__(self, rx, tx, baud=3e6):
        self.data = bytearray()
        self._rx, self._tx, self._bit_ps = rx, tx, round(1e12 / baud)
        self._token = 0
        self._frame_ended = Event()
        rx.value = 1
        cocotb.start_soon(self._listen())

    @property
    def frames(self):
        return page.read_frames(self.data)

    async def command(self, code, settings=None):
        """Returns the answer."""
        self._token += 1
        for byte in page.command(code, self._token, settings, padding=0):
            for bit in (0, *(byte >> n & 1 for n in range(8)), 1):
                self._rx.value = bit
                await Timer(self._bit_ps, "ps")
        while not (answers := [frame for frame in self.frames if frame.token == self._token]):
            self._frame_ended.clear()
            await with_timeout(self._frame_ended.wait(), 4, "ms")
        return answers[0]

    async def _listen(self):
        while True:
            await FallingEdge(self._tx)
            await Timer(self._bit_ps // 2, "ps")
            bits = int(self._tx.value)
            for place in range(1, 10):
                await Timer(self._bit_ps, "ps")
                bits |= int(self._tx.value) << place
            assert bits & 0x201 == 0x200, "a framing error"
            self.data.append(bits >> 1 & 0xFF)
            if self.data[-9:-8] == b"\xc1":
                self._frame_ended.set()
