"""`drive`: serves the tuning page, and says what was left unsaved when it stops."""

import asyncio
import atexit
import contextlib
import importlib.util
import socket
import threading
import time
import webbrowser
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import Any, Self

from rich.text import Text

from diffcar.base.errors import InputError, located
from diffcar.car import Car, plain_dials, read_car
from diffcar.io import Part, Shown, Source, bundled_name, user_path
from diffcar.io.shell import command_line
from diffcar.live.catalog import sources
from diffcar.live.options import PageOptions
from diffcar.live.saving.game_file import reason
from diffcar.live.saving.storage import altered_kinds
from diffcar.live.session import Session
from diffcar.live.tuning.design import changes_to
from diffcar.tuning import Bands, Overrides, limits_text
from diffcar.tuning.recipes import Recipe

# On Windows, Ctrl-C does not break a wait. It is heard between two waits.
_WAIT_S = 0.1


def drive(
    car: Recipe | Source,
    *,
    bands: Source | None = None,
    track: Source | None = None,
    script: Source | None = None,
    speed_kmh: float | None = None,
    against: Source | None = None,
    solid: bool = False,
    out: Source | None = None,
    bands_out: Source | None = None,
    record: Source | None = None,
    export: Source | None = None,
    replace: bool = False,
    port: int | None = None,
    browser: bool = True,
    changes: Overrides = (),
    plugins: Sequence[Source] = (),
) -> "TuningPage":
    """Serve the page on which you drive a car, and tune it by its dials or by its bands.

    This returns at once, so that a notebook stays usable. In a script, call `wait()` on the result
    to keep the page open until Ctrl-C. It needs the `drive` extra.

    The page cannot change a maneuver's settings, or add a gear, a point of a curve or a band's
    second limit. Only Undo removes a band. The ground is sampled every 0.25 m, and more coarsely
    beyond 14 m, so edges look rounded. Only the driven car leaves ruts, and never in a watched
    maneuver. The car's shape and sound are sketches. Every engine has four cylinders, and tires
    squeal alike on every surface.

    Drafts are JSON with `"format": 1`, and never expire. They know a car by its full path, and do
    not follow a move. They live in `DIFFCAR_DRAFTS_DIR`, or else in `diffcar/drafts` under
    `~/.local/state` (Linux), `%LOCALAPPDATA%` (Windows) or `~/Library/Application Support` (macOS).

    Args:
        car: A car file, a recipe, or a bundled name. The page keeps your work by the car's file, so
            save a `Car` first.
        bands: A bands file or a bundled name. By default, the bundled bands of the car's name, if
            any.
        track: A track file, a CSV of a circuit, or a bundled name: "pad", "slope", "trail", "city",
            "tight" or "fast". By default it is "pad". On any lap, your laps are timed, and Driver
            shows the racing line and a ghost that drives it. That starts by itself if the line has
            a width.
        script: An input script to watch, as `run_script` plays it: on `track`, or else on bare
            ground. It repeats, and is driven again after each change of a dial.
        speed_kmh: The speed at the script's start. By default it is 0, or the script's own.
        against: The file or bundled name of car A, which is also the ghost. By default it is NAME
            for NAME-tuned, and otherwise the car as it was opened.
        solid: Whether car A starts as a rival that drives itself and can be hit, and no ghost.
        out: Where Save writes the car. Without it, the browser downloads the file.
        bands_out: The same for the bands, which are downloaded only if one has changed.
        record: The same for a recorded drive, which is a golden replay.
        export: A JSON file for a running game to load, which gets the tuned car at the start and
            after each change. It may be the car's own file.
        port: The port on 127.0.0.1. By default it is 8750, or any free one if that is taken.
        browser: Whether to open the page in your browser.
    """
    if importlib.util.find_spec("aiohttp") is None:
        raise InputError(
            "the page needs the drive extra. Run `uv run --extra drive diffcar drive …`, "
            'or `pip install ".[drive]"` in the clone.'
        )
    from diffcar.live.server import listening

    if isinstance(car, Car) or isinstance(bands, Bands):
        raise InputError("the page opens files. Name one for the car, and any for the bands.")
    named = {"car": out, "bands": bands_out, "replay": record}
    outputs = {kind: user_path(x) if x else None for kind, x in named.items()}
    fed, played = (user_path(path) if path else None for path in (export, script))
    options = PageOptions(
        car, bands, track, against, changes, plugins, outputs, replace, fed, solid,
        script=played, speed_kmh=speed_kmh,
    )  # fmt: skip
    with located(car.source if isinstance(car, Recipe) else car):
        session = Session(options)
    with contextlib.ExitStack() as undo:
        listener = undo.enter_context(listening(port))
        if session.game_file:
            session.game_file.write()
        undo.pop_all()
    page = TuningPage(session, listener)
    if browser:
        threading.Thread(target=webbrowser.open, args=[page.url], daemon=True).start()
    return page


