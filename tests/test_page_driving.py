"""Driving and watching on the tuning page, in a real browser. No test times anything."""

import tomllib
from pathlib import Path

import pytest

from diffcar.formats.files import bundled
from tests.pages import tabs

PAD = """() => {
    const buttons = Array.from({ length: 16 }, () => ({ value: 0, pressed: false }));
    window.pad = { axes: [0, 0], buttons };
    navigator.getGamepads = () => [null, pad];
}"""


@pytest.fixture
def opened(browser, cli):
    Path("my.toml").write_bytes(bundled("cars")["hatch"].read_bytes())
    with tabs(browser, "my.toml", "--record=lap.toml") as open_:
        yield open_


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
