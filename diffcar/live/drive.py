"""`diffcar drive`."""

import asyncio
import contextlib
import functools
import importlib.util
import signal
import sys
import threading
import webbrowser
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.car.build import plain_dials
from diffcar.car.car_file import read_car
from diffcar.car.difference import changed_dials
from diffcar.cli.output import Output
from diffcar.cli.shell import STOP_SIGNALS, command_line
from diffcar.io.files import bundled, bundled_name, find, same_file
from diffcar.io.kinds import is_of_kind
from diffcar.io.outputs import Destination
from diffcar.live.catalog import sources
from diffcar.live.options import PageOptions
from diffcar.live.saving.drafts import Draft, drafts_for, last_on
from diffcar.live.session import Session
from diffcar.runtime.cache import use_cache
from diffcar.tuning.car_setup import load_setup
from diffcar.tuning.recipes import load_recipe
from diffcar.tuning.verdict_tables import limits_text
from diffcar.world.track_file import heightmaps_of, read_track

_FLAGS = {"car": "--out", "bands": "--bands-out", "replay": "--record"}
# The clock waits this long for the interpreter, several times a tick, while a fit has it.
_TURN_S = 0.0005


def drive_command(
    source: str,
    bands_source: str | None,
    track_source: str,
    against: str | None,
    flags: Sequence[str],
    as_json: bool,
    *,
    outputs: Sequence[Path | None],
    plugins: Sequence[Path],
    port: int | None,
    browse: bool,
    replace: bool,
) -> int:
    if importlib.util.find_spec("aiohttp") is None:
        raise InputError(
            "the page needs the drive extra. Run `uv run --extra drive diffcar drive …`, "
            'or `pip install ".[drive]"` in the clone.'
        )
    from diffcar.live.server import listening, serving

    named, output = dict(zip(_FLAGS, outputs, strict=True)), Output(as_json)
    options = read_options(
        source, bands_source, track_source, against, flags, plugins, named, replace
    )
    with located(source):
        session = Session(options)
    listener = listening(port)

    async def serve() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, *STOP_SIGNALS):
            if signal.getsignal(number) != signal.SIG_IGN:
                # Windows lacks the loop's own way. The clock wakes this thread to hear it.
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        async with serving(session, listener) as address:
            output.say(f"Drive {options.name} at {address} and stop with Ctrl-C.")
            output.say("Car: {car}. Bands: {bands}.".format(**sources(options)))
            output.say(*_earlier_work(session, options), style="yellow")
            output.result({"ok": True, "url": address})
            sys.stdout.flush()
            if browse:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            try:
                await stop.wait()
            finally:
                _wind_up(session, options)

    use_cache()
    sys.setswitchinterval(_TURN_S)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve())
    return 0


def read_options(
    source: str,
    bands_source: str | None,
    track_source: str,
    against: str | None,
    flags: Sequence[str],
    plugins: Sequence[Path],
    outputs: Mapping[str, Path | None],
    replace: bool = False,
) -> PageOptions:
    recipe = load_recipe(source)
    bands_source = bands_source or (recipe.bands and str(recipe.bands))
    drafts = drafts_for(recipe.car, outputs["car"])
    recalled = None if bands_source else _last_bands(drafts, recipe.car)
    bands_source = bands_source or recalled
    try:
        given = load_setup(str(recipe.car), bands_source, flags, plugins, own_bands=True)
    except InputError as error:
        if not (recalled and recalled in str(error)):
            raise
        raise InputError(
            f"{error} The car had these bands last time. --bands names others."
        ) from None
    track = find(track_source, "tracks")
    other_path = find(against, "cars") if against else _untuned(given.car_path)
    tracks = bundled("tracks")
    first = bundled_name(track, "tracks") or track.name
    tracks = {first: track} | {name: path for name, path in tracks.items() if name != first}

    files = [*given.files(), ("track", track), *(("heightmap", f) for f in heightmaps_of(track))]
    files += [("recipe", recipe.source)] * (recipe.source != recipe.car)
    files += [("A car's", other_path)] * (not same_file(other_path or Path(), given.car_path))
    for kind, path in outputs.items():
        if path:
            # The page asks before it replaces a file of the right kind.
            is_own = functools.partial(is_of_kind, kind=kind)
            others = [(_FLAGS[k], file) for k, file in outputs.items() if k != kind]
            inputs = [file for file in files if file[0] != kind] + others
            is_source = any(role == kind and file and same_file(path, file) for role, file in files)
            Destination(path, replace or is_source, is_own).check(inputs, _FLAGS[kind])
    dials = plain_dials(given.car)
    return PageOptions(
        name=given.name, dials=dials, car_path=given.car_path,
        other=plain_dials(read_car(other_path)[0]) if other_path else dials,
        other_path=other_path, bands=given.bands, bands_path=given.bands_path,
        recipe_path=recipe.source if recipe.source != recipe.car else None,
        bands_recalled=bool(recalled), drafts=drafts,
        settings=given.settings, fit_options=recipe.options, outputs=outputs, replace=replace,
        tracks={name: (path, read_track(path)) for name, path in tracks.items()},
    )  # fmt: skip


