"""`wiretick slave`."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wiretick.cli.options import bench_overrides
from wiretick.cli.terminal import print_text
from wiretick.errors import ExitStatus, UsageError

_Text = str | None
_Texts = list[str] | None


def main(
    iface: Annotated[str, Option(metavar="IF", help="The interface, such as one end of a veth.")],
    slaves: Annotated[
        int | None, Option(metavar="N", help="How many probe slaves. [1; 0 with only --eeprom]")
    ] = None,
    eeprom: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Add a terminal with this SII image, after all others."),
    ] = None,
    more_eeproms: Annotated[list[Path] | None, Argument(metavar="", hidden=True)] = None,
    topology: Annotated[_Text, Option(metavar="chain|tree|star", help="[chain]")] = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Record the first probe's pins into a run.")
    ] = None,
    period: Annotated[
        _Text, Option(metavar="TIME", help="The master's period. By default it is inferred.")
    ] = None,
    warmup: Annotated[
        str, Option(metavar="TIME", help="Measure from this long after the probe reaches OP.")
    ] = "0",
    pace: Annotated[
        bool, Option(help="Hold each reply until its modelled time on the wire.")
    ] = True,
    fault: Annotated[
        _Texts, Option(metavar="TEXT", help="A fault, such as 'lose at=2s' or 'lose every=100'.")
    ] = None,
    faults_from: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Take a fault from each line as it comes; - is standard input."
        ),
    ] = None,
    settings: Annotated[
        _Texts, Option("--set", metavar="KEY=VALUE", help="Any other key of a bench file.")
    ] = None,
    drives: Annotated[
        int | None,
        Option(metavar="N", help="How many CiA 402 servo drives come before the probes."),
    ] = None,
    drive_eeprom: Annotated[
        Path | None,
        Option(metavar="FILE", help="The SII image that gives the drives their identity and PDOs."),
    ] = None,
    drives_last: Annotated[
        bool, Option("--drives-last", help="Put the drives after the probes.")
    ] = False,
) -> ExitStatus:
    """Serve virtual slaves to any master, until SIGINT or SIGTERM."""
    from wiretick.bench import load_bench, serve_slaves
    from wiretick.cli.summary_text import print_summary

    if more_eeproms and not eeprom:
        raise UsageError(f"{more_eeproms[0]} follows no option; write --eeprom before it")
    if more_eeproms and len(eeprom or ()) > 1:
        raise UsageError("write --eeprom once before all images, or before each of them")
    if faults_from is not None and str(faults_from) != "-" and not faults_from.is_fifo():
        faults_from.open("rb").close()
    images = [*(eeprom or ()), *(more_eeproms or ())]
    named = {
        "master.kind": "watched",
        "slave.count": 0 if images and slaves is None and not drives else slaves,
        "slave.drives": drives,
        "slave.drives_last": drives_last or None,
        "slave.drive_eeprom": drive_eeprom,
        "slave.eeprom": images,
        "slave.topology": topology,
        "simulation.pace": pace,
        "period": period,
        "warmup": warmup,
        "faults": fault,
    }
    bench = load_bench(None, bench_overrides(settings, named), units_required=True)

    def announce(inject: Callable[[str], None]) -> None:
        count = bench.slave.total
        print(f"ready: {count} slave{'s' * (count != 1)} on {iface}; Ctrl-C ends", flush=True)
        if faults_from is not None:
            threading.Thread(target=_feed, args=(faults_from, inject), daemon=True).start()

    run = serve_slaves(bench, iface, out=out, ready=announce)
    if run is None:
        return ExitStatus.DONE
    summary = run.summary()
    print_summary(summary, as_json=False, run=out)
    return ExitStatus.DONE if summary["valid"] else ExitStatus.INVALID


def _feed(source: Path, inject: Callable[[str], None]) -> None:
    path = Path("/dev/stdin") if str(source) == "-" else source
    again = True
    while again:
        again = source.is_fifo()  # a named pipe ends with each writer
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in filter(None, map(str.strip, lines)):
                try:
                    inject(line)
                except UsageError as error:
                    print_text(f"wiretick: {error}", sys.stderr)
                else:
                    print(f"injected: {line}", flush=True)
