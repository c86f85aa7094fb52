"""The exported C gives the same bits on every platform, and builds as a DLL and as C++."""

import dataclasses
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from benchmarks.export import called_by
from diffcar import load_car, set_dials
from diffcar.base.vectors import Vec3
from diffcar.car.build import plain_dials
from diffcar.car.car_json import json_text
from diffcar.car.paths import DIALS
from diffcar.export import interface
from tests.export.test_export import needs_dotnet, part
from validation.exported import CARS
from validation.exported_program import Harness, export_hatch

pytestmark = pytest.mark.slow

FLEET = 64
CURVES = list(DIALS["tire.curve"].choices)
DRIVER = Path(__file__).with_name("lockstep.c")
WARNINGS = "-Wall", "-Wextra", "-pedantic", "-Werror"
ZIG = sys.executable, "-m", "ziglang"
ARM = (*ZIG, "cc", "-target", "aarch64-linux-musl", "-s")
WASM = (*ZIG, "cc", "-target", "wasm32-wasi", "-s")
WINDOWS = (*ZIG, "cc", "-target", "x86_64-windows-gnu", "-s")
WASI = """
const wasi = new (require("node:wasi").WASI)({version: "preview1"});
const code = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));
"""


def needs(*tools):
    if os.environ.get("CI"):
        return
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("these builds start from Linux on x86-64")
    for tool in tools:
        if not (importlib.util.find_spec(tool) if tool == "ziglang" else shutil.which(tool)):
            pytest.skip(f"{tool} is not installed")


def run(folder, *command, given=""):
    wine = {"WINEPREFIX": f"{folder}/wine", "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=d"}
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, text=True, env=os.environ | wine
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def fleet():
    """As the driver's lines. The curves take turns, so that the first few cars have them all."""
    random, bundled, lines = np.random.default_rng(0), [load_car(name) for name in CARS], []
    for number in range(FLEET):
        drawn = ("assists.level", "arcade.blend", "gearbox.layout", "differential.lock_share")
        dials = {path: random.random() for path in drawn} | {
            "damage.strength": random.uniform(0, 0.3),
            "pedals.mapping": "two_key" if number % 5 == 0 else "separate",
            "tire.pacejka_curvature": random.uniform(-1, 0.9),
        }
        car = bundled[number % len(bundled)]
        for curve in CURVES:
            text = json_text(plain_dials(set_dials(car, dials | {"tire.curve": curve})), "")
            lines.append(f"{len(lines)} {' '.join(text.split())}\n")
    return lines


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    export_hatch("c", folder := tmp_path_factory.mktemp("source"))
    return folder


@pytest.fixture
def folder(source, tmp_path):
    return shutil.copytree(source, tmp_path / "build")


@dataclasses.dataclass
class Drive:
    fault: str  # from diffcar_check_lockstep
    cars: dict[str, np.ndarray]


def driven(folder, cars, cc, *library, runner=(), processes=2):
    """Only the driver is told not to fuse. The library is built as a user would."""
    run(folder, *cc, *WARNINGS, "-O1", "-ffp-contract=off", "-I.", "-c", DRIVER, "-odriver.o")
    run(folder, *cc, "-O2", "driver.o", *library, "-lm", "-odriver.exe")
    with ThreadPoolExecutor() as pool:
        parts = map("".join, np.array_split(cars, processes))
        found = list(pool.map(lambda x: run(folder, *runner, "./driver.exe", given=x), parts))
    fault, names = found[0].splitlines()[:2]
    rows = [row for part in found for row in part.splitlines()[2:]]
    table = np.array([list(map(int, row.split())) for row in rows], np.uint64)
    assert len(table) == len(cars)
    return Drive(fault, dict(zip(names.split(), table.T, strict=True)))


def compiled(folder, *cc):
    run(folder, *cc, *WARNINGS, "-c", "diffcar.c", "-odiffcar.o")
    return "diffcar.o"


@pytest.fixture(scope="module")
def native(source, fleet, tmp_path_factory):
    needs("gcc")
    folder = shutil.copytree(source, tmp_path_factory.mktemp("native") / "build")
    return driven(folder, fleet, ["gcc"], compiled(folder, "gcc", "-O2"))


