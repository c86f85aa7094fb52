"""Driving and watching on the tuning page, in a real browser. No test times anything."""

import io
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from diffcar.io.files import bundled
from diffcar.maneuvers import Jump
from tests.live.pages import tabs

pytestmark = pytest.mark.slow

MUD_BEHIND_A_MOUND = """
[[patch]]
surface = "mud"
length_m = 60
width_m = 60

[[bump]]
x_m = -5
radius_m = 2.4
rise_m = 5
"""
PAD = """(mapping) => {
    const buttons = Array.from({ length: 17 }, () => ({ value: 0, pressed: false }));
    const index = mapping ? 1 : 0;
    window.pad = { id: "Toy", index, connected: true, mapping, axes: [0, 0], buttons };
    // As the browser first shows it: with the button down that woke it.
    buttons[1].pressed = true;
    navigator.getGamepads = () => (mapping ? [null, pad] : [pad]);
}"""
# Listens to all that reaches the speakers.
EAR = """
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (to) {
    if (to instanceof AudioDestinationNode) {
        window.ear = new AnalyserNode(to.context, { fftSize: 8192, smoothingTimeConstant: 0 });
        connect.call(this, ear);
    }
    return connect.call(this, to);
};
window.loudest = (low, high) => {
    const levels = new Float32Array(ear.frequencyBinCount);
    const step = ear.context.sampleRate / ear.fftSize;
    ear.getFloatFrequencyData(levels);
    const db = Math.max(...levels.slice(low / step, high / step));
    return { db, hz: levels.indexOf(db) * step };
};
window.front = () => loudest(1350, 1700).db;
window.rear = () => loudest(620, 800).db;
"""
LOUD, SILENT = "() => window.ear && loudest(20, 5000).db > -60", "() => loudest(20, 5000).db < -120"
OVERLAYS = "#player, #trial, #status, #hint, #notices, #key-table, #hud > *"
# The overlays and labels that do not hold their text, or that reach out of the view.
CUT_OFF = """(overlays) => {
    const view = document.getElementById("view").getBoundingClientRect();
    const labels = "#figures, .readout, .strip p, #legend";
    return [...document.querySelectorAll(`${overlays}, ${labels}`)].filter((node) => {
        const box = node.getBoundingClientRect();
        return box.width && (node.scrollWidth > node.clientWidth + 1 || box.left < view.left
            || box.right > view.right || box.bottom > view.bottom
            || (node.id && node.scrollHeight > node.clientHeight + 1));
    }).map((node) => node.outerHTML);
}"""
FRAMES = "async (count) => { while (count--) await new Promise(requestAnimationFrame); }"


@pytest.fixture
def opened(browser, cli):
    Path("my.toml").write_bytes(bundled("cars")["hatch"].read_bytes())
    with tabs(browser, "my.toml", "--record=lap.toml") as open_:
        yield open_


def soon(tab, holds):
    """The first frame from now on of which this holds."""
    tab.page.evaluate("0")
    tab.frames.clear()
    return tab.until(holds)


def hint(tab, text):
    tab.page.locator("#hint").get_by_text(text).wait_for()


def watch(page, name):
    page.select_option("#maneuver", name)
    page.wait_for_selector("#clock:not(:empty)")


def seek(page, share):
    box = page.locator("#moment").bounding_box()
    page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)


def swing(page, right, down=0):
    box = page.locator("#clear").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=2)
    page.mouse.up()


def picture(page, selector="#stage"):
    """Red, green and blue, with nothing lying over them."""
    fade = "(nodes, opacity) => nodes.forEach((node) => (node.style.opacity = opacity))"
    page.eval_on_selector_all(OVERLAYS, fade, "0")
    shot = page.screenshot(clip=page.locator(selector).bounding_box())
    page.eval_on_selector_all(OVERLAYS, fade, "")
    return np.moveaxis(np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), float), -1, 0)


def at_rest(page):
    """The picture, once the camera has all but stopped."""
    before = None
    for _ in range(100):
        page.evaluate(FRAMES, 5)
        now = picture(page)
        if before is not None and (np.abs(now - before).max(axis=0) > 24).mean() < 0.01:
            return now
        before = now
    raise AssertionError("The camera never rests.")


def shows(page, holds):
    assert any(holds(at_rest(page)) for _ in range(10))


def orange(image):
    red, green, blue = image
    return (red > 110) & (green > 0.5 * red) & (green < 0.75 * red) & (blue < 0.27 * red)


def light_blue(image):
    red, green, blue = image
    return (blue > 200) & (green > 180) & (red < 0.55 * green)


