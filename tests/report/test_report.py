"""The report, in a real browser that has no network."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar.io.html.chart import Line, chart
from diffcar.report.measurements import Measurements

NAME = "<script>document.title = 'run'</script><img src=x> & \"co\""
BANDS = """
[launch.time_s]
min = 8
max = 10

[brake.distance_m]
max = 42
"""
EVERYWHERE = ["Bands", "Sensitivity", "Tires and engine", "Maneuvers"]
ONLY = ["--only", "launch", "--only", "brake"]


@pytest.fixture
def opened(browser):
    """Opens a file. Any request for another, and any console message, fails the test."""
    context, trouble = browser.new_context(offline=True), []

    def open_(name):
        page, address = context.new_page(), Path(name).resolve().as_uri()
        page.on("request", lambda asked: asked.url == address or trouble.append(asked.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.goto(address)
        return page

    yield open_
    context.close()
    assert not trouble


@pytest.fixture
def files(cli):
    text = (Path(__file__).parents[2] / "cars" / "hatch.toml").read_text(encoding="utf-8")
    Path("<b>.toml").write_text(text.replace('"hatch"', json.dumps(NAME)), encoding="utf-8")
    Path("bands.toml").write_text(BANDS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "more"),
    [
        (["battery", *ONLY], []),
        (["sensitivity", *ONLY, "--free=brakes", "--samples=16"], ["Across the fit ranges"]),
        (["diff", "hatch-tuned", *ONLY], ["Dial changes"]),
        (["fit", "--free=brakes", "--free=engine.peak_torque_nm"], ["Course of the fit"]),
    ],
    ids=lambda value: "".join(value[:1]),
)
def test_it_opens_offline_and_a_name_stays_text(cli, files, opened, command, more):
    out = cli(*command, "<b>.toml", "--bands=bands.toml", "--report=r.html", "--json")[1]
    assert json.loads(out)["report"] == "r.html"
    page = opened("r.html")
    assert NAME in page.title()
    assert NAME in page.inner_text("h1")
    assert "<b>.toml" in page.inner_text("body")
    assert page.locator("script, img, link, iframe").count() == 0
    assert {*EVERYWHERE, *more} <= set(page.locator("h2").all_inner_texts())
    assert not re.search(r"\b(nan|inf|None)\b", page.content())
    assert page.evaluate("document.body.scrollWidth <= innerWidth")

    # A maneuver opens on a click, and its lines have a size.
    brake = page.locator("#maneuvers details", has_text="distance_m")
    if brake.get_attribute("open") is None:
        brake.locator("summary").click()
    speed = brake.locator("figure", has_text="Speed").locator("polyline").first.bounding_box()
    assert min(speed["width"], speed["height"]) > 80
    launch = page.locator(".heat tr", has_text="launch.time_s")
    # Time goes about as one over torque.
    assert -1.2 < float(launch.locator("td[title^='engine.peak_torque_nm']").inner_text()) < -0.7


def test_a_dot_lies_on_its_band_only_if_it_is_green(cli, files, opened):
    cli("diff", "hatch", "hatch-tuned", *ONLY, "--bands=bands.toml", "--report=r.html")
    rows = opened("r.html").locator("#bands > table tbody tr").all()
    assert len(rows) == 2
    for row in rows:
        band, was, now = (row.locator(x).bounding_box() for x in (".band", ".was", "circle.green"))
        before, after = (dot["x"] + dot["width"] / 2 - band["x"] for dot in (was, now))
        assert 0 < after < band["width"] < before


@pytest.mark.parametrize(
    ("command", "report", "said"),
    [
        (["battery", "<b>.toml"], "<b>.toml", "is the car file"),
        (["diff", "<b>.toml", "hatch"], "<b>.toml", "is the car file"),
        (["sensitivity", "hatch"], "bands.toml", "is the bands file"),
        (["fit", "hatch"], "hatch-tuned.toml", "is the tuned car's file"),
        (["battery", "hatch"], "<b>.toml", "holds something else"),
        (["fit", "hatch"], "nowhere/r.html", "does not exist"),
        (["battery", "hatch"], ".", "is a folder"),
    ],
)
def test_a_report_takes_the_place_of_no_input(cli, files, command, report, said):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, error = cli(*command, "--bands=bands.toml", "--report", report)
    assert status == 2
    assert said in error
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_write_report_gives_the_commands_page_and_replaces_nothing_else(cli, files):
    cli("diff", "hatch", "<b>.toml", *ONLY, "--bands=bands.toml", "--report=command.html")
    result = diffcar.compare("hatch", "<b>.toml", "bands.toml", only=["launch", "brake"])
    assert "&lt;b&gt;.toml" in result._repr_html_()
    Path("r.html").write_text("Notes")
    with pytest.raises(diffcar.InputError, match="holds something else"):
        diffcar.write_report(result, "r.html")
    with pytest.raises(diffcar.InputError, match="is the bands file"):
        diffcar.write_report(result, "bands.toml", replace=True)
    with pytest.raises(diffcar.InputError, match="has no report"):
        diffcar.write_report(diffcar.load_car("hatch"), "car.html")
    written = diffcar.write_report(result, "r.html", replace=True)
    assert written.read_bytes() == Path("command.html").read_bytes()


def test_the_traces_are_the_runs_that_were_measured():
    names = ["launch", "brake", "skidpad", "step_steer", "hill"]
    found = Measurements([(diffcar.load_car("hatch"), diffcar.load_bands("hatch"))], names)
    metrics, traces = found.verdicts[0].metrics, found.traces[0]
    assert set(traces) == set(names)
    assert traces["launch"]["time_s"][-1] == approx(metrics["launch.time_s"], abs=0.03)
    assert traces["launch"]["speed_m_per_s"][-1] == approx(100 / 3.6, abs=0.1)
    stop_m = np.trapezoid(traces["brake"]["speed_m_per_s"], traces["brake"]["time_s"])
    assert stop_m == approx(metrics["brake.distance_m"], abs=0.05)
    assert traces["skidpad"]["lateral_g"].max() == approx(metrics["skidpad.lateral_g"], abs=0.02)

    # The curves pass through the dials of cars/hatch.toml.
    curves = found.curves[0]
    scales = diffcar.get_dial(diffcar.load_car("hatch"), "tire.cornering_stiffness_scale")
    # The wheels carry 1.2 and 0.8 quarters of the weight.
    for axle, scale, load in zip(("front", "rear"), scales, (1.2, 0.8), strict=True):
        peak_deg = np.degrees(np.arctan(np.tan(np.radians(8)) * (0.7 + 0.3 * load) / scale))
        at = curves[f"{axle}_side_grip"].argmax()
        assert curves["slip_angle_deg"][at] == approx(peak_deg, abs=0.25)
    assert curves["forward_grip"][[0, 20, -1]] == approx([0, 1, 0.8], abs=0.001)
    assert curves["torque_nm"].max() == approx(150 * 0.88, rel=0.002)
    assert curves["power_kw"][-1] == approx(150 * 0.88 * 0.94 * 6300 * np.pi / 30_000, rel=0.002)


def test_a_chart_keeps_a_spike_and_drops_what_is_no_number():
    x, y = np.arange(5000.0), np.zeros(5000)
    y[[1234, 4000]] = 7, np.nan
    points = re.search(r'points="(.*?)"', chart("", "", [Line(x, y, "after")]))[1].split()
    assert len(points) < 700
    assert len({point.split(",")[1] for point in points}) == 2
    assert chart("", "", [Line(x, x * np.nan, "after")]) == ""
