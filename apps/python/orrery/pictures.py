"""Pictures and films of arrays. A notebook shows them, and `save` writes them."""

import base64
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _core
from ._runs import PathLike

__all__ = ["Film", "Picture", "density"]

Colours = Sequence[tuple[int, int, int]]

#: From black to white, through blue and orange.
EMBERS: Colours = ((0, 0, 0), (40, 30, 120), (190, 60, 90), (250, 170, 50), (255, 255, 255))


class Picture:
    """A pixel for each number of a two-dimensional array, with its first row at the top.

    The colours run evenly from `low` to `high`, which by default are its least and its greatest.
    """

    def __init__(
        self,
        values: ArrayLike,
        low: float | None = None,
        high: float | None = None,
        colours: Colours = EMBERS,
    ) -> None:
        given = np.asarray(values)
        if given.dtype.kind not in "biuf":
            raise TypeError(f"a picture is made of real numbers, not {given.dtype}")
        if given.ndim != 2 or given.size == 0:
            raise ValueError(f"a picture needs the shape (height, width), not {given.shape}")
        stops = np.asarray(colours)
        if stops.ndim != 2 or stops.shape[1] != 3 or not 2 <= len(stops) <= 256:
            raise ValueError("colours are 2 to 256 triples of red, green and blue")
        if stops.dtype.kind not in "iu" or stops.min() < 0 or stops.max() > 255:
            raise ValueError("red, green and blue are whole numbers from 0 to 255")
        numbers = given.astype(np.float64)
        finite = numbers[np.isfinite(numbers)] if np.isfinite(numbers).any() else np.zeros(1)
        low = finite.min() if low is None else _checks.real_number("low", low)
        high = finite.max() if high is None else _checks.real_number("high", high)
        shares = np.nan_to_num((numbers - low) / ((high - low) or 1)).clip(0, 1)
        #: Each pixel's place among the colours, from 0 to 255.
        self.levels = np.ascontiguousarray(np.rint(255 * shares), np.uint8)
        self._stops = np.ascontiguousarray(stops, np.uint8)

    def save(self, path: PathLike) -> None:
        """Writes a PNG file."""
        _core.write_png(_with_suffix(path, ".png"), self.levels[np.newaxis], self._stops)

    def _repr_png_(self) -> bytes:
        return _bytes_of(self.save, ".png")


class Film:
    """Pictures of one size, one after another, in the colours of the first."""

    def __init__(self, frames: Iterable[Picture], frames_per_second: float = 25) -> None:
        self.frames = list(frames)
        if not all(isinstance(frame, Picture) for frame in self.frames):
            raise TypeError("a film is made of Pictures")
        if len({frame.levels.shape for frame in self.frames}) != 1:
            raise ValueError("a film needs one or more pictures, all of one size")
        rate = _checks.real_number("frames_per_second", frames_per_second, 0.01)
        self._milliseconds = max(20, round(1000 / rate))

    def save(self, path: PathLike) -> None:
        """Writes a GIF file that repeats."""
        levels = np.stack([frame.levels for frame in self.frames])
        _core.write_gif(
            _with_suffix(path, ".gif"), levels, self.frames[0]._stops, self._milliseconds
        )

    def _repr_html_(self) -> str:
        data = base64.b64encode(_bytes_of(self.save, ".gif")).decode()
        return f'<img src="data:image/gif;base64,{data}">'


def density(positions: ArrayLike, pixels: int = 512, radius: float | None = None) -> Picture:
    """How many points there are in each pixel, as seen along z, with y upwards.

    It reaches `radius` from their median, and by default so far as to show nearly all.
    """
    pixels = _checks.whole_number("pixels", pixels, 1, 16384)
    plane = _checks.vectors("positions", positions)[:, :2]
    plane = plane - np.median(plane, axis=0)
    if radius is None:
        radius = 1.2 * float(np.quantile(np.abs(plane).max(axis=1), 0.95, method="higher")) or 1
    radius = _checks.real_number("radius", radius, 0, above=True)
    counts = np.histogram2d(-plane[:, 1], plane[:, 0], pixels, [[-radius, radius]] * 2)[0]
    return Picture(np.log1p(4 * counts), 0)


def _with_suffix(path: PathLike, suffix: str) -> str:
    if Path(path).suffix.lower() != suffix:
        raise ValueError(f"{path}: the name has to end in {suffix}")
    return os.fspath(path)


def _bytes_of(save: Callable[[Path], None], suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture" + suffix)
        save(path)
        return path.read_bytes()
