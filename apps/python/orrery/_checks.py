"""Checks of arguments, whose messages name them."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reals: TypeAlias = NDArray[np.float64]


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**62) -> int:
    """An integer in a range."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} has to be an integer, not {value!r}") from None
    if not least <= number <= most:
        bound = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} has to be {bound}, not {number}")
    return number


def seed_number(value: Any) -> int:
    """A seed."""
    return whole_number("seed", value, most=2**64 - 1)


def real_number(name: str, value: Any, least: float = -math.inf, *, above: bool = False) -> float:
    """A finite number that is `least` or more, or `above` that."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} has to be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} has to be finite, not {number}")
    if number < least or (above and number == least):
        raise ValueError(
            f"{name} has to be {'above' if above else 'at least'} {least}, not {value}"
        )
    return number


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    """One of some words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def reals(name: str, values: ArrayLike) -> Reals:
    """An array of finite numbers."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} have to be real numbers, not {array.dtype}")
    if not (finite := np.isfinite(array)).all():
        place = ", ".join(map(str, np.argwhere(~finite)[0])) if array.ndim else "()"
        raise ValueError(f"{name}[{place}] is {array[~finite][0]}, and has to be finite")
    return array.astype(np.float64, copy=False)


def vectors(name: str, values: ArrayLike, count: int | None = None) -> Reals:
    """A row of x, y and z for each body."""
    array = reals(name, values)
    if array.ndim != 2 or array.shape[1] != 3 or count not in (None, len(array)):
        raise ValueError(f"{name} need the shape ({count or 'n'}, 3), not {array.shape}")
    return array


def one_each(name: str, values: ArrayLike, count: int) -> Reals:
    """A number of 0 or more for each body, or one for all."""
    array = reals(name, values)
    if array.shape not in ((), (count,)):
        raise ValueError(f"{name} need the shape ({count},), not {array.shape}")
    array = np.broadcast_to(array, count)
    if (array < 0).any():
        raise ValueError(f"{name}[{np.argmax(array < 0)}] is negative")
    return array


def coincident(positions: Reals, counts: NDArray[np.bool_] | bool = True) -> tuple[int, int] | None:
    """Two rows that are equal, and of which at least one counts."""
    if np.diff(np.sort(positions[:, 0])).all():
        return None
    counted = np.broadcast_to(counts, len(positions))
    order = np.lexsort((counted, *positions.T))
    twice = (positions[order[1:]] == positions[order[:-1]]).all(axis=1) & counted[order[1:]]
    if not twice.any():
        return None
    first, second = sorted(order[np.argmax(twice) :][:2])
    return int(first), int(second)
