"""The tuning page in a stock Firefox, which Playwright cannot drive, through WebDriver BiDi."""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from aiohttp import ClientSession

from diffcar import get_dial, load_car
from harness.browser import PATIENCE_MS, served

pytestmark = pytest.mark.slow

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER, CONTROL = "\ue006", "\ue009"
ROW = '[data-metric="launch.time_s"]'


class Firefox:
    def __init__(self, line):
        self.line, self.numbers, self.errors = line, itertools.count(), []

    async def ask(self, method, **params):
        await self.line.send_json({"id": next(self.numbers), "method": method, "params": params})
        while (message := await self.line.receive_json())["type"] == "event":
            self.errors += [message["params"]["text"]] * (message["params"]["type"] == "javascript")
        assert message["type"] == "success", message
        return message["result"]

    async def open(self, address):
        await self.ask("session.new", capabilities={})
        await self.ask("session.subscribe", events=["log.entryAdded"])
        self.tab = {"context": (await self.ask("browsingContext.create", type="tab"))["context"]}
        size = {"width": 1280, "height": 720}
        await self.ask("browsingContext.setViewport", **self.tab, viewport=size)
        await self.ask("browsingContext.navigate", **self.tab, url=address, wait="complete")

    async def until(self, selector, read="true"):
        """What is read of that element, `x`, once there is one and that is not false."""
        found = f"document.querySelector({json.dumps(selector)})"
        script = {
            "expression": f"JSON.stringify((x => x && ({read}))({found}))",
            "target": self.tab,
        }
        async with asyncio.timeout(PATIENCE_MS / 1000):
            while True:
                answer = await self.ask("script.evaluate", **script, awaitPromise=False)
                if value := json.loads(answer["result"]["value"]):
                    return value
                await asyncio.sleep(0.05)

    async def act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        await self.ask("input.performActions", **self.tab, actions=[source])

    async def key(self, way, key):
        await self.act("key", {"type": f"key{way}", "value": key})

    async def type(self, keys):
        for key, way in itertools.product(keys, ("Down", "Up")):
            await self.key(way, key)

    async def drag(self, selector, widths=0.0):
        box = await self.until(selector, "x.getBoundingClientRect()")
        x, y = box["x"] + box["width"] / 2, round(box["y"] + box["height"] / 2)
        first, *rest = (
            {"type": "pointerMove", "x": round(x + share * widths * box["width"]), "y": y}
            for share in (0, 0.5, 1)
        )
        down, up = ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        await self.act("pointer", first, down, *rest, up)

    click = drag


@contextlib.contextmanager
def launched(profile):
    """The address of its remote control."""
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    # This lets the remote control turn off Firefox's own downloads of settings.
    env = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stderr if "ws://" in line).split()[-1]
        finally:
            process.terminate()


async def use(page):
    await page.until(".metric.green")
    await page.until("#hint", "x.textContent")
    await page.key("Down", "w")
    await page.until("#speed", "x.textContent > 25")
    await page.key("Down", "a")
    await page.until('[data-wheel="fr"] text', "parseInt(x.textContent) > 50")
    for key in "aw":
        await page.key("Up", key)

    await page.click("#search")
    await page.type("weight")
    await page.until(".dial:not([hidden]) [data-path='chassis.mass_kg']")
    await page.click('[data-path="chassis.mass_kg"] .number')
    await page.type(f"1100{ENTER}")
    await page.until('[data-path="chassis.mass_kg"] .changed')
    await page.click(f"{ROW} .number.max")
    await page.type(f"9.5{ENTER}")
    await page.click('#report.done [aria-label="Close"]')
    await page.until("#report:not(.done)")

    await page.drag(f"{ROW} .band", -1)
    await page.until(f"#band-panel:has(#report.done) {ROW}.green")
    limits = [float(await page.until(f"{ROW} .number.{end}", "x.value")) for end in ("min", "max")]
    await page.key("Down", CONTROL)
    await page.type("s")
    await page.key("Up", CONTROL)
    await page.until("footer:has(#car-file .saved) #bands-file .saved")
    return limits


def test_it_drives_types_drags_and_saves(cli, tmp_path_factory):
    if not FIREFOX and not os.environ.get("CI"):
        pytest.skip("Firefox is not on the PATH")

    async def visit():
        async with ClientSession() as client, client.ws_connect(f"{control}/session") as line:
            await (page := Firefox(line)).open(address)
            return await use(page), page.errors

    flags = "--out=car.toml", "--bands-out=bands.toml"
    with (
        served("hatch", *flags, folder=Path.cwd()) as (address, _),
        launched(tmp_path_factory.mktemp("profile")) as control,
    ):
        limits, errors = asyncio.run(visit())
    assert not errors
    # It was 8 to 9.5, and moved down by its own width.
    assert limits == pytest.approx([6.5, 8], abs=0.15)
    band, car = (
        tomllib.loads(Path("bands.toml").read_text())["launch"]["time_s"],
        load_car("car.toml"),
    )
    assert [band["min"], band["max"]] == limits
    assert get_dial(car, "chassis.mass_kg") == 1100
    assert cli("battery", "car.toml", "--bands=bands.toml", "--only=launch")[0] == 0
