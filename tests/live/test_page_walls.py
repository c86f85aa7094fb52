"""A wall's top follows the ground on the tuning page, as it does in the model."""

from pathlib import Path

import numpy as np
import pytest

from tests.live.pages import tabs

pytestmark = pytest.mark.slow

HILL = "[[wall]]\ny_m = 4\nyaw_deg = 90\nspan_m = 10000\nx_m = -3000\nrise_m = 2\n"
GROUNDS = {
    "plane": "[[slope]]\ngrade_pct = 10\n",
    "heightfield": '[[heightfield]]\nfile = "hill.npy"\nx_m = -400\ny_m = -400\ncell_m = 2\n',
}
# With the page's own modules and the server's own tiles, for a car at x = 30.
LOOK = """async ([scene, heights]) => {
    const [{ Ground }, { Walls }, { seeing }, { Vector3 }] = await Promise.all(
        ["ground", "walls", "sightline", "vendor/three.min"].map((name) => import(`./${name}.js`)));
    const ground = new Ground(113, () => {}), walls = new Walls();
    ground.use(scene);
    do {
        ground.follow({ x: 30, y: 0 });
        await new Promise((done) => setTimeout(done, 20));
    } while (!scene.plain && !ground.tiles.every((tile) => tile.visible));
    while (walls.follow(ground));
    const z = ground.heightAt(30, 0), corners = Array(8).fill(new Vector3(30, 0, z + 1));
    const sees = seeing(corners, ground, 10);
    return {
        corners: [...walls.children[0].geometry.attributes.position.array],
        seen: heights.map((height) => sees(new Vector3(30, 8, z + height))),
    };
}"""


@pytest.mark.parametrize("kind", GROUNDS)
def test_a_wall_on_a_hill_has_its_rise_all_along_and_hides_what_is_behind_it(browser, cli, kind):
    def height(x):
        return x / 10 + (kind == "heightfield") * 2 * np.sin(x / 20)

    np.save("hill.npy", np.tile(height(np.arange(-400, 401, 2.0)), (401, 1)))
    Path("hill.toml").write_text(GROUNDS[kind] + HILL)
    with tabs(browser, "hatch", "--track=hill.toml", drawn=False) as opened:
        tab = opened()
        tab.settled(lambda _: tab.scene)
        found = tab.page.evaluate(LOOK, [tab.scene, [2.8, 3.2]])
    x, y, z = np.reshape(found["corners"], (-1, 4, 3))[:, 1:3].reshape(-1, 3).T
    inside = np.abs(x - 30) < (300 if kind == "heightfield" else np.inf)
    assert x.min() < -270 and x.max() > 330 and len(x) < 500
    np.testing.assert_allclose(np.abs(y - 4), 0.15, atol=1e-3)
    # A chord of the coarsest tile, 6 m long, lies up to 23 mm off this curve.
    np.testing.assert_allclose(z[inside], height(x[inside]) + 2, atol=0.03)
    # From 1 m up, the line over a top of 2 m at 3.85 m reaches 3.08 m at 8 m.
    assert found["seen"] == [False, True]
