"""The package for the web: an ES module with its WebAssembly, a Rapier adapter and a demo."""

import html
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from diffcar.export import battery, driver_file, toolchain, web_structs
from diffcar.export.package import Package, Request, tree

_CAR = "car.json"
_PILOTS = "selftest/pilots.c"
_STARTERS = ("demo/", "index.html", "package.json", "README.md", "serve.mjs")
# Nothing is imported, so no WASI is needed. The target only supplies the C library's math.
_FLAGS = ("-target", "wasm32-wasi", "-mexec-model=reactor", "-Wl,-z,stack-size=1048576")


def package(request: Request) -> Package:
    toolchain.check_installed()
    files, sources = tree("web"), battery.sources(request.world, request.wheels)
    starters = {name: files.pop(name) for name in list(files) if name.startswith(_STARTERS)}
    driver = driver_file.beside(Path(_CAR), request.track).name if request.track else ""
    starters["index.html"] = starters["index.html"].replace("$driver_file", html.escape(driver))
    vehicle = {name: sources[name] for name in ("diffcar.h", "diffcar.c")}
    checked = "\n".join(['#include "diffcar.c"', *web_structs.checks(request.wheels), ""])
    pilots = files.pop(_PILOTS)
    built = {
        "diffcar/diffcar.wasm": _wasm(vehicle, checked, _names("diffcar", vehicle["diffcar.h"])),
        "diffcar/structs.js": web_structs.script(request.world, request.wheels),
        "diffcar/structs.d.ts": web_structs.types(request.wheels),
        # Apart, so that a game does not ship the pilots, and the selftest tests what it does ship.
        "selftest/pilots.wasm": _wasm(sources, pilots, _names("pilots", pilots)),
        "selftest/selftest.json": battery.plan(request),
    }
    next_step = "In {folder}, run `npm install`, and then `node serve.mjs` to drive the demo."
    links = {"index.html": ('<meta name="driver">', driver)}
    return Package(files | built, starters, _CAR, next_step, links)


def _names(prefix: str, code: str) -> list[str]:
    return sorted(set(re.findall(rf"\b({prefix}_\w+)\(", code)))


def _wasm(sources: Mapping[str, str], main: str, functions: Iterable[str]) -> bytes:
    exports = (f"-Wl,--export={name}" for name in functions)
    return toolchain.build({**sources, "main.c": main}, "main.c", "main.wasm", *_FLAGS, *exports)
