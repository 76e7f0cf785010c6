"""Starts headless Chromium and `wiretick live`, for the tests and benchmarks of the pages."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser


def chromium_program() -> str:
    """Debian and Ubuntu name it differently."""
    return "chromium-browser" if shutil.which("chromium-browser") else "chromium"


@contextlib.contextmanager
def chromium() -> Iterator["Browser"]:
    """Give the distribution's Chromium. Its sandbox does not start as root."""
    from playwright.sync_api import sync_playwright  # only `make setup-all` installs it

    program = shutil.which(chromium_program())
    if program is None:
        raise FileNotFoundError("Chromium is not installed; run make setup-all")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, chromium_sandbox=os.geteuid() != 0
        )
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def live_view(run: Path, *options: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Give the process of `wiretick live`, and its page's address."""
    command = [sys.executable, "-m", "wiretick", "live", str(run), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip() if process.stdout else ""
            if not url:
                raise RuntimeError("wiretick live did not start")
            yield process, url
        finally:
            process.terminate()
