"""The tuning page in a browser, as the tests use it."""

import contextlib
import json
import re
from pathlib import Path

from benchmarks.page import PATIENCE_MS, served
from diffcar.physics.drawing import DRAWN


class Tab:
    def __init__(self, context, address, trouble):
        self.page, self.frames, self.said = context.new_page(), [], []
        self.ready = False
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("pageerror", trouble.append)
        self.page.on("console", lambda m: m.type == "error" and trouble.append(m.text))
        self.page.on("request", lambda r: r.url.startswith(address) or trouble.append(r.url))
        self.page.on("websocket", self._listen)
        self.page.goto(address)
        self.page.wait_for_selector(".metric:visible")

    def _listen(self, line):
        def heard(text):
            if (message := json.loads(text))["type"] == "frame":
                self.frames.append(message | dict(zip(DRAWN, message["row"], strict=True)))
            elif message["type"] == "state":
                self.ready = message["ready"]

        line.on("framereceived", heard)
        line.on("framesent", lambda text: self.said.append(json.loads(text)))

    def until(self, holds):
        """The first frame of which this holds, after the last that was found."""
        for _ in range(PATIENCE_MS // 50):
            self.page.wait_for_timeout(50)
            if found := next(filter(holds, self.frames), None):
                del self.frames[: self.frames.index(found) + 1]
                return found
        raise AssertionError(self.frames[-1:])

    def launch(self):
        """The mean acceleration over a second of full throttle, from rest."""
        self.until(lambda _: self.ready)
        self.page.keyboard.down("w")
        start = self.until(lambda frame: frame["throttle"])["start"]
        self.page.keyboard.press("r")
        last = self.until(lambda frame: frame["start"] > start and frame["time_s"] >= 1)
        self.page.keyboard.up("w")
        self.until(lambda frame: not frame["throttle"])
        return last["speed_m_per_s"] / last["time_s"]

    def dial(self, path):
        return float(self.page.input_value(f'[data-path="{path}"] .number'))

    def slide(self, path, share):
        slider = self.page.locator(f'[data-path="{path}"] [type=range]')
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        self.page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        self.page.wait_for_selector(f'[data-path="{path}"] .changed')

    def metric(self, name):
        text = self.page.inner_text(f'[data-metric="{name}"] output')
        return float(re.match(r"[-\d.]+", text)[0])

    def notice(self, text):
        self.page.locator("#notices").get_by_text(text).wait_for()


@contextlib.contextmanager
def tabs(browser, *arguments, size=(1280, 720)):
    """Opens tabs on one process. A script error, or a request to elsewhere, fails the test."""
    viewport = dict(zip(("width", "height"), size, strict=True))
    context, trouble = browser.new_context(viewport=viewport), []
    with served(*arguments, folder=Path.cwd()) as (address, process), contextlib.closing(context):

        def open_():
            return Tab(context, address, trouble)

        open_.process, open_.address, open_.trouble = process, address, trouble
        yield open_
    assert not trouble
    assert "Traceback" not in Path("errors.txt").read_text()
