"""The tuning page in a browser, as the tests use it."""

import contextlib
import json
import re
from pathlib import Path
from unittest import mock

import diffcar
from diffcar.live.tuning.tuner import Tuner
from harness.browser import PATIENCE_MS, served

NO_WEBGL = """{
    const given = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
        return kind.startsWith("webgl") ? null : given.call(this, kind, ...rest);
    };
}"""


def named(frame, looks):
    """A frame with its columns by name, and its rival's too."""

    def columns(part, kind):
        return part and part | dict(zip(looks[kind]["columns"], part["row"], strict=True))

    return columns(frame, "car") | {"rival": columns(frame["rival"], "rival")}


class Tab:
    def __init__(self, context, address, trouble):
        self.page, self.frames, self.said = context.new_page(), [], []
        self.ready, self.state, self.scene, self.looks = False, None, None, {}
        self.racing_line = []
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("pageerror", trouble.append)
        self.page.on("console", lambda m: m.type == "error" and trouble.append(m.text))
        self.page.on("request", lambda r: r.url.startswith(address) or trouble.append(r.url))
        self.page.on("websocket", self._listen)
        self.page.goto(address)

    def _listen(self, line):
        def heard(text):
            if (message := json.loads(text))["type"] == "frame":
                self.frames.append(named(message, self.looks))
            elif message["type"] in ("car", "rival"):
                self.looks[message["type"]] = message["looks"]
            elif message["type"] == "driver":
                self.looks["driver"], self.racing_line = message["looks"], message["line"]
            elif message["type"] == "state":
                self.ready, self.state = message["ready"], message
            elif message["type"] == "scene":
                self.scene = message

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

    def settled(self, holds):
        """The server's state, once this holds of it."""
        for _ in range(PATIENCE_MS // 20):
            if self.state and holds(self.state):
                return self.state
            self.page.wait_for_timeout(20)
        raise AssertionError(self.state)

    def type_in(self, selector, text):
        self.page.click(selector)
        self.page.keyboard.type(text)

    def type_dial(self, path, value):
        """By way of the search box."""
        self.page.click("#search", click_count=3)
        self.page.keyboard.type(path)
        self.type_in(f'[data-path="{path}"] .number', f"{value}\n")

    def set_dial(self, path, value):
        self.type_dial(path, value)
        self.settled(lambda state: state["dials"][path] == value)

    def type_band(self, metric, low, high):
        self.type_in(f'[data-metric="{metric}"] .number.min', str(low))
        self.page.keyboard.press("Tab")
        self.page.keyboard.type(f"{high}\n")

    def fitted(self, metric, low, high):
        """The state, once the fit to these limits has ended."""
        limits = {"min": low, "max": high}
        return self.settled(
            lambda s: s["limits"].get(metric) == limits and s["fit"]["phase"] == "done"
        )

    def limits(self, metric):
        boxes = self.page.locator(f'[data-metric="{metric}"] .number').all()
        return [float(box.input_value()) for box in boxes]

    def file_is(self, kind, word):
        self.page.locator(f"#{kind}-file").get_by_text(word, exact=True).wait_for()

    def answer(self, choice):
        self.page.locator("#questions").get_by_text(choice, exact=True).click()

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


def window(browser, size=(1280, 720), drawn=True):
    context = browser.new_context(viewport=dict(zip(("width", "height"), size, strict=True)))
    if not drawn:  # Without a graphics card, drawing takes a whole core.
        context.add_init_script(NO_WEBGL)
    return context


@contextlib.contextmanager
def unlit(browser, car, *, drawn=False, size=(1280, 720), **options):
    """A tab that is only for driving. It has no lights, whose battery takes longest to compile."""
    trouble = []
    with (
        mock.patch.object(Tuner, "_measure", mock.AsyncMock()),
        diffcar.drive(car, port=0, browser=False, **options) as served_page,
        contextlib.closing(window(browser, size, drawn)) as context,
    ):
        tab = Tab(context, served_page.url, trouble)
        tab.page.locator("#hint:visible, #player:visible").first.wait_for()
        try:
            yield tab
        finally:
            assert not trouble, trouble


@contextlib.contextmanager
def tabs(browser, *arguments, size=(1280, 720), drawn=True):
    """Opens tabs on one process. A script error, or a request to elsewhere, fails the test."""
    context, trouble = window(browser, size, drawn), []
    with served(*arguments, folder=Path.cwd()) as (address, process), contextlib.closing(context):

        def open_():
            (tab := Tab(context, address, trouble)).page.wait_for_selector(".metric:visible")
            return tab

        open_.process = process
        yield open_
        is_stopped = process.poll() is not None
    # A server that the test has stopped drops what was on its way, and the page keeps trying it.
    assert not [text for text in trouble if not (is_stopped and "net::ERR_" in str(text))], trouble
    errors = Path("errors.txt").read_text()
    assert "Traceback" not in errors, errors
