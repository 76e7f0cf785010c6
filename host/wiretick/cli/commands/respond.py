"""`wiretick respond`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wiretick.cli.options import duration_option
from wiretick.cli.terminal import print_text
from wiretick.errors import UsageError

_LAST_LINE = 2**32 - 1


def main(
    chip: Annotated[
        Path | None, Option(metavar="DEVICE", help="The GPIO chip, such as /dev/gpiochip0.")
    ] = None,
    input_line: Annotated[
        int | None,
        Option("--input", metavar="LINE", min=0, max=_LAST_LINE, help="Wired to `stimulus`."),
    ] = None,
    output_line: Annotated[
        int | None,
        Option("--output", metavar="LINE", min=0, max=_LAST_LINE, help="Wired to `response`."),
    ] = None,
    socket: Annotated[
        Path | None,
        Option(metavar="PATH", help="A Unix datagram socket that stands in for both lines."),
    ] = None,
    duration: Annotated[
        str | None, Option(metavar="TIME", help="By default, until SIGINT or SIGTERM.")
    ] = None,
    tuning: Annotated[
        str, Option(metavar="PMC|none", help="Any of Priority, locked Memory and own CPU.")
    ] = "PMC",
    priority: Annotated[int, Option(metavar="N", min=1, max=99, help="For P.")] = 99,
    cpu: Annotated[
        int | None, Option(metavar="N", min=0, max=1023, help="For C. By default, the last.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Answer each edge on a GPIO line with the same edge on another.

    The time between the two, measured outside, is this machine's interrupt latency. To have it
    measured as well, use `wiretick run` with master.kind = "respond".
    """
    from wiretick.master import GpioLines, MasterOptions, RespondStatus
    from wiretick.master.responder import respond

    link: GpioLines | Path
    if socket is not None and (chip, input_line, output_line) == (None, None, None):
        link = socket
    elif socket is None and chip is not None and input_line is not None and output_line is not None:
        link = GpioLines(chip, input_line, output_line)
    else:
        raise UsageError("name the lines: --chip, --input and --output, or else --socket")
    if tuning.lower() != "none" and not (tuning and set(tuning.upper()) <= set("PMC")):
        raise UsageError(f"--tuning: {tuning!r} is not any of the letters PMC, or none")

    def announce(status: RespondStatus) -> None:
        for name, outcome in status.tunings.items():
            if outcome.asked:
                fate = "granted" if outcome.granted else "lost" if outcome.lost else "refused"
                print_text(f"{name} {fate}: {outcome.detail}")
        print("ready: answering edges; Ctrl-C ends", flush=True)

    status = respond(
        MasterOptions(tuning=tuning, priority=priority, cpu=cpu),
        link,
        duration_ns=duration_option("--duration", duration),
        ready=None if as_json else announce,
    )
    if as_json:
        print(status.model_dump_json(indent=2, exclude_unset=True))
    else:
        print(f"edges answered: {status.edges:,}; lost in the kernel: {status.lost_edges:,}")
        for name, outcome in status.tunings.items():
            if outcome.lost:
                print_text(f"{name} lost: {outcome.detail}")
