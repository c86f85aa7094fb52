"""Lap times, the tuned driver and a script on the page, in a real browser."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import InputError
from diffcar.live.driving import racing_ghost
from tests.live.pages import unlit

SCRIPT = "time_s,throttle,steer,start_kmh\n0,1,0,70\n0.5,0,0.6,\n1,1,-0.6,\n2.5,0,0,\n"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.csv").write_text(SCRIPT)


def ghost(tab, frame):
    shown = frame["trial"]["ghost"]
    return shown and dict(zip(tab.looks["driver"]["columns"], shown["row"], strict=True))


@pytest.mark.slow
def test_a_circuit_has_a_ghost_that_sets_out_with_you_and_drives_to_its_skill(browser):
    with unlit(browser, "hatch-tuned", track="tight") as tab:
        page = tab.page
        trial = tab.settled(lambda state: state["trial"] and state["trial"]["lap_s"])["trial"]
        assert f"{trial['lap_s']:.2f}" in page.inner_text("#driver-laps")
        # The line's speeds add up to the lap that the tuning measured.
        x, y, _, kmh = np.array(tab.racing_line).T
        seconds = np.hypot(np.diff(x), np.diff(y)) / ((kmh[1:] + kmh[:-1]) / 7.2)
        assert seconds.sum() == approx(trial["lap_s"], rel=0.01)

        def ghost_after_3_s():
            start = tab.until(lambda _: True)["start"]
            page.keyboard.press("r")
            waiting = tab.until(lambda frame: frame["start"] > start and frame["time_s"] > 0.3)
            assert waiting["trial"]["lap_s"] == 0 and not ghost(tab, waiting)
            page.keyboard.down("w")
            tab.until(lambda frame: frame["speed_m_per_s"] > 0.5)
            page.keyboard.up("w")
            return ghost(tab, tab.until(lambda frame: frame["trial"]["lap_s"] >= 3))

        expert = ghost_after_3_s()
        assert expert["x_m"] > 8
        page.click("#skill", position={"x": 1, "y": 9})
        tab.settled(lambda state: state["trial"]["skill"] == 0)
        assert 3 < ghost_after_3_s()["x_m"] < 0.95 * expert["x_m"]
        assert float(page.inner_text("#lap")) > 2

        page.keyboard.press("l")
        tab.until(lambda frame: not frame["trial"]["ghost"])
        assert tab.racing_line == []


@pytest.mark.slow
def test_a_driver_is_tuned_only_when_asked_and_a_failure_is_shown(browser):
    failing = mock.patch.object(racing_ghost, "tune_driver", side_effect=InputError("too wide."))
    with failing as tune, unlit(browser, "hatch-tuned") as tab:
        tab.until(lambda frame: tab.ready and frame["time_s"] > 0.5)
        assert tab.page.is_visible("#lap") and not tune.called
        tab.page.keyboard.press("l")
        tab.page.get_by_text("No driver: too wide.").wait_for()
        tab.set_dial("chassis.mass_kg", 1500)
        tab.settled(lambda state: state["trial"]["stale"])
        assert tune.call_count == 1
        tab.page.click("#retune")
        tab.settled(lambda state: not (state["trial"]["stale"] or state["trial"]["tuning"]))
        assert tune.call_args.args[0].chassis.mass_kg == 1500


@pytest.mark.slow
def test_a_script_is_watched_as_run_plays_it_and_again_for_a_changed_car(browser):
    def check(answer, **changes):
        run = answer.value.json()["runs"][0]
        trace = diffcar.run_script("hatch-tuned", "s.csv", track="tight", changes=changes)
        shown = dict(zip(run["looks"]["columns"], np.array(run["rows"]).T, strict=True))
        for name in ("x_m", "y_m", "yaw_deg", "speed_m_per_s"):
            assert shown[name] == approx(trace[name], abs=5.1e-4)

    untuned = mock.patch.object(racing_ghost, "tune_driver", side_effect=InputError())
    with untuned, unlit(browser, "hatch-tuned", track="tight", script="s.csv") as tab:
        page = tab.page
        # It begins by itself, and repeats.
        page.wait_for_function("() => document.getElementById('moment').valueAsNumber > 2")
        page.wait_for_function("() => document.getElementById('moment').valueAsNumber < 1")
        with page.expect_response("**/run?*") as answer:
            tab.set_dial("chassis.mass_kg", 1500)
        check(answer, **{"chassis.mass_kg": 1500})
        page.keyboard.press("Escape")
        page.keyboard.down("w")
        tab.until(lambda frame: frame["throttle"])
        page.click("#undo")
        tab.settled(lambda state: state["redo"])
        with page.expect_response("**/run?*") as answer:
            page.select_option("#maneuver", label="s.csv")
        check(answer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"script": "gone.csv"}, "gone.csv: cannot be read"),
        ({"speed_kmh": 50}, "Add --script"),
        ({"script": "s.csv", "out": "s.csv", "replace": True}, "is the script file"),
    ],
)
def test_a_bad_script_is_refused_before_the_page_opens(options, message):
    with pytest.raises(InputError, match=message):
        diffcar.drive("hatch", port=0, browser=False, **options)
