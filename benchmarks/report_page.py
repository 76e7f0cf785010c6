"""A report's size, and the time until a browser has drawn it, from 10⁴ to 10⁸ cycles."""

import tempfile
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Browser
from rig.browser import chromium
from rig.synthetic.scene import TICK_NS, Scene

from benchmarks.results import Figure, Headline, report
from wiretick.analysis import analyze
from wiretick.data import Capture, Chunk, Edges
from wiretick.report import write_report

_NOISY = Scene(10**6, period_ns=125_000, jitter_ns=200, tail=0.02)
_ONE_PIN = replace(_NOISY, pins=("irq",), logged=False)
_DRAWN_MS = "performance.getEntriesByName('drawn')[0]?.startTime"


def _repeated(scene: Scene, times: int) -> Capture:
    """Play a scene over and over, since simulating it would take longer than measuring it."""
    capture, held = scene.capture(), list(scene.chunks())
    assert capture.recording is not None

    def chunks(_wanted: Collection[str]) -> Iterator[Chunk]:
        for turn in range(times):
            shift = turn * scene.cycles * scene.period_ns // TICK_NS
            for chunk in held:
                edges = {name: Edges(e.ticks + shift, e.rising) for name, e in chunk.edges.items()}
                yield Chunk(edges, chunk.end_ticks + shift)

    return replace(capture, recording=replace(capture.recording, chunks=chunks))


def _drawn_s(browser: Browser, path: Path) -> tuple[float, float]:
    """Return the time until the page is drawn, and the CPU time that its process took."""
    times_s = []
    for _ in range(3):
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        page.goto(path.as_uri())
        drawn_ms = float(page.wait_for_function(_DRAWN_MS, polling=100).json_value())
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        times_s.append((drawn_ms / 1e3, metrics["ProcessTime"]))
        page.close()
    return sorted(times_s)[1]


def main() -> None:
    """Write three reports, and open each."""
    cases = {
        "10⁴ cycles, one pin": (10**4, replace(_ONE_PIN, cycles=10**4).capture()),
        "10⁸ cycles, one pin": (10**8, _repeated(_ONE_PIN, 100)),
        "10⁶ cycles, all pins and a log": (10**6, _NOISY.capture()),
    }
    figures, drawn_s = [], []
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        path = Path(scratch) / "report.html"
        for name, (cycles, capture) in cases.items():
            start_s = time.process_time()
            analysis = analyze(capture)
            measured_s = time.process_time()
            write_report(analysis, path)
            costs = f"written in {time.process_time() - measured_s:.1f} s of CPU, "
            costs += f"after {measured_s - start_s:.1f} s of analysis"
            if analysis.summary.events != cycles:
                raise RuntimeError(f"{name}: {analysis.summary.events} cycles were measured")
            wall_s, cpu_s = _drawn_s(browser, path)
            drawn_s.append(wall_s)
            size_mb = path.stat().st_size / 1e6
            short = cycles == 10**4  # it is there for the ratio below
            headline = Headline("Opening the report of 10⁸ cycles") if cycles == 10**8 else None
            figures.append(
                Figure(
                    f"Size, {name}", size_mb, "MB", at_most=3, detail=costs, only_if_missed=short
                )
            )
            figures.append(
                Figure(
                    f"Drawn after, {name}",
                    wall_s,
                    "s",
                    at_most=1,
                    detail=f"{cpu_s:.2f} s of the renderer's CPU",
                    headline=headline,
                    only_if_missed=short,
                )
            )
    report(
        "The report's page",
        """A report should stay small and open at once, however long its run was. The runs are
        simulated, with many late cycles; that of 10⁸ cycles repeats one of 10⁶. Headless Chromium
        at 1440 × 900 opens each report three times. The figure is the median time until it has
        drawn the persistence view, which lays all the cycles over each other.""",
        [*figures, Figure("Time to draw, 10⁸ cycles against 10⁴", drawn_s[1] / drawn_s[0], "×")],
    )


if __name__ == "__main__":
    main()