def _last_bands(drafts: Sequence[Draft], car: Path) -> str | None:
    """Those that the page last had for this car, unless they are gone, or its usual ones."""
    if not ((last := last_on(drafts, car)) and (on_file := last.work.files.get("bands"))):
        return None
    if not (path := on_file.own_path):
        return None if on_file.path == f"bundled:{read_car(car)[1]}" else on_file.path
    here = Path.cwd().resolve()
    return (
        str(path.relative_to(here) if path.is_relative_to(here) else path)
        if path.is_file()
        else None
    )


def _untuned(path: Path) -> Path | None:
    """The car that `diffcar fit` would have made this one from, by its name."""
    stem, tuned, _ = path.stem.rpartition("-tuned")
    source = path.with_stem(stem) if stem and tuned else None
    source = source if source is None or source.is_file() else bundled("cars").get(stem)
    with contextlib.suppress(InputError):
        if source and read_car(source)[1] == read_car(path)[1]:
            return source
    return None


def _earlier_work(session: Session, options: PageOptions) -> Iterator[str]:
    yield from (note.text for note in session.autosave.notes.values())
    is_own = options.bands_path and not bundled_name(options.bands_path, "bands")
    if options.bands_recalled and is_own and not options.outputs["bands"]:
        flag = command_line(["--bands-out", str(options.bands_path)])
        yield f"To save bands to that file, add {flag}."
    for kind, how in (("car", "as CAR"), ("bands", "after --bands")):
        if (path := options.outputs[kind]) and path.exists() and path not in options.overwritten():
            yield f"{path} exists, so Save will ask first. To go on from it, name it {how}."


def _wind_up(session: Session, options: PageOptions) -> None:
    """A recording is finished, all is kept, and what was not saved is printed."""
    saver, now, lines = session.saver, session.tuner.history.now, []
    if recording := session.game_loop.take_recording():
        drive, out = saver.finish(recording), options.outputs["replay"]
        if out and drive.is_driven:
            with session.background.reporting_errors(lines.append):
                saver.storage.write("replay", drive)
                lines.append(f"Saved {out}.")
    session.autosave.prepare_write(last=True)()
    altered = {kind for kind, known in saver.storage.known.items() if not known.is_intact()}
    lost = []
    if not saver.storage.holds("car", now) or "car" in altered:
        lost.append("The dials were not saved.")
        with contextlib.suppress(InputError):
            changed = changed_dials(plain_dials(read_car(options.car_path)[0]), now.dials)
            flags = [x for path, (_, new) in changed.items() for x in ("--set", f"{path}={new!r}")]
            lost += ["With any command, these flags give them:", command_line(flags)] * bool(flags)
    if not saver.storage.holds("bands", now) or "bands" in altered:
        moved = session.tuner.measurer.changed(now.bands).values()
        lost.append("The bands were not saved.")
        lost += [f"{band.metric} is {limits_text(band)}." for band in moved if band]
    if count := sum(not saver.storage.holds("replay", drive) for drive in saver.drives.values()):
        lost.append(f"{count} recording{' is' if count == 1 else 's are'} not saved.")
    if lost and session.autosave.has_work:
        kept = "All of it is kept, and the page has it again the next time that it opens this car."
        lines += [*lost, session.autosave.problem or kept]
    with contextlib.suppress(OSError):  # The terminal has closed.
        print(*lines, sep="\n", end="\n" * bool(lines), file=sys.stderr, flush=True)