def assert_same(found, native):
    assert found.fault == ""
    for name, column in found.cars.items():
        np.testing.assert_array_equal(column, native.cars[name][: len(column)], name)


def public_functions(folder):
    return set(re.findall(r"(diffcar_\w+)\(", (folder / "diffcar.h").read_text()))


def test_the_cars_of_each_curve_drive_jump_reverse_and_glance(native):
    cars = native.cars
    print(
        {
            k: (np.quantile(v, [0, 0.1, 0.5, 0.9, 1]), [int((v[n::3] > 0).sum()) for n in range(3)])
            for k, v in cars.items()
        }
    )
    assert native.fault == ""
    assert len(set(cars["hash"])) == FLEET * len(CURVES)
    assert not cars["nan"].any()
    assert cars["went_m"].min() > 60
    for first in range(len(CURVES)):
        for name in "air", "reverse", "handbrake", "further", "glance":
            assert np.count_nonzero(cars[name][first :: len(CURVES)]) > FLEET / 2, name
        assert cars["unflip"][first :: len(CURVES)].any()


def test_a_copy_of_the_state_and_the_body_rewinds_a_car(native):
    assert native.cars["rewinds"].all() and native.cars["needs_state"].all()


def test_a_state_has_no_byte_that_spawn_leaves_as_it_was(native):
    """So it has no padding, and a game can hash its bytes."""
    assert native.cars["clean"].all()


@pytest.mark.exhaustive
def test_arm64_gives_the_same_bits(folder, fleet, native):
    needs("ziglang", "qemu-aarch64")
    library = compiled(folder, *ARM, "-O2")
    assert_same(driven(folder, fleet, ARM, library, runner=["qemu-aarch64"]), native)


def test_webassembly_gives_the_same_bits(folder, fleet, native):
    needs("ziglang", "node")
    library = compiled(folder, *WASM, "-O2")
    assert_same(driven(folder, fleet, WASM, library, runner=["node", "-e", WASI]), native)


@pytest.mark.exhaustive
def test_a_windows_dll_gives_the_same_bits(folder, fleet, native):
    needs("ziglang", "wine", "objdump")
    library = compiled(folder, *WINDOWS, "-O2", "-DDIFFCAR_SHARED")
    # A game's own functions stay out of its table of exports.
    (folder / "game.c").write_text("int game(void) { return 1; }")
    run(
        folder,
        *WINDOWS,
        "-O2",
        "-shared",
        library,
        "game.c",
        "-odiffcar.dll",
        "-Wl,--out-implib,diffcar.lib",
    )
    found = driven(folder, fleet, WINDOWS, "diffcar.lib", runner=["wine"], processes=1)
    assert_same(found, native)
    assert "DLL Name: diffcar.dll" in run(folder, "objdump", "-p", "driver.exe")
    names = run(folder, "objdump", "-p", "diffcar.dll").partition("[Ordinal/Name Pointer]")[2]
    exported = re.findall(r"^\t\[.* (\w+)$", names.partition("\n\n")[0], re.M)
    assert set(exported) == public_functions(folder)


def test_csharp_on_dotnet_gives_the_bits_of_the_c(tmp_path_factory):
    needs_dotnet()
    harnesses = [Harness.build(x, tmp_path_factory.mktemp(x)) for x in ("c", "csharp")]
    random, rows = np.random.default_rng(0), 500

    def drawn(low, high, *shape):
        return random.uniform(low, high, (rows, *shape))

    def both(name, car, **given):
        ours, theirs = (harness.call(name, car, rows, **given) for harness in harnesses)
        assert [path for path in ours if ours[path].tobytes() != theirs[path].tobytes()] == []
        return ours

    for curve in CURVES:
        car = set_dials(load_car("coupe-tuned"), {"tire.curve": curve})
        slope, heading = ([drawn(-0.3, 0.3), drawn(-0.3, 0.3), z] for z in (1, 0))
        found = both("spawn", car, normal=slope, heading=heading, speed_m_per_s=drawn(0, 40))
        body = [*part(found, "body")[:7], *(drawn(-most, most) for most in (30, 30, 1, 1, 1, 2))]
        for _ in range(2):
            hit = interface.Hit(True, drawn(0, 0.3, 4), Vec3(0, 0, 1), Vec3(0, 0, 0), 1, 0, 0, 0)
            pedals = drawn(0, 1), drawn(-1, 1), drawn(-1, 1), drawn(-3, 1)
            inputs = interface.Inputs(*pedals, 1, False, False, False, False, 1, 1, 0, False)
            given = {"inputs": inputs, "body": body, "hits": interface.Hits(hit, 0)}
            found = both("step", car, state=part(found, "state"), **given)
        assert np.mean(found["forces.wheel.load_n"] > 0) > 0.2
        both("get_poses", car, state=part(found, "state"))