def test_keys_and_a_gamepad_drive_the_car_and_the_drive_replays(opened, cli):
    tab = opened()
    page, keys = tab.page, tab.page.keyboard
    page.wait_for_selector("#hint:visible")
    keys.press("m")
    start = tab.until(lambda frame: frame["manual"])["start"]
    page.click("#record")
    page.wait_for_selector("#record[aria-pressed=true]")
    assert tab.until(lambda frame: frame["start"] > start)["manual"]
    keys.down("ArrowUp")
    tab.until(lambda frame: frame["speed_m_per_s"] > 8)
    keys.down("a")
    turning = tab.until(lambda frame: frame["yaw_deg"] > 40)
    assert turning["y_m"] > 0 and turning["roll_deg"] > 1 and turning["steer_angle_deg"] > 5
    page.wait_for_function("() => +document.getElementById('speed').textContent > 20")
    assert int(page.text_content('[data-wheel="fr"] text').rstrip("%")) > 50
    keys.up("a")
    keys.up("ArrowUp")
    for _ in range(3):
        keys.down("e")  # Held, so that it repeats.
    keys.up("e")
    tab.until(lambda frame: frame["gear"] == 2)

    # In a layout of its own, this may be a pedal at rest.
    page.evaluate(PAD, "")
    page.evaluate("() => { pad.axes[0] = -1; }")
    tab.notice('does not know the layout of "Toy"')
    assert soon(tab, lambda _: True)["steer"] == 0
    page.evaluate(PAD, "standard")
    page.evaluate(FRAMES, 2)
    page.evaluate("() => { pad.axes[0] = 0.55; pad.buttons[6].value = 0.525; }")
    page.evaluate("() => { pad.buttons[7].value = 0.03; pad.buttons[5].pressed = true; }")
    frame = tab.until(lambda frame: frame["gear"] == 3)
    assert (frame["steer"], frame["brake"], frame["throttle"]) == (-0.5, 0.5, 0)
    presses = [said["request"] for said in tab.said if "request" in said]
    assert presses == ["shift_mode", "shift_up", "shift_up"]
    page.evaluate("() => { pad.connected = false; }")
    soon(tab, lambda frame: frame["steer"] == frame["brake"] == 0)
    page.click("#record")
    tab.notice("Saved lap.toml")

    assert tomllib.loads(Path("lap.toml").read_text())["car"] == "my.toml"
    assert cli("replay", "lap.toml")[0] == 0
    status, out, _ = cli("replay", "lap.toml", "--set=tire.grip_scale=0.9")
    assert status == 1 and "is off by" in out


@pytest.mark.exhaustive
def test_the_gearbox_keeps_its_mode_and_says_why_it_will_not_shift(browser, cli):
    with tabs(browser, "hatch-tuned") as opened:
        tab = opened()
        page, keys = tab.page, tab.page.keyboard
        keys.press("e")
        hint(tab, "The gearbox is automatic")
        keys.press("m")
        keys.press("q")
        hint(tab, "This is first gear")
        for key, name, gear in (("x", "reverse", -1), ("n", "neutral", 0)):
            keys.press(key)
            keys.press("e")
            hint(tab, f"No shifting in {name}")
            keys.press(key)
            assert soon(tab, lambda frame, gear=gear: frame["gear"] != gear)["gear"] == 1

        keys.press("e")
        keys.down("w")
        redline = tab.dial("engine.redline_rpm")
        tab.until(lambda frame: frame["gear"] == 2 and frame["rpm"] > 0.75 * redline)
        keys.press("q")
        hint(tab, "Too fast for gear 1")
        keys.up("w")
        for _ in range(5):
            keys.press("e")
        hint(tab, "This is the top gear")

        keys.press("b")
        hint(tab, "Driving car A")
        for change in (lambda: keys.press("r"), lambda: page.select_option("#track", "city")):
            before = soon(tab, lambda _: True)
            change()
            after = tab.until(lambda frame, start=before["start"]: frame["start"] > start)
            assert before["manual"] and after["manual"] and after["gear"] == 1


