"""Heightmaps: PNG, RAW and .npy, each read as a picture of the ground from above."""

import math
import os
import struct
import tokenize
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import jax.numpy as jnp
import numpy as np

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError, InputWarning, located
from diffcar.io.toml import text_at
from diffcar.world.terrain import PLACE_M

MAX_SIDE = 8193
MAX_SAMPLES = MAX_SIDE**2

_SIDE = Dial(None, "", (2, MAX_SAMPLES), "Samples along one side", shape="count")
_OPTIONS = {
    "height_m": Dial(None, "m", (0.001, 1e4), "Height of the highest possible sample"),
    "first_row": Dial("top", "", (0, 1), "Where row 0 lies", "choice", {"top": 0, "bottom": 1}),
    "columns": _SIDE,
    "rows": _SIDE,
    "bits": Dial(16, "", (8, 16), "Of a RAW's sample", shape="count"),
    "byte_order": Dial("little", "", (0, 1), "Of a RAW", "choice", {"little": 0, "big": 1}),
}
KEYS = ("file", *_OPTIONS)

_PNG_MARK, _NPY_MARK = b"\x89PNG\r\n\x1a\n", b"\x93NUMPY"
_RAW_SUFFIXES = (".raw", ".r16", ".r8")
_PNG_GRAY, _PNG_PALETTE = 0, 3
_NPY_HEADERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}
_DAMAGED = "is damaged or cut short. Export it again."
# What surveys write where they have no height, besides NaN and the least number of a type.
_NO_DATA = (-9999, -999, 9999, 32767, 65535)
_FIRST_ROW = (
    'Add first_row = "bottom" if Unity exported it without Flip Vertically, or first_row = "top" '
    "if it is stored as a picture is."
)

Options = Mapping[str, float]


def heightmap_path(table: Mapping[str, Any], folder: Path) -> Path:
    name = text_at(table, "file")
    if not name.strip():
        raise InputError('file is missing. Add file = "…", a PNG, RAW or .npy heightmap.')
    if not name.isprintable():
        raise InputError(f"file is {name!r}. Write the path with / in place of \\.")
    return folder / os.path.expanduser(name.replace("\\", "/"))


def read_heightmap(
    table: Mapping[str, Any], folder: Path, room: int, is_stored: bool
) -> np.ndarray:
    """Heights in meters, as `Heightfield` takes them, of at most `room` samples.

    A track that `is_stored` with its format had its line laid on a RAW that was read from the top.
    """
    path = heightmap_path(table, folder)
    options = {key: spec.number(key, table[key]) for key, spec in _OPTIONS.items() if key in table}
    with located(path):
        picture = _picture(path, options, room, is_stored)
        upward = picture if options.get("first_row") else picture[::-1]
        if picture.dtype.kind == "u" and picture.itemsize <= 2:
            return _scaled(upward.T, options, path)
        _check_meters(picture, options)
        return upward.T.astype(jnp.result_type(float), order="C")


def _picture(path: Path, options: Options, room: int, is_stored: bool) -> np.ndarray:
    if not os.path.isfile(path):
        raise InputError("no such file. Give its path from the folder of the track file.")
    try:
        with path.open("rb") as file:
            mark = file.read(len(_PNG_MARK))
            file.seek(0)
            if mark.startswith((_PNG_MARK, _NPY_MARK)):
                picture = (_png if mark == _PNG_MARK else _npy)(file, room)
                _check_stated(picture, options)
                return picture
            if path.suffix.lower() in _RAW_SUFFIXES:
                return _raw(file, options, room, path, is_stored)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.") from None
    raise InputError(
        "is not a PNG or a .npy array. Export a 16-bit grayscale PNG, or end a RAW's name in .raw."
    )


def _check_size(rows: int, columns: int, room: int) -> None:
    size = f"has {columns} columns and {rows} rows"
    if min(rows, columns) < 2:
        raise InputError(f"{size}. Use at least 2 of each.")
    if rows * columns > room:
        raise InputError(
            f"{size}. The heightmaps of a track may hold {MAX_SAMPLES:,} samples in all "
            f"({MAX_SIDE} by {MAX_SIDE}). Crop it, or scale it down and raise cell_m."
        )


def _check_stated(picture: np.ndarray, options: Options) -> None:
    """A RAW's keys may stay when a track changes its file, as long as they are true."""
    rows, columns = picture.shape
    for key, actual in (("rows", rows), ("columns", columns), ("bits", 8 * picture.itemsize)):
        if options.get(key, actual) != actual:
            raise InputError(f"has {actual} {key}, but {key} is {options[key]:g}. Remove that key.")


def _png(file: BinaryIO, room: int) -> np.ndarray:
    try:
        chunk, columns, rows, bits, color = struct.unpack(">12x4sIIBB", file.read(26))
    except struct.error:
        raise InputError(_DAMAGED) from None
    if chunk != b"IHDR":
        raise InputError(_DAMAGED)
    _check_size(rows, columns, room)
    fix = "Export it as 16-bit grayscale, with no alpha."
    if bits == 16 and color != _PNG_GRAY:
        raise InputError(f"has color or alpha, with which only 8 of its 16 bits are read. {fix}")
    if bits < 8 and color != _PNG_PALETTE:
        raise InputError(f"is a {bits}-bit image. {fix}")
    try:
        from PIL import Image
    except ImportError:
        raise InputError(
            "a PNG needs Pillow. Run `pip install pillow`, or install diffcar with its "
            "heightmaps extra. RAW and .npy need nothing."
        ) from None
    try:
        with Image.open(file, formats=["PNG"]) as image:
            if color == _PNG_GRAY:
                return np.asarray(image).astype(f"u{bits // 8}", copy=False)
            red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA")), -1, 0)
    except (OSError, SyntaxError, ValueError):
        raise InputError(_DAMAGED) from None
    if (red != green).any() or (red != blue).any():
        raise InputError(f"is in color, so its heights are not clear. {fix}")
    if alpha.min() < 255:
        raise InputError(f"has transparent pixels, whose heights are not clear. {fix}")
    return red


