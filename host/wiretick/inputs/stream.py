"""Reads a file of the timestamper's stream: docs/reference/stream-format.md."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from wiretick.data import Capture
from wiretick.data.generated import stream as spec
from wiretick.data.passes import ahead, shared
from wiretick.data.recording import Chunk, Recording
from wiretick.inputs.channels import require_channel
from wiretick.inputs.file import InputFile
from wiretick.inputs.options import ReadOptions
from wiretick.inputs.stream_decoder import CHANNEL_NAMES, StreamDecoder
from wiretick.inputs.stream_frames import MAGIC, FrameScanner, other_version
from wiretick.inputs.stream_reference import fit_reference

__all__ = ["CHANNEL_NAMES", "MAGIC", "StreamDecoder", "open_stream", "read"]

_REFERENCES = {
    spec.OPTION_REFERENCE_10MHZ: ("10 MHz", 10**7 // spec.REFERENCE_DIVIDER),
    spec.OPTION_REFERENCE_PPS: ("1 PPS", 1),
}
_LEAST_COVERAGE = 0.9


def open_stream(
    path: str | os.PathLike[str],
    channel_names: Sequence[str | None] | None = None,
    *,
    growing: bool = False,
) -> Recording:
    """Open a stream file. `channel_names` names the eight inputs in order; None leaves one out.

    If the board was given a reference, every time is corrected by it. A file that ends before the
    board was stopped makes the measurement invalid, unless it is still `growing`.
    """
    return _open(InputFile(path), channel_names, growing)


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Read a stream file whose inputs have their usual names."""
    recording = _open(file, None, growing=False)
    require_channel(file, recording.source.channels, options.channel)
    return Capture(recording=recording)


def _open(file: InputFile, names: Sequence[str | None] | None, growing: bool) -> Recording:
    def decoded(named: Sequence[str | None] | None = names) -> Iterator[Chunk]:
        decoder = StreamDecoder(named)
        for block in file.blocks():
            yield from decoder.feed(block)
        for chunk in decoder.finish(growing=growing):
            yield replace(chunk, warnings=chunk.warnings + file.warnings)

    everything = decoded if growing else shared(lambda: ahead(decoded()))

    def chunks(wanted: Collection[str]) -> Iterator[Chunk]:
        for chunk in everything():
            yield replace(chunk, edges={n: e for n, e in chunk.edges.items() if n in wanted})

    opening = StreamDecoder(names, wanted=())
    for block in file.blocks():
        if opening.feed(block):
            break
    opening.finish()
    source, header = opening.source, opening.first_header
    if source is None or header is None:
        raise file.error(_why_no_capture(file.head))

    reference = next((each for bit, each in _REFERENCES.items() if header["options"] & bit), None)
    if reference is None:
        return Recording(source, chunks)
    kind, edge_hz = reference
    channel = CHANNEL_NAMES[spec.REFERENCE_INPUT]
    correction = fit_reference(
        decoded(CHANNEL_NAMES),
        channel,
        edge_hz=edge_hz,
        tick_hz=int(header["tick_hz"]),
        origin_ticks=int(header["start"]),
    )
    if correction is None:
        warning = f"no good second of the {kind} reference was seen, so times are not corrected"
        return Recording(replace(source, warnings=(warning,)), chunks)
    ppm = round(correction.mean_ppm, 4)
    source = replace(source, details={**source.details, "reference": kind, "oscillator_ppm": ppm})
    if correction.coverage < _LEAST_COVERAGE:
        warning = f"the {kind} reference was good for only {correction.coverage:.0%} of the time"
        source = replace(source, warnings=(warning,))
    return Recording(source, lambda wanted: map(correction.chunk, chunks(wanted)))


def _why_no_capture(head: bytes) -> str:
    if len(FrameScanner().feed(head, final=True).headers):
        return "holds no capture: the timestamper was never started"
    if version := other_version(head):
        return f"is in the timestamper's {version}"
    return "holds no good frame of the timestamper's stream"