class TuningPage(Shown):
    """A page that is being served. It stops at `stop()`, after a `with` block, or with Python.

    Attributes:
        url: The page's address.
    """

    def __init__(self, session: Session, listener: socket.socket) -> None:
        self.url = "http://{}:{}/".format(*listener.getsockname())
        self._session = session
        self._notes = list(_earlier_work(session))
        self._stopping: Future[None] = Future()
        self._unsaved: list[str] = []
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener)], daemon=True
        )
        self._thread.start()
        atexit.register(self.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def parts(self) -> Iterator[Part]:
        yield f"Drive {self._session.options.setup.name} at {self.url} and stop with Ctrl-C."
        yield "Car: {car}. Bands: {bands}.".format(**sources(self._session.options))
        if path := self._session.options.export:
            yield f"Each change is written to {path}."
        yield from (Text(note, "yellow") for note in self._notes)

    def as_json(self) -> dict[str, Any]:
        return {"ok": True, "url": self.url}

    def wait(self) -> list[str]:
        """Serve until Ctrl-C, and then `stop`."""
        with contextlib.suppress(KeyboardInterrupt):
            while not self._stopping.done():
                time.sleep(_WAIT_S)
        return self.stop()

    def request_stop(self) -> None:
        """End a `wait`, from another thread or from a signal handler."""
        with contextlib.suppress(InvalidStateError):
            self._stopping.set_result(None)

    def stop(self) -> list[str]:
        """Stop serving, and keep the work for next time. The lines say what was not saved."""
        self.request_stop()
        self._thread.join()
        atexit.unregister(self.stop)
        return self._unsaved

    async def _serve(self, listener: socket.socket) -> None:
        from diffcar.live.server import serving

        try:
            async with serving(self._session, listener):
                await asyncio.wrap_future(self._stopping)
                async with self._session.saver.writing:
                    self._unsaved = _wind_up(self._session)
        finally:
            self.request_stop()


def _earlier_work(session: Session) -> Iterator[str]:
    options = session.options
    yield from (note.text for note in session.autosave.notes.values())
    is_own = options.bands_path and not bundled_name(options.bands_path, "bands")
    if options.recalled and is_own and not options.outputs["bands"]:
        flag = command_line(["--bands-out", str(options.bands_path)])
        yield f"To save bands to that file, add {flag}."
    for kind, how in (("car", "as CAR"), ("bands", "after --bands")):
        if (path := options.outputs[kind]) and path.exists() and kind not in options.overwritten:
            yield f"{path} exists, so Save will ask first. To go on from it, name it {how}."


def _wind_up(session: Session) -> list[str]:
    """Finish any recording, and write the draft. The lines say what was not saved."""
    options, saver, now, lines = session.options, session.saver, session.tuner.history.now, []
    if recording := session.game_loop.take_recording():
        recorded, out = saver.finish(recording), options.outputs["replay"]
        if out and recorded.is_driven:
            with session.context.reporting_errors(lines.append):
                saver.storage.write("replay", recorded, out)
                lines.append(f"Saved {out}.")
    if game_file := session.game_file:
        try:
            game_file.write()
        except InputError as error:
            lines.append(f"The game has not got your last changes: {reason(error)}")
    session.autosave.prepare_write(last=True)()
    altered = altered_kinds(saver.storage.known)
    lost = []
    if not saver.storage.holds("car", now) or "car" in altered:
        lost.append("The dials were not saved.")
        with contextlib.suppress(InputError):
            changed = changes_to(now.dials, plain_dials(read_car(options.car_path)[0]))
            flags = [x for path, new in changed.items() for x in ("--set", f"{path}={new!r}")]
            lost += ["With any command, these flags give them:", command_line(flags)] * bool(flags)
    if not saver.storage.holds("bands", now) or "bands" in altered:
        moved = session.tuner.measurer.changed(now.bands).values()
        lost.append("The bands were not saved.")
        lost += [f"{band.metric} is {limits_text(band)}." for band in moved if band]
    if count := sum(not saver.storage.holds("replay", x) for x in saver.drives.values()):
        lost.append(f"{count} recording{' is' if count == 1 else 's are'} not saved.")
    if lost and session.autosave.has_work:
        kept = "All of it is kept, and the page has it again the next time that it opens this car."
        lines += [*lost, session.autosave.problem or kept]
    return lines
