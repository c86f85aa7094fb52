"""How far a sweep has come, on standard error: a bar in a terminal, and lines in a log."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LINE_EVERY_S = 10


@contextlib.contextmanager
def progress_bar(opening: str | None) -> Iterator[Callable[[int, int], None]]:
    """Gives a sweep's `on_progress`. The `opening` is said once its input has been checked."""
    console = Console(stderr=True)
    bar = Progress(BarColumn(), TextColumn("{task.description}"), console=console, transient=True)
    task = bar.add_task("Measuring (the first run compiles)")
    # The rate counts from the end of the first chunk, which also waits for the compiler.
    since: tuple[float, int] | None = None
    said, kept = -float("inf"), None

    def show(done: int, count: int) -> None:
        nonlocal since, said, kept
        now, text = time.perf_counter(), f"{done:,} of {count:,} variants"
        is_start, kept = kept is None, done
        bar.update(task, total=count, completed=done)
        if is_start:
            if done:
                _note(f"Resuming after {text}.")
            if opening:
                _note(opening)
            if console.is_terminal:
                bar.start()
            return
        if since is None:
            since = now, done
        elif done < count:
            rate = (done - since[1]) / (now - since[0])
            left = datetime.timedelta(seconds=round((count - done) / rate))
            text += f", {rate:,.0f} a second, {left} left"
        bar.update(task, description=text)
        if not console.is_terminal and (now - said >= _LINE_EVERY_S or done == count):
            _note(text)
            said = now

    try:
        yield show
    except KeyboardInterrupt:
        if kept:
            _note(f"{kept:,} variants are kept. Run the same command to resume.")
        raise
    finally:
        if bar.live.is_started:
            with contextlib.suppress(OSError):
                bar.stop()


def _note(text: str) -> None:
    with contextlib.suppress(OSError):  # The terminal has closed.
        print(text, file=sys.stderr, flush=True)
