"""The logical datagrams of a pcap or pcapng file."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wiretick.inputs import kernel
from wiretick.inputs.file import BLOCK_BYTES, InputFile

Datagrams = NDArray[np.void]
"""Of the type `kernel.DATAGRAM`."""

PIECE_DATAGRAMS = 1 << 17
"""With their returns, as many frames as the analysis takes at a time."""
_FULL, _DAMAGED, _TOO_MANY_INTERFACES = 1, 2, 3


class FrameReader:
    """One pass over a capture."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._parser = kernel.PacketParser()

    @property
    def dropped(self) -> int:
        """How many packets the capturing program says that it lost."""
        return int(max(self._parser.dropped, self._parser.dropped_between))

    def __iter__(self) -> Iterator[Datagrams]:
        parser, parse = self._parser, kernel.functions().packet_parse
        found = np.empty(PIECE_DATAGRAMS, kernel.DATAGRAM)
        buffer = np.empty(kernel.PACKET_MAX_BYTES + 2 * BLOCK_BYTES, np.uint8)
        data, status, held = buffer[:0], 0, 0
        for block in self._file.blocks():
            kept = len(data)
            buffer[:kept] = data
            data, status = buffer[: kept + len(block)], _FULL
            data[kept:] = np.frombuffer(block, np.uint8)
            while status == _FULL:
                room = found[held:]
                status = parse(parser, data, len(data), room, len(room))
                data, held = data[parser.offset :], held + parser.count
                if status == _FULL:
                    yield found[:held]
                    found, held = np.empty_like(found), 0
            if status == _TOO_MANY_INTERFACES:
                raise self._file.error(f"has more than {kernel.PACKET_MAX_INTERFACES} interfaces")
            if status == _DAMAGED:
                break
        if held:
            yield found[:held]
        if len(data):
            problem = "damaged" if status == _DAMAGED else "truncated"
            self._file.warn(
                f"the file is {problem} after frame {parser.frames:,}; what it holds up to there "
                "was read"
            )
        if parser.untimed_frames:
            self._file.warn(f"{parser.untimed_frames:,} frames have no time, and were left out")
        if parser.cut_frames:
            self._file.warn(
                f"{parser.cut_frames:,} frames are cut short; capture with a larger snapshot length"
            )

    def why_not_cyclic(self) -> str:
        """Explain a capture in which no task was found."""
        parser = self._parser
        if parser.ethercat_frames:
            reason = (
                f"has no cyclic phase: its {parser.ethercat_frames:,} EtherCAT frames hold no "
                "repeated LRD, LWR or LRW; capture while the master is in SAFE-OP or OP"
            )
        elif parser.unknown_link:
            reason = f"has the link type {parser.unknown_link - 1}; capture on Ethernet"
        else:
            reason = f"has no EtherCAT frame among its {parser.frames:,}, and so no cyclic phase"
        return reason + "".join(f" ({warning})" for warning in self._file.warnings)
