"""The battery inside Rapier, through the web package's own selftest. It needs Node and npm.

python -m validation.rapier
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from diffcar import export_car, use_cache
from validation.engines import (
    CLASSES,
    HEAVY,
    MANEUVERS,
    Pairs,
    heavy_tolerance,
    paired,
    print_table,
    tolerance,
)


def exported(name: str, folder: Path) -> Path:
    export_car(f"{name}-tuned", to="web", out=folder, bands=name, driver=False)
    return folder


def install(folder: Path, *more: str) -> None:
    """Node also finds the packages from any folder inside this one."""
    command = ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", *more]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def selftest(folder: Path, *maneuvers: str) -> dict[str, float | None]:
    output = subprocess.check_output(["node", "selftest.mjs", *maneuvers], cwd=folder, text=True)
    return json.loads(output.splitlines()[-1])


def compared(name: str, folder: Path) -> Pairs:
    return paired(name, selftest(exported(name, folder / name), *MANEUVERS))


def main() -> int:
    use_cache()
    with tempfile.TemporaryDirectory() as folder:
        install(exported(CLASSES[0], Path(folder)))
        missed = [
            print_table("Rapier", [compared(name, Path(folder)) for name in names], most, names)
            for names, most in ((CLASSES, tolerance), (HEAVY, heavy_tolerance))
        ]
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
