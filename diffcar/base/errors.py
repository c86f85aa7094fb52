"""The errors and the warning that a user sees, and helpers to word them."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, a name or a value cannot be used. The message names the place and the fix."""


class LostProcess(Exception):
    """Another process of a sweep has gone. The message says how to go on."""


class InputWarning(UserWarning):
    """Input that can be used, but is probably not what was meant."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Prefix any InputError raised inside with the file or flag that it came from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def gist(error: BaseException) -> str:
    """An error in one line: its type, and the first line of its message."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}".rstrip(".: ")


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else the choices."""
    names = list(known)
    nearest = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.6)
    return f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(names)}."
