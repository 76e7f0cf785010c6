"""The live view's frame rate at 8 kHz: beside the virtual bench, and as with a board."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import Browser, Page
from rig.browser import chromium, live_view

from benchmarks.results import Figure, Headline, report
from wiretick.inputs.stream_frames import FrameScanner
from wiretick.runs import Run, RunWriter, files, open_run

_WATCH_S = 6
_WRITE_EVERY_S = 0.02  # as the recorder does
_COUNT_FRAMES = """async (seconds) => {
  let frames = 0, repaints = 0, watching = true;
  const count = () => frames++;
  const repaint = () => watching && (repaints++, requestAnimationFrame(repaint));
  document.addEventListener("frame", count);
  repaint();
  const start = performance.now();
  await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  watching = false;
  document.removeEventListener("frame", count);
  return [frames, repaints].map((n) => (1000 * n) / (performance.now() - start));
}"""


def _frame_rate(page: Page, persistence: str) -> float:
    """Return the new frames in a second that the browser had a repaint to show."""
    page.get_by_text(persistence, exact=True).click()
    frames, repaints = page.evaluate(_COUNT_FRAMES, _WATCH_S)
    if "Recording" not in page.inner_text(".verdict"):
        raise RuntimeError(f"the view was not live: {page.inner_text('.verdict')}")
    return float(min(frames, repaints))


def _watch(browser: Browser, folder: Path, source: str, headline: Headline | None = None) -> Figure:
    with live_view(folder, "--wait") as (_, url), browser.new_page() as page:
        page.set_viewport_size({"width": 1440, "height": 900})
        page.goto(url)
        rates = {kind: _frame_rate(page, kind) for kind in ("infinite", "fading")}
    return Figure(
        f"New pictures shown {source}",
        min(rates.values()),
        "/s",
        at_least=20,
        detail=", ".join(f"{rate:.1f} with {kind} persistence" for kind, rate in rates.items()),
        if_missed="The browser draws in software, and shares two cores with all the rest.",
        headline=headline,
    )


def _replay(run: Run, folder: Path, stop: threading.Event) -> None:
    """Write the run's stream again, each frame at its time."""
    frames = FrameScanner().feed((run.path / files.STREAM).read_bytes(), final=True)
    headers = frames.headers
    due_s = (headers["last"] - headers["last"][0]) / headers["tick_hz"]
    ends = [0, *headers["size"].cumsum().tolist()]
    with (
        RunWriter(folder, **run.manifest | {"complete": False}) as writer,
        (folder / files.STREAM).open("wb", buffering=0) as stream,
    ):
        writer.keep()
        began_s = time.monotonic()
        while not stop.wait(_WRITE_EVERY_S):
            stream.write(
                frames.raw[stream.tell() : ends[due_s.searchsorted(time.monotonic() - began_s)]]
            )


def main() -> None:
    """Watch one run with each kind of persistence."""
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch) / "run"
        command = [sys.executable, "-m", "wiretick", "run", "--period", "125us", "--json"]
        command += ["--duration", "30s", "--tuning", "none", "--out", str(folder)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            headline = Headline("New pictures in the live view, at 8 kHz")
            beside = _watch(browser, folder, "beside the virtual bench", headline)
            summary = json.loads(run.communicate()[0])
        again, stop = Path(scratch) / "again", threading.Event()
        board = threading.Thread(target=_replay, args=(open_run(folder), again, stop))
        board.start()
        try:
            replayed = _watch(browser, again, "from a replayed stream")
        finally:
            stop.set()
            board.join()
    cycles = f"in {summary['events']:,} cycles"
    report(
        "The live view",
        f"""Headless Chromium at 1440 × 900 shows the live view of a run at 8 kHz, for {_WATCH_S} s
        with each kind of persistence, and the slower counts. First the virtual bench runs beside
        the browser. Then its stream is replayed at its own pace with no simulation running, as a
        board would send it. A picture counts only if it differs from the one before.""",
        [
            beside,
            replayed,
            Figure("Events lost meanwhile", summary["lost_events"], at_most=0, detail=cycles),
        ],
    )


if __name__ == "__main__":
    main()
