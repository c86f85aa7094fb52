"""`diffcar drive` as a process of its own, and Chromium to look at it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser

# The first run compiles.
PATIENCE_MS = 240_000


def chromium_path() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextlib.contextmanager
def chromium(*flags: str) -> Iterator["Browser"]:
    # Late, so that the tests without a browser need no Playwright.
    from playwright.sync_api import sync_playwright

    path = chromium_path() or sys.exit("Install Chromium, and put it on the PATH.")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=flags)


@contextlib.contextmanager
def served(*arguments: str, folder: Path | None = None) -> Iterator[tuple[str, subprocess.Popen]]:
    """The page's address, and the process. Its standard error is in `errors.txt` in the folder.

    Its work is not kept among the user's own.
    """
    command = [sys.executable, "-m", "diffcar", "drive", *arguments]
    command += ["--port=0"] * (not any(word.startswith("--port") for word in arguments))
    with (
        tempfile.TemporaryDirectory() as drafts,
        open(folder / "errors.txt", "w") if folder else contextlib.nullcontext() as errors,
        subprocess.Popen(
            [*command, "--no-browser", "--json"],
            env={"DIFFCAR_DRAFTS_DIR": drafts, **os.environ},
            cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True,
        ) as process,
    ):  # fmt: skip
        try:
            answer = json.loads(process.stdout.readline())
            yield answer.get("url") or sys.exit(answer["error"]), process
        finally:
            process.terminate()
