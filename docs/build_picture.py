"""Rewrites the pictures, from a real fit and a real page: python -m docs.build_picture

It needs Chromium on the PATH.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser

from diffcar.cli.main import dispatch
from harness.browser import PATIENCE_MS, chromium, served

DOCS = Path(__file__).resolve().parent
# The report's bands, with the fit's course and the car's curves beside them.
_LAYOUT = """
body { display: grid; grid-template-columns: 920px 300px; max-width: none; padding: 8px 20px; }
body { grid-template-rows: auto auto auto 1fr; }
h1, .tally, #bands { grid-column: 1; }
nav, section, p, #bands details { display: none; }
.tally, #bands, #bands p, #course-of-the-fit, #tires-and-engine { display: block; }
#bands h2, #tires-and-engine h2, #course-of-the-fit :is(h2, details) { display: none; }
#bands { grid-row: 3 / 5; }
#course-of-the-fit { grid-area: 1 / 2 / 4; }
#tires-and-engine { grid-area: 4 / 2; }
#course-of-the-fit figure:nth-child(n + 2), #tires-and-engine figure:nth-child(even) {
    display: none;
}
.charts { gap: 24px; margin: 12px 0; }
"""
_SWING, _MOMENT_S = (-150, 0), "1.9"


def report(browser: Browser) -> None:
    if dispatch(["fit", "hatch", "--report", "fit.html"]):
        sys.exit("The fit did not end green.")
    page = browser.new_page(viewport={"width": 1260, "height": 600})
    page.goto(Path("fit.html").resolve().as_uri())
    page.add_style_tag(content=_LAYOUT)
    page.screenshot(path=DOCS / "fit.png", full_page=True)


def tuning_page(browser: Browser) -> None:
    """The hatch after a fit, in its J-turn."""
    size = {"width": 1500, "height": 860}
    with served("hatch", folder=Path()) as (address, _):
        # Drawn at twice the size, because without a graphics card the page does not smooth edges.
        page = browser.new_page(viewport=size, device_scale_factor=2)
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        page.wait_for_selector(".metric.green")
        page.click("#fit")
        page.wait_for_selector("#report.done")
        page.select_option("#maneuver", "jturn")
        page.wait_for_selector("#status", state="hidden")
        page.mouse.move(750, 300)
        page.mouse.down()
        page.mouse.move(750 + _SWING[0], 300 + _SWING[1])
        page.mouse.up()
        page.fill("#moment", _MOMENT_S)
        page.locator("#moment").blur()
        page.wait_for_timeout(2000)
        # Once the camera rests, the view is drawn in full.
        page.wait_for_function("() => stage.width === 2 * stage.clientWidth")
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.reduce(2).save(DOCS / "drive.jpg", quality=90, subsampling=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), chromium() as browser:
        report(browser)
        tuning_page(browser)


if __name__ == "__main__":
    main()