@pytest.mark.exhaustive
def test_no_building_hides_the_car_and_nothing_lies_over_it(browser, cli):
    with tabs(browser, "hatch", "--track=city") as opened:
        tab = opened()
        page, keys = tab.page, tab.page.keyboard
        # The block's face is 10 m to the car's left. Each view is swung to that side, and into it.
        for right, down, notches in ((235, 0, 5), (415, 0, 3), (310, -60, 0)):
            page.hover("#stage")
            for _ in range(notches):
                page.mouse.wheel(0, 100)
            swing(page, right, down)
            # In a picture that shows 55° from 20 m, the farthest view, 2 m² of paint are 0.4%.
            assert orange(at_rest(page)).mean() > 0.004
            keys.press("c")

        page.click("#keys")
        page.hover("#stage", position={"x": 100, "y": 200})
        for _ in range(8):
            page.mouse.wheel(0, -100)
        swing(page, -140)
        watch(page, "power_oversteer")
        seek(page, 0.02)
        page.evaluate(PAD, "")
        for width, height in ((1280, 720), (1920, 1080)):
            page.set_viewport_size({"width": width, "height": height})
            car, stage = orange(at_rest(page)), page.locator("#stage").bounding_box()
            assert car.mean() > 0.01 and not car[:, [0, -1]].any()
            for box in filter(None, (one.bounding_box() for one in page.locator(OVERLAYS).all())):
                left, top = round(box["x"] - stage["x"]), round(box["y"] - stage["y"])
                under = car[top : top + round(box["height"]), left : left + round(box["width"])]
                assert not under.any(), box
            assert page.is_visible("#key-table") and not page.evaluate(CUT_OFF, OVERLAYS)


@pytest.mark.exhaustive
def test_a_watched_jump_shows_its_ramp_and_ghost_and_the_tab_does_not_drive(opened):
    tab = opened()
    page, keys = tab.page, tab.page.keyboard
    # As another tab would, this keeps the live car's time going.
    page.evaluate("() => { window.other = new WebSocket(`ws://${location.host}/socket`); }")
    keys.down("w")
    tab.until(lambda frame: frame["throttle"])
    watch(page, "jump")
    start = soon(tab, lambda frame: not frame["throttle"])["start"]
    assert Jump.purpose in page.inner_text("#purpose")
    for key in "amxr":
        keys.down(key)
    page.evaluate("""async () => {
        const { send } = await import("./link.js");
        send("hold", { throttle: 1, brake: 0, steer: 1, handbrake: 0 });
        send("press", { request: "shift_mode" });
        send("select", { selector: "R" });
        send("restart");
    }""")

    def has_ramp_and_ghost(image):
        red, green, blue = image
        ramp = (red > 1.25 * blue) & (green > 0.85 * red)
        return ramp.mean() > 0.01 and light_blue(image).mean() > 0.001

    seek(page, 0.12)
    shows(page, has_ramp_and_ghost)
    assert "the same car" in page.inner_text("#legend")
    tab.slide("engine.peak_torque_nm", 0.8)
    page.locator("#legend").get_by_text("blue ghost").wait_for()
    shows(page, has_ramp_and_ghost)
    keys.press("g")
    shows(page, lambda image: not light_blue(image).any())

    frame = soon(tab, lambda _: True)
    assert [frame[name] for name in ("throttle", "steer", "manual", "start")] == [0, 0, 0, start]
    assert frame["gear"] > 0
    keys.press("Escape")
    keys.down("s")
    frame = soon(tab, lambda frame: frame["brake"])
    assert frame["throttle"] == frame["steer"] == 0


@pytest.mark.exhaustive
def test_a_mound_hides_no_car_and_ruts_last_until_a_restart(browser, cli):
    Path("mud.toml").write_text(MUD_BEHIND_A_MOUND)
    with tabs(browser, "hatch", "--track=mud.toml") as opened:
        tab = opened()
        page, keys = tab.page, tab.page.keyboard

        def brown(image):
            red, green, blue = image
            return (red > 1.25 * green) & (green > 1.25 * blue) & ~orange(image)

        shows(page, lambda image: brown(image).mean() > 0.2 and orange(image).mean() > 0.01)

        def dark_share(image):
            """Of the mud that is lower in the picture than the car and its shadow."""
            behind = image[:, np.flatnonzero(orange(image).any(axis=1))[-1] + 10 :]
            red = behind[0][brown(behind)]
            return (red < 0.8 * np.median(red)).mean()

        def look_down():
            keys.press("c")
            keys.press("c")
            swing(page, 0, 200)

        look_down()
        smooth = dark_share(at_rest(page))
        keys.down("w")
        tab.until(lambda frame: frame["x_m"] > 5)
        keys.up("w")
        keys.down("s")
        tab.until(lambda frame: frame["speed_m_per_s"] < 0.05)
        # Two ruts, over 3 m by 0.1 m at their deepest, in under 300 m² of it.
        shows(page, lambda image: dark_share(image) > smooth + 0.002)
        page.reload()
        page.wait_for_selector(".metric:visible")
        look_down()
        shows(page, lambda image: dark_share(image) > smooth + 0.002)
        with page.expect_request("**/ground?*cell=6"):  # The farthest ground holds them too.
            keys.press("r")
        shows(page, lambda image: dark_share(image) < smooth + 0.001)


