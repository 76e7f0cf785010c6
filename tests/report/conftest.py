"""Opens pages in headless Chromium. A console error or a request to the outside fails the test."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from rig.browser import chromium, chromium_program

PATIENCE_MS = 180_000  # only a failing test waits this long
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(need):
    need(chromium_program())
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """`open_page(path or address)` gives a page, with what has gone wrong in `.problems`."""
    problems = []
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PATIENCE_MS)

    def open_(place):
        url = place.as_uri() if isinstance(place, Path) else place
        page = context.new_page()
        page.problems = problems
        page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda r: r.url.startswith((url, "data:")) or problems.append(r.url))
        page.goto(url)
        return page

    yield open_
    context.close()
    assert problems == []
