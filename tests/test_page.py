"""The tuning page, in a real browser. Each test waits for what it needs, and times nothing."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from pytest import approx

from benchmarks.page import PATIENCE_MS, served
from diffcar.car.paths import DIALS
from diffcar.formats.files import bundled
from diffcar.physics.drawing import DRAWN

NAME = "<img src=x onerror=alert(1)> & co"
PAD = """() => {
    const buttons = Array.from({ length: 16 }, () => ({ value: 0, pressed: false }));
    window.pad = { axes: [0, 0], buttons };
    navigator.getGamepads = () => [null, pad];
}"""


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
        self.page.wait_for_selector(".metric.green")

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


@pytest.fixture
def opened(browser, cli, tmp_path):
    """Opens tabs on one process. A script error, or a request to elsewhere, fails the test."""
    text = bundled("cars")["hatch"].read_text(encoding="utf-8")
    Path("my.toml").write_text(text.replace('"hatch"', json.dumps(NAME)), encoding="utf-8")
    flags = "--bands=hatch", "--out=saved.toml", "--bands-out=bands.toml", "--record=lap.toml"
    context, trouble = browser.new_context(viewport={"width": 1100, "height": 620}), []
    with served("my.toml", *flags, folder=tmp_path) as (address, process):

        def open_():
            return Tab(context, address, trouble)

        open_.process = process
        yield open_
        context.close()
    assert not trouble
    assert "Traceback" not in Path("errors.txt").read_text()


def test_keys_and_a_gamepad_drive_the_car_and_the_drive_replays(opened, cli):
    tab = opened()
    page, keys = tab.page, tab.page.keyboard
    page.wait_for_selector("#hint:visible")
    # The middle of the view, clear of all that lies over it.
    middle = {"x": 400, "y": 200, "width": 250, "height": 200}
    parked = page.screenshot(clip=middle)
    page.click("#record")
    page.wait_for_selector("#record[aria-pressed=true]")
    keys.down("ArrowUp")
    tab.until(lambda frame: frame["speed_m_per_s"] > 8)
    keys.down("a")
    turning = tab.until(lambda frame: frame["yaw_deg"] > 40)
    assert turning["y_m"] > 0 and turning["roll_deg"] > 1 and turning["steer_angle_deg"] > 5
    page.wait_for_function("() => +document.getElementById('speed').textContent > 20")
    assert int(page.text_content('[data-wheel="fr"] text').rstrip("%")) > 50
    keys.up("a")
    keys.up("ArrowUp")
    keys.press("m")
    gear = tab.until(lambda frame: frame["manual"])["gear"]
    for _ in range(3):
        keys.down("e")  # Held, so that it repeats.
    keys.up("e")
    tab.until(lambda frame: frame["gear"] == gear + 1)

    page.evaluate(PAD)
    page.evaluate("() => { pad.axes[0] = 0.55; pad.buttons[6].value = 0.25; }")
    page.evaluate("() => { pad.buttons[5].pressed = true; }")
    frame = tab.until(lambda frame: frame["gear"] == gear + 2)
    assert (frame["steer"], frame["brake"]) == (-0.5, 0.25)
    assert [said.get("request") for said in tab.said].count("shift_up") == 2
    assert page.screenshot(clip=middle) != parked
    page.click("#record")
    tab.notice("Saved lap.toml")

    assert tomllib.loads(Path("lap.toml").read_text())["car"] == "my.toml"
    assert cli("replay", "lap.toml")[0] == 0
    status, out, _ = cli("replay", "lap.toml", "--set=tire.grip_scale=0.9")
    assert status == 1 and "is off by" in out


def test_a_slider_changes_the_run_the_lights_and_every_tab(opened):
    tab, path = opened(), "engine.peak_torque_nm"
    assert tab.page.inner_text("h1") == NAME
    assert DIALS[path].meaning in tab.page.inner_text(f'.dial:has([data-path="{path}"])')
    torque, time_s, pull = tab.dial(path), tab.metric("launch.time_s"), tab.launch()
    tab.page.focus("#track")  # As after its menu was dismissed.
    tab.page.keyboard.press("s")
    assert tab.until(lambda frame: frame["brake"]) and tab.page.input_value("#track") == "pad"
    tab.slide(path, 0.02)
    tab.page.wait_for_selector('[data-metric="launch.time_s"] .mark.a:visible')
    weak = tab.dial(path)
    assert weak < 0.8 * torque and tab.metric("launch.time_s") > 1.2 * time_s
    assert tab.launch() < 0.85 * pull
    tab.page.keyboard.press("b")
    tab.page.wait_for_selector("#side-a[aria-pressed=true]")
    assert tab.launch() == approx(pull, rel=0.02)

    tab.page.keyboard.down("w")
    tab.until(lambda frame: frame["throttle"])
    tab.page.reload()
    tab.page.wait_for_selector(".metric.green")
    assert tab.dial(path) == weak and tab.until(lambda frame: not frame["throttle"])
    other = opened()
    other.page.click("#undo")
    tab.page.wait_for_selector(f'[data-path="{path}"] .changed', state="detached")
    assert tab.dial(path) == torque
    other.page.click("#redo")
    tab.page.wait_for_selector(f'[data-path="{path}"] .changed')
    for page in (tab.page, other.page):
        page.close()
    opened.process.terminate()
    assert opened.process.wait() == 0
    assert f"--set {path}={weak!r}" in Path("errors.txt").read_text()


def test_a_dragged_band_turns_green_by_moving_dials_and_the_saved_car_agrees(opened, cli):
    tab, row = opened(), '[data-metric="launch.time_s"]'
    page, torque = tab.page, tab.dial("engine.peak_torque_nm")
    page.wait_for_selector(f"{row}.red")
    page.click('[data-path="gearbox.final_drive"] .lock')
    page.wait_for_selector('[data-path="gearbox.final_drive"] .lock[aria-pressed=true]')
    drive, box = tab.dial("gearbox.final_drive"), page.locator(f"{row} .band").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - box["width"] / 2, y, steps=3)
    page.mouse.up()
    page.wait_for_selector("#report.done")
    page.wait_for_selector(f"{row}.green")
    limits = [float(page.input_value(f"{row} .number.{end}")) for end in ("min", "max")]
    assert limits == approx([7, 9], abs=0.15)
    assert tab.dial("engine.peak_torque_nm") > torque and tab.dial("gearbox.final_drive") == drive

    page.click("#fit")
    page.locator("#report.done").get_by_text("all bands").wait_for()
    page.wait_for_selector("#tally.green")
    Path("saved.toml").write_text("# in the way")
    page.keyboard.press("Control+s")
    tab.notice("Saved bands.toml.")
    page.get_by_text("Replace it").click()
    tab.notice("Saved saved.toml.")
    status, out, _ = cli("battery", "saved.toml", "--bands=bands.toml", "--json")
    bands = json.loads(out)["bands"]
    assert status == 0 and [bands[0]["min"], bands[0]["max"]] == limits
    for band in bands:
        assert tab.metric(band["metric"]) == approx(band["value"], rel=1e-3, abs=1e-3)
    assert {path.name for path in Path().iterdir()} == {
        "my.toml", "saved.toml", "bands.toml", "errors.txt",
    }  # fmt: skip

    # With more power, the untuned car falls behind.
    page.click('[aria-label="Watch launch"]')
    page.locator("#hint").get_by_text("m behind").wait_for()
    page.keyboard.press("Escape")
    page.select_option("#track", "trail")
    assert tab.until(lambda frame: frame["z_m"] > 1)
