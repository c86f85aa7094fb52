"""Which maneuvers a car runs. Nothing here drives one."""

import jax
import pytest

from diffcar import Band, Bands, InputError, get_dial, measure, save_car, set_dials
from diffcar.battery.maneuvers import KINDS
from diffcar.battery.measure import battery_for, select
from diffcar.battery.programs import _program_group
from diffcar.car.paths import leaves
from diffcar.io.toml import is_of_kind
from diffcar.tuning import judge, load_setup
from diffcar.tuning.fit_job import Fit
from diffcar.tuning.fit_options import Options

PARTS = {
    "trailer.mass_kg": ["sway", "off_tracking", "jackknife"],
    "turbo.torque_share": ["tip_in"],
    "regen.torque_nm": ["coast"],
    "boost.thrust_m_per_s2": ["boost"],
    "hop.drift_deg": ["hop_drift"],
}
NAMES = [name for names in PARTS.values() for name in names]
PLAIN = [name for name in KINDS if name not in (*NAMES, "pit", "lap")]


@pytest.mark.parametrize("dial", PARTS)
def test_a_part_brings_its_maneuvers_and_no_others(dial):
    value = 500 if dial.endswith("kg") else 0.5
    assert list(load_setup("pickup").bands.maneuvers) == PLAIN
    assert list(load_setup("pickup", changes={dial: value}).bands.maneuvers) == PLAIN + PARTS[dial]


@pytest.mark.parametrize("name", NAMES)
def test_asking_for_one_that_the_car_cannot_run_is_refused(reference, name):
    band = Band(metric=f"{name}.{next(iter(KINDS[name].metrics))}", min=0)
    for ask in (
        lambda: measure(reference, name),
        lambda: load_setup(reference, only=name),
        lambda: load_setup(reference, Bands(bands=[band])),
        lambda: load_setup(reference, changes={f"{name}.speed_kmh": 50}),
    ):
        with pytest.raises(InputError, match=f"{name} needs a car with .* Set .* above 0"):
            ask()


def test_settings_alone_do_not_ask_for_it(tmp_path):
    (path := tmp_path / "bands.toml").write_text("[sway]\nspeed_kmh = 70\n")
    assert "sway" not in load_setup("pickup", path).bands.maneuvers
    towing = load_setup("pickup", path, {"trailer.mass_kg": 500})
    assert towing.bands.maneuvers["sway"].speed_kmh == 70


def test_the_other_car_of_a_comparison_says_what_it_lacks(reference):
    bands = Bands(bands=[Band(metric="sway.damping_ratio", min=0.1)])
    found = judge(reference, bands, ["sway"])
    assert (found.red, found.unfinished) == (["sway.damping_ratio"], {"sway": "needs a trailer"})


def test_a_traced_part_is_not_taken_for_granted(reference):
    def names(share):
        found.extend(battery_for(leaves(set_dials(reference, {"turbo.torque_share": share}))))

    found = []
    jax.eval_shape(names, 0.5)
    assert found == PLAIN


def test_the_new_ones_keep_out_of_the_plain_cars_programs():
    def group(name):
        return [each.kind for each in _program_group(select(name)[name])]

    assert not {kind for name in PLAIN for kind in group(name)} - {*PLAIN}
    assert (group("sway"), group("boost"), group("pit")) == (NAMES[:3], NAMES[3:], ["pit"])


def test_boost_is_both_a_table_of_the_car_and_a_maneuver(tmp_path):
    setup = load_setup("kart", changes=["boost.thrust_m_per_s2=4", "boost.speed_kmh=30"])
    assert get_dial(setup.car, "boost.thrust_m_per_s2") == 4
    assert setup.bands.maneuvers["boost"].speed_kmh == 30
    save_car(setup.car, path := tmp_path / "kart.toml")
    assert not is_of_kind(path.read_text("utf-8"), "bands")
    assert is_of_kind("[boost.gain_kmh]\nmin = 1\n", "bands")
    bands = Bands(bands=[Band(metric="launch.time_s", max=9)], maneuvers=setup.bands.maneuvers)
    assert [*Fit(setup.car, bands, Options(free=["boost.tank_s"])).space.bounds] == ["boost.tank_s"]
