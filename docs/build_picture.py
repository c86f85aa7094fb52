"""Rewrites the pictures, from a real fit and a real page: python -m docs.build_picture

It needs Chromium on the PATH.
"""

import contextlib
import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

from diffcar.cli.dispatch import dispatch
from docs.code_blocks import blocks
from harness.browser import PATIENCE_MS, chromium, served

PICTURES = Path(__file__).resolve().parent / "pictures"
# The report's bands, with the fit's course and the car's curves beside them.
_LAYOUT = """
body { display: grid; grid-template-columns: 920px 300px; max-width: none; padding: 8px 20px; }
body { grid-template-rows: auto auto auto 1fr; }
h1, .tally, #bands { grid-column: 1; }
nav, section, p, #bands details, #bands table ~ table { display: none; }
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
_BANDS_ONLY = """
body { padding: 12px 20px 0; }
nav, h1, h2, .tally, details, section:not(#bands), table ~ table { display: none; }
body > p { display: none; }
"""


def report(browser: Browser, file: str, style: str, width: int, picture: str) -> None:
    page = browser.new_page(viewport={"width": width, "height": 100})
    page.goto(Path(file).resolve().as_uri())
    page.add_style_tag(content=style)
    shot = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    shot.quantize(128, Image.Quantize.FASTOCTREE).save(PICTURES / picture, optimize=True)
    page.close()


@contextlib.contextmanager
def tuning_page(browser: Browser, *arguments: str) -> Iterator[Page]:
    with served(*arguments, folder=Path()) as (address, _):
        # Drawn at twice the size, because without a graphics card the page does not smooth edges.
        page = browser.new_page(viewport={"width": 1500, "height": 860}, device_scale_factor=2)
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        page.wait_for_selector(".metric.green")
        yield page
        page.close()


def watch(page: Page, maneuver: str, moment_s: float, swing_px: int, picture: str) -> None:
    """One moment of a maneuver, with the camera dragged to the side."""
    page.select_option("#maneuver", maneuver)
    page.wait_for_selector("#status", state="hidden")
    page.mouse.move(750, 300)
    page.mouse.down()
    page.mouse.move(750 + swing_px, 300)
    page.mouse.up()
    page.fill("#moment", str(moment_s))
    page.locator("#moment").blur()
    page.wait_for_timeout(2000)
    # Once the camera rests, the view is drawn in full.
    page.wait_for_function("() => stage.width === 2 * stage.clientWidth")
    shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    shot.reduce(2).save(PICTURES / picture, quality=70, optimize=True)


def readme(browser: Browser) -> None:
    if dispatch(["fit", "hatch", "--report", "fit.html"]):
        sys.exit("The fit did not end green.")
    report(browser, "fit.html", _LAYOUT, 1260, "fit.png")
    with tuning_page(browser, "hatch") as page:
        page.click("#fit")
        page.wait_for_selector("#report.done")
        watch(page, "jturn", 1.9, -150, "drive.jpg")


def tutorial(browser: Browser) -> None:
    """Follows the tutorial as far as its tuning page."""
    for block in blocks("tutorial.md"):
        block.save()
        for _, command, *arguments in block.commands():
            if command == "drive":
                report(browser, "getaway.html", _BANDS_ONLY, 840, "tutorial-report.png")
                with tuning_page(browser, *arguments) as page:
                    watch(page, "launch", 4.8, -330, "tutorial-drive.jpg")
                return
            dispatch([command, *arguments])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), chromium() as browser:
        readme(browser)
        tutorial(browser)


if __name__ == "__main__":
    main()