def _npy(file: BinaryIO, room: int) -> np.ndarray:
    try:
        shape, by_column, kind = _NPY_HEADERS[np.lib.format.read_magic(file)](file)
    except (KeyError, TypeError, ValueError, SyntaxError, tokenize.TokenError):
        raise InputError(_DAMAGED) from None
    if kind.kind not in "fiu":
        raise InputError(f"holds values of type {kind}. Save an array of floats or of uint16.")
    if len(shape) < 2 or math.prod(shape[2:]) != 1:
        raise InputError(f"has shape {shape}. Save an array of rows by columns.")
    rows, columns = shape[:2]
    _check_size(rows, columns, room)
    samples = np.fromfile(file, kind, rows * columns)
    if samples.size != rows * columns:
        raise InputError(_DAMAGED)
    return samples.reshape((rows, columns), order="F" if by_column else "C")


def _raw(file: BinaryIO, options: Options, room: int, path: Path, is_stored: bool) -> np.ndarray:
    bits, actual = int(options.get("bits", 16)), os.fstat(file.fileno()).st_size
    if bits not in (8, 16):
        raise InputError(f"bits is {bits}. Use 8 or 16.")
    side = math.isqrt(actual * 8 // bits)
    is_square = side > 1 and side**2 * bits == actual * 8
    square = f" A square of {side} by {side} would fit." if is_square else ""
    # Unity exports only squares with a side of 2ⁿ + 1, which no usual oblong has the size of.
    is_unitys = is_square and (side - 1).bit_count() == 1
    sizes = options.keys() & {"columns", "rows"}
    if len(sizes) < 2 and (sizes or not is_unitys):
        raise InputError(f"a RAW does not say its size. Add both columns and rows.{square}")
    rows, columns = int(options.get("rows", side)), int(options.get("columns", side))
    _check_size(rows, columns, room)
    if actual != (expected := rows * columns * bits // 8):
        raise InputError(
            f"has {actual} bytes, but {columns} columns and {rows} rows of {bits} bits take "
            f"{expected}. Correct columns, rows or bits.{square}"
        )
    if "first_row" not in options and is_unitys and rows == columns:
        if not (is_stored and sizes):
            raise InputError(f"a RAW does not say which way up it is. {_FIRST_ROW}")
        _warn(path, f"its first row is taken as the top one, which may mirror it. {_FIRST_ROW}")
    order, other = (">", "little") if options.get("byte_order") else ("<", "big")
    picture = np.fromfile(file, f"{order}u{bits // 8}").reshape(rows, columns)
    if _looks_swapped(picture):
        _warn(path, f'reads as noise, but is smooth with byte_order = "{other}". Try that.')
    return picture


def _looks_swapped(picture: np.ndarray) -> bool:
    some = picture[:: max(len(picture) // 64, 1)]
    swapped = some.byteswap()
    rough, smooth = (np.abs(np.diff(rows.astype(float), 2)).sum() for rows in (some, swapped))
    # Either order is smooth if one of the two bytes never changes.
    return bool(rough > 8 * smooth and np.ptp(some >> 8) and np.ptp(swapped >> 8))


def _scaled(samples: np.ndarray, options: Options, path: Path) -> np.ndarray:
    top = np.iinfo(samples.dtype).max
    if "height_m" not in options:
        raise InputError(f"height_m is missing. Add the height that a sample of {top} stands for.")
    height = options["height_m"]
    if top == 255 or _was_8_bit(samples):
        _warn(
            path,
            f"holds only 8 bits of height, so slopes become terraces of {height / 255:.3g} m "
            "that shake the car. Export it from its source with 16 bits.",
        )
    return np.linspace(0, height, top + 1).astype(jnp.result_type(float))[samples]


def _was_8_bit(samples: np.ndarray) -> bool:
    """Whether an editor has stretched 8 bits to 16. A few levels are more likely plateaus."""
    used = np.zeros(2**16, bool)
    used[samples] = True
    levels = np.flatnonzero(used)
    return len(levels) > 16 and not ((levels % 257).any() and (levels % 256).any())


def _check_meters(picture: np.ndarray, options: Options) -> None:
    if "height_m" in options:
        raise InputError(
            f"holds {picture.dtype.name} values, which are taken as meters. Remove height_m, "
            "or save the array as uint16."
        )
    bad = (
        ~np.isfinite(picture) | (picture <= np.float32(-32767)) | (picture > np.float32(PLACE_M[1]))
    )
    # Real ground may pass through such a height, but does not end just there.
    for extreme in (picture.min(), picture.max()):
        if np.trunc(float(extreme)) in _NO_DATA:
            bad |= picture == extreme
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise InputError(
            f"row {row}, column {column} is {picture[row, column]:g}, not a height. Fill the hole."
        )


def _warn(path: Path, problem: str) -> None:
    warnings.warn(f"{path}: {problem}", InputWarning, stacklevel=2)
