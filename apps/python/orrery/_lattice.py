"""Grids of cells that a rule updates."""

import hashlib
import inspect
import numbers
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _checks, _core, _runtime
from ._actors import on_every_node
from ._rules import Argument, Kernel
from ._runs import PathLike, Saver
from .pictures import Picture

Fields: TypeAlias = Mapping[str, ArrayLike]
Face: TypeAlias = Literal["periodic", "reflecting"] | float | Mapping[str, float]
Boundary: TypeAlias = Face | Sequence[Face | tuple[Face, Face]]

#: The name of the field of a lattice that was made of one array.
_ONLY = "cells"


class View(Protocol):
    """A field around one cell, before a step: `u[0, 0]` is the cell, and `u[-1, 0]` is above it."""

    def __getitem__(self, offset: int | tuple[int, ...], /) -> Any: ...


class Cell(Protocol):
    """What a rule is given for a parameter named `cell`."""

    @property
    def position(self) -> tuple[int, ...]:
        """Its index in the arrays."""

    @property
    def step(self) -> int:
        """The generation that is in view, from 0."""

    def uniform(self) -> float:
        """The next random number for this cell and step, from 0 up to 1."""

    def normal(self) -> float:
        """The same, with a mean of 0 and a deviation of 1."""


class Lattice:
    """A grid of one, two or three dimensions, cut into tiles over the nodes.

    `cells` is one array, or a dict of arrays of one shape: its fields. Rules also read the
    fields of `terrain`, but do not change them. They see `radius` cells along each axis. Beyond the
    faces there is the `boundary`: "periodic", "reflecting", or a fixed value, which for several
    fields may be a dict. A list has one for each axis, or a pair for its low and its high face.
    """

    def __init__(
        self,
        cells: ArrayLike | Fields,
        *,
        terrain: Fields | None = None,
        boundary: Boundary = 0,
        radius: int = 1,
        seed: int = 1,
        allow_nan: bool = False,
    ) -> None:
        self._has_names = isinstance(cells, Mapping)
        first = _packed(self._named(cells))
        #: That of each field.
        self.shape: tuple[int, ...] = first.shape
        if not 1 <= first.ndim <= 3 or first.size == 0 or max(first.shape) >= 2**31:
            raise ValueError(f"a lattice has 1 to 3 axes with cells, not the shape {first.shape}")
        if terrain is not None and not isinstance(terrain, Mapping):
            raise TypeError("terrain is a dict of arrays, by the names that rules use")
        ground = _packed(terrain, first.shape) if terrain else None
        self._cell = first.dtype
        self._terrain = np.dtype([]) if ground is None else ground.dtype
        names = [*_names(self._cell), *_names(self._terrain), "cell"]
        if len(set(names)) < len(names):
            raise ValueError("each field needs a name of its own, other than cell")
        self._radius = _checks.whole_number("radius", radius, 1, (1024, 64, 16)[first.ndim - 1])
        self._saver = Saver()
        self._terrain_hash = hashlib.sha256(b"" if ground is None else _bytes_of(ground).data)
        self._runtime = _runtime.current()
        self._tiles: _core.Tiles = self._runtime._wait_for(
            _core.spawn_lattice,
            self.shape[::-1],
            self._radius,
            _types(self._cell),
            _types(self._terrain),
            self._faces(boundary),
            _checks.seed_number(seed),
            bool(allow_nan),
        )
        self._runtime._free_with(self, self._tiles.destroy)
        self._runtime._wait_for(self._tiles.write, _bytes_of(first), False)
        if ground is not None:
            self._runtime._wait_for(self._tiles.write, _bytes_of(ground), True)

    def step(
        self,
        rule: Callable[..., Any],
        steps: int = 1,
        *,
        checkpoint: PathLike | None = None,
        every: int | None = None,
        **parameters: float,
    ) -> None:
        """Sets every cell to what `rule` gives for it, so many times over. Numba compiles the rule.

        It is given a `View` of each field that it names, a `Cell` for `cell`, and the `parameters`.
        Of one array, the view comes first. It gives the new value, or a tuple of the fields'.

        With a `checkpoint`, it saves there on a signal, and at its end or `every` so many steps.
        The same script then carries on from there, to the same bits.
        """
        steps = _checks.whole_number("steps", steps)
        arguments, words = self._arguments_for(rule, parameters)
        cell, terrain = _types(self._cell), _types(self._terrain)
        kernel = Kernel.of(rule, arguments, len(self.shape), self._radius, cell, terrain)
        if kernel.name not in self._runtime._kernels:
            self._runtime._wait_for(on_every_node, Kernel.compile, kernel)
            self._runtime._kernels.add(kernel.name)
        compiled = _core.Rule(
            kernel.name, [size for _, size in cell], [size for _, size in terrain], words
        )

        def settings() -> dict[str, object]:
            return {
                "the first cells' hash": self.state_hash(),
                "the terrain's hash": self._terrain_hash.hexdigest(),
                "the rule's hash": kernel.fingerprint(),
                "the parameters": sorted(parameters.items()),
            }

        saving = self._saver.for_call(checkpoint, every, settings)
        self._runtime._wait_for(self._tiles.step, compiled, steps, saving)
        self._saver.end_call(checkpoint)

    def read(self) -> Any:
        """A copy of the cells, as they were given: an array, or a dict of arrays."""
        cells = np.empty(self.shape, self._cell)
        self._runtime._wait_for(self._tiles.read, _bytes_of(cells))
        fields = {name: np.ascontiguousarray(cells[name]) for name in _names(self._cell)}
        return fields if self._has_names else fields[_ONLY]

    def write(self, cells: ArrayLike | Fields) -> None:
        """Replaces the cells, or those of their fields that a dict names."""
        given = self._named(cells)
        if unknown := given.keys() - _names(self._cell):
            raise ValueError(f"the fields are {_names(self._cell)}, and not {sorted(unknown)}")
        fields = (
            {**self._named(self.read()), **given} if len(given) < len(_names(self._cell)) else given
        )
        packed = _packed(
            {name: fields[name] for name in _names(self._cell)}, self.shape, self._cell
        )
        self._runtime._wait_for(self._tiles.write, _bytes_of(packed), False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._has_names:
            raise TypeError(f"this lattice has the fields {_names(self._cell)}: take one of read()")
        if copy is False:
            raise ValueError("a lattice's cells are on its nodes, and have to be copied")
        return np.asarray(self.read(), dtype)

    @property
    def generation(self) -> int:
        """How many steps it has taken."""
        return int(self._runtime._wait_for(self._tiles.generation))

    def state_hash(self) -> str:
        """A fingerprint of all cells, which is that of C++'s `state_hash`."""
        return str(self._runtime._wait_for(self._tiles.state_hash))

    def picture(
        self, field: str | None = None, low: float | None = None, high: float | None = None
    ) -> Picture:
        """Of one field, by default the first. Of three dimensions, it shows the middle slice."""
        name = _checks.one_of("field", field or _names(self._cell)[0], _names(self._cell))
        values = np.asarray(self._named(self.read())[name])
        plane = values[len(values) // 2] if values.ndim == 3 else np.atleast_2d(values)
        return Picture(plane, low, high)

    def save(self, directory: PathLike) -> None:
        """Replaces the checkpoint in `directory`. Each node writes its own tiles."""
        self._runtime._wait_for(self._tiles.checkpoint, os.fspath(directory), True)

    def restore(self, directory: PathLike) -> None:
        """Takes the state that a lattice like this has saved, on any number of nodes."""
        self._runtime._wait_for(self._tiles.checkpoint, os.fspath(directory), False)

    def _named(self, cells: ArrayLike | Fields) -> Fields:
        if isinstance(cells, Mapping) != self._has_names:
            raise TypeError(
                f"this lattice takes {'a dict of arrays' if self._has_names else 'an array'}"
            )
        return cells if isinstance(cells, Mapping) else {_ONLY: cells}

    def _faces(self, boundary: Boundary) -> list[str | bytes]:
        """The low and the high face of x, y and z, where x is the last axis."""
        axes = len(self.shape)
        each: list[Any] = (
            list(boundary) if isinstance(boundary, list | tuple) else [boundary] * axes
        )
        pairs = [axis if isinstance(axis, list | tuple) else (axis, axis) for axis in each]
        if len(pairs) != axes or any(len(pair) != 2 for pair in pairs):
            raise ValueError(
                f"a boundary's list has one face or a pair for each of the {axes} axes"
            )
        return [self._face(face) for pair in reversed(pairs) for face in pair]

    def _face(self, face: Any) -> str | bytes:
        if isinstance(face, str):
            return _checks.one_of("a boundary that is no value", face, ("periodic", "reflecting"))
        names = _names(self._cell)
        values = face if isinstance(face, Mapping) else dict.fromkeys(names, face)
        if values.keys() != set(names):
            raise ValueError(f"a boundary needs a value for each of {names}")
        cell = np.zeros((), self._cell)
        for name in names:
            if not isinstance(values[name], numbers.Real | np.bool_):
                raise TypeError(f"a boundary is a word or a number, not {values[name]!r}")
            cell[name] = values[name]
            if cell[name].dtype.kind != "f" and cell[name] != values[name]:
                raise ValueError(f"a boundary of {values[name]} does not fit in {cell[name].dtype}")
        return cell.tobytes()

    def _arguments_for(
        self, rule: Callable[..., Any], parameters: dict[str, float]
    ) -> tuple[list[Argument], list[int]]:
        """What each of the rule's parameters is, and the bits of those that are numbers."""
        if not inspect.isfunction(getattr(rule, "py_func", rule)):
            raise TypeError(f"a rule is a plain function, not {rule!r}")
        cells, terrain = _names(self._cell), _names(self._terrain)
        unused = dict(parameters)
        arguments: list[Argument] = []
        words: list[int] = []
        for name, formal in inspect.signature(getattr(rule, "py_func", rule)).parameters.items():
            if not self._has_names and not arguments:
                arguments.append(("field", 0))
            elif name in cells:
                arguments.append(("field", cells.index(name)))
            elif name in terrain:
                arguments.append(("terrain", terrain.index(name)))
            elif name == "cell":
                arguments.append(("cell", 0))
            elif (value := unused.pop(name, formal.default)) is formal.empty:
                raise TypeError(f"the rule takes {name}, which is no field and was not given")
            elif isinstance(value, numbers.Integral | np.bool_):
                arguments.append(("integer", len(words)))
                words.append(_checks.whole_number(name, int(value), -(2**63), 2**63 - 1))
            elif isinstance(value, numbers.Real):
                arguments.append(("real", len(words)))
                words += struct.unpack("q", struct.pack("d", value))
            else:
                raise TypeError(f"{name} has to be a number. An array belongs in the terrain")
        if unused:
            raise TypeError(f"the rule has no parameter {', '.join(unused)}")
        return arguments, words


def _packed(
    fields: Fields, shape: tuple[int, ...] | None = None, cell: np.dtype[Any] | None = None
) -> NDArray[Any]:
    """One array of records, without padding."""
    arrays = {name: np.asarray(values) for name, values in fields.items()}
    if not arrays:
        raise ValueError("a lattice needs at least one field")
    shape = next(iter(arrays.values())).shape if shape is None else shape
    for name, array in arrays.items():
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f"a field's name has to suit a rule's parameter, unlike {name!r}")
        if array.dtype.kind not in "biu" and array.dtype.char not in "fd":
            raise TypeError(f"{name} are {array.dtype}, not bool, integers, float32 or float64")
        if array.shape != shape:
            raise ValueError(f"the shape of {name} is {array.shape}, not {shape}")
    if cell is None:
        cell = np.dtype([(name, array.dtype.newbyteorder("=")) for name, array in arrays.items()])
    if len(arrays) == 1 and array.dtype == cell[0]:
        return np.require(array, requirements=("C", "W")).view(cell)
    packed = np.empty(shape, cell)
    for name, array in arrays.items():
        with np.errstate(invalid="ignore"):
            packed[name] = array
        if cell[name].kind != "f" and not np.array_equal(packed[name], array):
            raise ValueError(f"{name} do not all fit in {cell[name]}")
    return packed


def _bytes_of(cells: NDArray[Any]) -> NDArray[np.uint8]:
    return cells.reshape(-1).view(np.uint8)


def _names(cell: np.dtype[Any]) -> tuple[str, ...]:
    return cell.names or ()


def _types(cell: np.dtype[Any]) -> list[tuple[str, int]]:
    return [(cell[name].kind, cell[name].itemsize) for name in _names(cell)]
