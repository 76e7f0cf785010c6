"""Photographs a report's first screen and first charts: `python -m tools.screenshot PAGE PNG`."""

import sys
from pathlib import Path

from rig.browser import chromium

_WIDTH = 1440


def main(page_path: str, picture_path: str) -> None:
    """Write the picture, at one and a half times the page's size."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": _WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(Path(page_path).resolve().as_uri())
        box = page.locator("figure").first.bounding_box()
        assert box is not None
        page.screenshot(
            path=picture_path,
            full_page=True,
            clip={"x": 0, "y": 0, "width": _WIDTH, "height": box["y"] + box["height"] + 12},
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
