"""How far a sweep has come, on standard error: a bar in a terminal, and lines in a log."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LINE_EVERY_S = 10


def note(text: str) -> None:
    with contextlib.suppress(OSError):  # The terminal has closed.
        print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def meter(first: int, count: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of variants that are done."""
    console = Console(stderr=True)
    bar = Progress(BarColumn(), TextColumn("{task.description}"), console=console, transient=True)
    task = bar.add_task("Measuring (the first run compiles)", total=count, completed=first)
    # The rate counts from the end of the first chunk, which also waits for the compiler.
    since: tuple[float, int] | None = None
    said = -float("inf")

    def show(done: int) -> None:
        nonlocal since, said
        now, text = time.perf_counter(), f"{done:,} of {count:,} variants"
        if since is None:
            since = now, done
        elif done < count:
            rate = (done - since[1]) / (now - since[0])
            left = datetime.timedelta(seconds=round((count - done) / rate))
            text += f", {rate:,.0f} a second, {left} left"
        bar.update(task, completed=done, description=text)
        if not console.is_terminal and (now - said >= _LINE_EVERY_S or done == count):
            note(text)
            said = now

    if console.is_terminal:
        bar.start()
    try:
        yield show
    finally:
        if console.is_terminal:
            with contextlib.suppress(OSError):
                bar.stop()
