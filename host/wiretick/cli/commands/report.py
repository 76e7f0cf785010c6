"""`wiretick report`."""

from pathlib import Path
from typing import Annotated

import typer

from wiretick.cli.terminal import print_text
from wiretick.errors import ExitStatus


def main(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .html, .png or .svg file. [default: RUN/report.html]"),
    ] = None,
    title: Annotated[str | None, typer.Option(help="[default: the run's name]")] = None,
) -> ExitStatus:
    """Draw a run's report again, as a page or as a picture."""
    from wiretick.report import report_format, write_report
    from wiretick.runs import files, open_run

    opened = open_run(run)
    underived = opened.manifest["complete"] and not (run / files.SUMMARY).exists()
    if underived and (out, title) == (None, None):  # as `wiretick watch --record-only` leaves it
        opened.derive()
        print_text(str(run / files.REPORT))
        return ExitStatus.DONE
    out = out or run / files.REPORT
    report_format(out)
    title = run.resolve().name if title is None else title
    write_report(opened.analyze(), out, title=title, manifest=opened.manifest)
    print_text(str(out))
    return ExitStatus.DONE
