"""`wiretick nightly`: one night of a plan."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wiretick.cli.options import bench_overrides
from wiretick.cli.terminal import print_text
from wiretick.errors import ExitStatus


def main(
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="The plan's TOML file.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of results, if not the plan's.")
    ] = None,
    commit: Annotated[
        str | None, typer.Option(help="What is under test, if not the plan's repository.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run this scenario. May be repeated.")
    ] = None,
    rebaseline: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Start this scenario's baseline anew. May be repeated."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A bench key, for every scenario."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write Markdown.")] = None,
    reports: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy each report here, as SCENARIO.html.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only validate the plan.")] = False,
) -> ExitStatus:
    """Run a plan of scenarios, judge each against its limits and earlier nights, and record it."""
    from wiretick.gate import outputs
    from wiretick.nightly.night import run_night
    from wiretick.nightly.plan import load_plan
    from wiretick.nightly.store import Record
    from wiretick.runs.files import REPORT
    from wiretick.units import format_duration

    loaded = load_plan(plan, bench_overrides(settings, {}))
    loaded = replace(loaded, results=out or loaded.results)

    def describe(name: str) -> str:
        bench = loaded.scenarios[name]
        return f"{name}: {format_duration(bench.duration)} with the load {bench.load}"

    if dry_run:
        print_text("\n".join(map(describe, loaded.scenarios)))
        return ExitStatus.DONE

    def show(record: Record) -> None:
        print_text(outputs.text({record.scenario: record.verdict}))
        if (report := loaded.results / record.run / REPORT).exists():
            print_text(f"  report  {report}")
        sys.stdout.flush()

    night = run_night(
        loaded,
        commit=commit,
        only=only or (),
        rebaseline=rebaseline or (),
        on_start=lambda name: typer.echo(f"Running {describe(name)}", err=True),
        on_result=show,
    )
    if night.pruned:
        print(f"Pruned the raw data of {len(night.pruned)} old runs")
    print_text(f"The night: {night.result.upper()}. Results are in {loaded.results}")
    outputs.write(night.verdicts, junit_file=junit, markdown_file=markdown)
    if reports:
        night.copy_reports(reports)
    return night.result.status
