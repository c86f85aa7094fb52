"""The map of a lap."""

import re
from xml.etree import ElementTree

import numpy as np
from pytest import approx

from diffcar.io.html.document import is_document
from diffcar.laps.map_page import map_page

RING = np.exp(2j * np.pi * np.arange(360) / 360)


def page(kmh, title="ring"):
    """Counterclockwise from the east, 2 m inside the center line of a ring of 50 m."""
    outline = np.c_[50 * RING.real + 9000, 50 * RING.imag, np.full((360, 2), [6, 4])]
    lap = dict.fromkeys(("throttle", "brake", "steer", "gear", "time_s"), np.linspace(0, 1, 360))
    lap |= {"x_m": 48 * RING.real + 9000, "y_m": 48 * RING.imag, "speed_m_per_s": kmh / 3.6}
    return map_page(title, {"Car": title}, outline, lap)


def parts(text, style):
    picture = ElementTree.fromstring(re.search(r"<svg.*?</svg>", text)[0])
    return [part for part in picture.iter() if part.get("class") == style]


def points(line):
    return np.array([complex(*map(float, x.split(","))) for x in line.get("points").split()])


def test_the_map_is_to_scale_with_north_up_and_the_color_of_each_speed():
    text = page(70 + 30 * RING.imag)
    right, left = map(points, parts(text, "edge"))
    middle = right[:-1].mean()
    meter = np.abs(right - middle).mean() / 56
    assert np.abs(left - middle) / meter == approx(46, abs=0.02)
    shades = {}
    for line in parts(text, "driven"):
        assert np.abs(points(line) - middle) / meter == approx(48, abs=0.02)
        shades[points(line).imag.mean()] = re.search("#[0-9a-f]{6}", line.get("style"))[0]
    key = re.findall(r'<rect [^>]*fill="(.*?)"', text)
    assert (shades[max(shades)], shades[min(shades)]) == (key[0], key[-1])
    assert [label.text for label in parts(text, "speed")] == ["100", "40"]


def test_a_lap_at_one_speed_has_one_color_and_a_name_stays_text():
    text = page(np.full(360, 70.0), "<script>")
    assert len(parts(text, "driven")) == 1
    assert is_document(text)
    assert "<script>" not in text and "nan" not in text.partition("<body>")[2]
