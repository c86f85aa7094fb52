"""The program's entry. It sets up the process and its signals before any library loads."""

import _thread
import contextlib
import gc
import io
import os
import signal
import sys

INTERRUPTED = 130
# A polite kill, a closed terminal, and on Windows Ctrl-Break. Each is to act as Ctrl-C does.
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


def _interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finalizer, or in JAX's hook on the collector."""
    if dropped.exc_type is KeyboardInterrupt:
        # From another thread, or it would land in here. A background job ignores SIGINT.
        _thread.start_new_thread(_thread.interrupt_main, (signal.SIGTERM,))
    else:
        sys.__unraisablehook__(dropped)


def main() -> None:
    # Tracing makes millions of small objects, and a fifth of its time would go to sweeping them.
    gc.set_threshold(200_000)
    # The matrices are small, and its threads would spin for cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On Windows, what is not a console gets a legacy code page, which lacks most letters.
    utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if utf8 else stream.encoding, errors="replace")
    # So that each, like Ctrl-C, lets a fit save its best car.
    for number in STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    try:
        from diffcar.cli.dispatch import dispatch

        status = dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        status = INTERRUPTED
    except BrokenPipeError:
        status = 1
    with contextlib.suppress(OSError):  # The reader has left.
        sys.stdout.flush()
    # A normal exit would wait for a compile that is no longer wanted.
    os._exit(status)
