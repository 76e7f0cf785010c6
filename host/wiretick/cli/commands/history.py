"""`wiretick history`: the trends of the nightly runs."""

import json
from pathlib import Path
from typing import Annotated

import typer

from wiretick.cli.terminal import print_text


def main(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="The folder of results, or its database.")
    ],
    scenario: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this one. May be repeated.")
    ] = None,
    last: Annotated[int, typer.Option(metavar="N", min=1, help="How many nights to read.")] = 365,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="HTML, PNG or SVG. [default: RESULTS/history.html]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print nights and changes.")] = False,
) -> None:
    """Draw the trends, and name the night on which each change began."""
    from wiretick.gate.outputs import printable
    from wiretick.nightly.store import open_store
    from wiretick.nightly.trends import load_trends, write_trends

    with open_store(results) as store:
        trends, folder = load_trends(store, scenario or (), last), store.path.parent
    lines = []
    for trend in trends:
        latest = trend.records[-1].verdict.result
        lines.append(f"{trend.scenario}: {latest} on the last night, of {len(trend.records)}")
        for change in trend.changes:
            night = change.record.night
            lines.append(f"  {change.direction} from night {night.id}, {night.started:%Y-%m-%d}")
            lines += [f"    {line}" for line in change.lines()]
        if not trend.changes:
            lines.append(f"  {trend.without_change}")
    if as_json:
        print(json.dumps({trend.scenario: trend.to_dict() for trend in trends}, indent=2))
    else:
        print_text("\n".join(map(printable, lines)))
        out = out or folder / "history.html"
    if out:
        write_trends(trends, out, folder)
        typer.echo(f"The trends are drawn in {out}", err=True)