@pytest.mark.exhaustive
def test_the_strips_show_both_cars_whichever_is_driven_or_watched(browser, cli):
    with tabs(browser, "hatch-tuned") as opened:
        tab = opened()
        page, keys = tab.page, tab.page.keyboard

        def lead(frame):
            return frame["speed_m_per_s"] - (frame["rival"] or frame)["speed_m_per_s"]

        # The tuned car is the quicker, whichever of them is driven.
        keys.down("w")
        for sign in (1, -1):
            soon(tab, lambda frame, sign=sign: sign * lead(frame) > 1)
            page.wait_for_function("""() => {
                const [a, b] = document.querySelectorAll("[data-signal=Speed] output");
                return b.textContent - a.textContent >= 5;
            }""")
            keys.press("b")
            keys.press("r")
        keys.up("w")

        watch(page, "skidpad")
        seek(page, 0.2)
        at_rest(page)
        shown = page.locator(".strip [data-side=B]").all_text_contents()
        speed_kmh, steer_deg, yaw_rate_deg_per_s, _ = map(float, shown)
        # Well under the limit, a car goes nearly where its wheels point.
        rolled = speed_kmh / 3.6 * np.tan(np.radians(steer_deg)) / tab.dial("chassis.wheelbase_m")
        assert np.radians(yaw_rate_deg_per_s) == approx(rolled, rel=0.3) and rolled > 0.1
        for signal in ("Speed", "Steering", "Yaw rate", "Slip"):
            chart = picture(page, f'[data-signal="{signal}"] canvas')
            assert orange(chart).any() and light_blue(chart).any()


@pytest.mark.exhaustive
def test_the_engine_and_each_axle_are_heard_and_a_mute_is_remembered(opened):
    tab = opened()
    page, keys = tab.page, tab.page.keyboard
    page.add_init_script(EAR)
    page.reload()
    page.wait_for_selector("#hint:visible")
    assert page.evaluate("() => !window.ear")

    # Four cylinders fire twice in each turn.
    in_tune = "(rpm) => window.ear && Math.abs(loudest(20, 5000).hz - rpm / 30) < 6 + rpm / 600"
    keys.press("n")
    page.wait_for_function(in_tune, arg=soon(tab, lambda frame: frame["gear"] == 0)["rpm"])
    keys.down("w")
    page.wait_for_function(in_tune, arg=tab.dial("engine.redline_rpm"))
    keys.press("n")
    tab.until(lambda frame: frame["speed_m_per_s"] > 16)
    keys.up("w")
    page.wait_for_function("() => front() < -75 && rear() < -55")
    keys.down("a")
    page.wait_for_function("() => front() > -55 && front() > rear() + 6")
    keys.up("a")
    keys.down("Space")
    page.wait_for_function("() => rear() > -48 && rear() > front() + 12")
    keys.up("Space")

    hide = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    watch(page, "launch")
    for stop, go in (
        (lambda: page.click("#pause"), lambda: page.click("#pause")),
        (lambda: page.evaluate(hide, True), lambda: page.evaluate(hide, False)),
    ):
        page.wait_for_function(LOUD)
        stop()
        page.wait_for_function(SILENT)
        go()
    keys.press("Escape")
    page.wait_for_function(LOUD)
    keys.press("v")
    page.wait_for_function(SILENT)
    page.reload()
    page.wait_for_selector("#hint:visible")
    keys.press("w")
    assert page.evaluate("() => !window.ear")
    page.click("#sound[aria-pressed=false]")
    page.wait_for_function(LOUD)


def test_with_the_server_gone_the_view_is_still_and_silent(browser, cli):
    with tabs(browser, "hatch", "--track=trail") as opened:
        tab = opened()
        page, keys = tab.page, tab.page.keyboard
        page.evaluate(f"() => {{ {EAR} }}")
        keys.press("w")
        page.wait_for_function(LOUD)
        opened.process.kill()
        page.locator("#status").get_by_text("as it was last seen").wait_for()
        page.wait_for_function(SILENT)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        for key in "xbme":
            keys.press(key)
        page.evaluate(FRAMES, 30)
        assert [page.inner_text(f"#{name}") for name in ("gear", "mode", "hint")] == [
            "1",
            "auto",
            "",
        ]
        assert not page.locator(".on-a").count() and "fetch" not in page.inner_text("#view")
        assert not [url for url in asked if "ground" in url]
