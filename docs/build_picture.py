"""Rewrites the README's picture, from a real fit: python -m docs.build_picture

It needs Chromium on the PATH.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from diffcar.cli.main import dispatch

PICTURE = Path(__file__).with_name("fit.png")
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


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("Install Chromium, and put it on the PATH.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if dispatch(["fit", "hatch", "--report", "fit.html"]):
            sys.exit("The fit did not end green.")
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport={"width": 1260, "height": 600})
            page.goto(Path("fit.html").resolve().as_uri())
            page.add_style_tag(content=_LAYOUT)
            page.screenshot(path=PICTURE, full_page=True)


if __name__ == "__main__":
    main()