def needs_fma():
    needs()
    if "fma" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor cannot fuse")


FUSING = {
    "gcc": ("gcc", "-O2", "-mfma"),
    "g++ with fast math": ("g++", "-xc++", "-Ofast", "-march=native"),
    "clang++": (*ZIG, "c++", "-xc++", "-O2", "-s", "-march=native"),
}
FEW = len(CARS) * len(CURVES)


@pytest.mark.parametrize("compiler", FUSING)
def test_a_compiler_that_would_fuse_gives_the_same_bits(folder, fleet, native, compiler):
    """The driver is C, so this also shows that a build as C++ keeps the names."""
    needs("ziglang", "g++", "objdump")
    needs_fma()
    assert_same(driven(folder, fleet[:FEW], ["gcc"], compiled(folder, *FUSING[compiler])), native)
    # A few cars would miss one fused sum in a rare branch.
    assert not re.search(r"\tvfn?m", run(folder, "objdump", "-d", "diffcar.o"))


@pytest.mark.parametrize(
    ("cc", "guarded"),
    [
        (("gcc", "-O2", "-mfma"), False),
        ((*ZIG, "cc", "-O2", "-s", "-march=native"), False),
        ((*ZIG, "cc", "-O2", "-s", "-march=native", "-ffp-contract=fast"), True),
        (("gcc", "-mfpmath=387"), True),
    ],
    ids=["gcc with no guard", "clang with no guard", "clang told to fuse", "x87"],
)
def test_other_rounding_changes_each_hash_and_the_check_says_so(folder, fleet, native, cc, guarded):
    needs("ziglang")
    needs_fma()
    if not guarded:
        path = folder / "diffcar.c"
        path.write_text(re.sub("#pragma.*", "", path.read_text()))
    found = driven(folder, fleet[:6], ["gcc"], compiled(folder, *cc))
    assert (found.cars["hash"] != native.cars["hash"][:6]).all()
    assert not found.cars["nan"].any()
    assert "-ffp-contract=off" in found.fault


def test_the_check_sees_a_program_that_flushes_to_zero(folder, fleet):
    needs("gcc")
    found = driven(folder, fleet[:1], ["gcc"], compiled(folder, "gcc"), "-ffast-math")
    assert "flushes" in found.fault


@pytest.mark.parametrize("cc", [("g++",), (*ZIG, "c++")], ids=["g++", "clang++"])
@pytest.mark.parametrize("included", ["diffcar.h", "diffcar.c"])
def test_the_games_own_code_may_still_fuse(folder, cc, included):
    needs("ziglang", "g++", "objdump")
    game = 'extern "C" double game(double a, double b, double c) { return a * b + c; }'
    (folder / "game.cpp").write_text(f'#include "{included}"\n{game}\n')
    run(folder, *cc, *WARNINGS, "-O2", "-mfma", "-g0", "-c", "game.cpp", "-ogame.o")
    assert "vfmadd" in run(folder, "objdump", "--disassemble=game", "game.o")


def test_a_shared_library_shows_the_public_functions_and_calls_only_exact_ones(folder):
    needs("gcc", "nm")
    flags = "-DDIFFCAR_SHARED", "-fvisibility=hidden", "-fPIC", "-fno-builtin"
    run(folder, "gcc", "-shared", compiled(folder, "gcc", *flags), "-olib.so")
    shown = run(folder, "nm", "-Dj", "--defined-only", "lib.so").split()
    assert set(shown) == public_functions(folder)
    exact = {"sqrt", "fabs", "fabsf", "floor", "ceil", "rint", "fmod", "copysign"}
    others = {x for x in called_by(folder / "diffcar.o") if not re.match("str|mem|stack|GLOBAL", x)}
    assert "sqrt" in others and others <= exact
