"""The tuning page, in a real browser. Each test waits for what it needs, and times nothing."""

import json
from pathlib import Path

import pytest
from pytest import approx

from diffcar.car.paths import DIALS
from diffcar.formats.files import bundled
from tests.pages import tabs

NAME = "<img src=x onerror=alert(1)> & co"


@pytest.fixture
def opened(browser, cli):
    text = bundled("cars")["hatch"].read_text(encoding="utf-8")
    Path("my.toml").write_text(text.replace('"hatch"', json.dumps(NAME)), encoding="utf-8")
    flags = "--bands=hatch", "--out=saved.toml", "--bands-out=bands.toml", "--record=lap.toml"
    with tabs(browser, "my.toml", *flags) as open_:
        yield open_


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
