"""Numba's side of a lattice: the loop over a patch's rows, around a rule."""

import ctypes
import operator
import pickle
from collections import namedtuple
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import NumbaError, TypingError
from numba.extending import (
    intrinsic,
    make_attribute_wrapper,
    models,
    overload,
    overload_method,
    register_model,
)

from . import _core
from ._rules import Kernel, NumberType, rebuilt

# Nothing is contracted or reordered, so a cell has the same bits in a vector as beside one.
_OPTIONS = {"error_model": "numpy", "boundscheck": True}
_INLINED = {**_OPTIONS, "forceinline": True}


class _View(types.Type):
    def __init__(self, number: NumberType, dimensions: int, radius: int) -> None:
        self.kind = number[0]
        self.stored = _stored_type(number)
        self.dimensions = dimensions
        self.radius = radius
        super().__init__(f"View({number[0]}{number[1]}, {dimensions}d, radius {radius})")


@register_model(_View)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, view: _View) -> None:
        centre = types.CPointer(view.stored)
        members = [("centre", centre), ("rows", types.int64), ("slices", types.int64)]
        super().__init__(manager, view, members)


for _member in ("centre", "rows", "slices"):
    make_attribute_wrapper(_View, _member, f"_{_member}")


def _stored_type(number: NumberType) -> Any:
    kind, size = number
    return numba.from_dtype(np.dtype(f"{'u' if kind == 'b' else kind}{size}"))


@intrinsic
def _pointer(_: Any, number: Any, address: Any) -> Any:
    pointer = types.CPointer(number.instance_type)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[1], context.get_value_type(pointer))

    return pointer(number, types.int64), generate


@intrinsic
def _view(_: Any, view: Any, plane: Any, index: Any, rows: Any, slices: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        made = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        made.centre = builder.gep(values[1], [values[2]], inbounds=True)
        made.rows, made.slices = values[3:]
        return made._getvalue()

    return view.instance_type(view, plane, types.int64, types.int64, types.int64), generate


@intrinsic
def _counter(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.int64))

    return types.CPointer(types.int64)(), generate


@intrinsic
def _real(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@overload(operator.getitem, jit_options=_INLINED)
def _read(view: Any, offset: Any) -> Any:
    """For a constant offset, nothing is left of the check."""
    if not isinstance(view, _View):
        return None
    parts = list(offset) if isinstance(offset, types.BaseTuple) else [offset]
    if len(parts) != view.dimensions or not all(isinstance(it, types.Integer) for it in parts):
        raise TypingError(f"a field of this lattice takes {view.dimensions} whole offsets")
    radius = view.radius
    complaint = f"the rule reads a cell that is further away than the lattice's radius, {radius}"
    padding = (0,) * (3 - view.dimensions)
    is_tuple = isinstance(offset, types.BaseTuple)
    three = numba.njit((lambda it: padding + it) if is_tuple else (lambda it: (0, 0, it)))
    # Narrow and unsigned integers would wrap around in a difference.
    is_narrow = view.kind in "iu" and view.stored != types.uint64
    seen = types.boolean if view.kind == "b" else types.int64 if is_narrow else view.stored

    def read(view: Any, offset: Any) -> Any:
        z, y, x = three(offset)
        if not (-radius <= x <= radius and -radius <= y <= radius and -radius <= z <= radius):
            raise IndexError(complaint)
        return seen(
            view._centre[np.int64(x) + np.int64(y) * view._rows + np.int64(z) * view._slices]
        )

    return read


_Cell = namedtuple("_Cell", "position step stream calls")
_DRAW = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 5)


def _add_draw(name: str, address: int) -> None:
    draw = _DRAW(address)

    @overload_method(types.BaseNamedTuple, name, jit_options=_INLINED)
    def method(cell: Any) -> Any:
        def next_number(cell: Any) -> Any:
            key, x, y, z = cell.stream
            cell.calls[0] += 1
            return draw(key, x, y, z, cell.calls[0] - 1)

        return next_number if cell.instance_class is _Cell else None


_add_draw("uniform", _core.cell_uniform)
_add_draw("normal", _core.cell_normal)


def _source(kernel: Kernel) -> str:
    """The loop. Its words are laid out by `Rule::update` in lattices.cpp."""
    fields = len(kernel.cell)
    layers = {"field": 8, "out": 10 + fields, "terrain": 12 + 2 * fields}
    numbers = layers["terrain"] + 2 + len(kernel.terrain)
    head = ["words = pointer(int64, address)", "calls = counter()", "lost = 0"]
    head += [f"{name} = words[{i}]" for i, name in enumerate(_FIRST_WORDS)]
    for layer, first in layers.items():
        head.append(f"{layer}_rows, {layer}_slices = words[{first}], words[{first + 1}]")
        for i in range(len(kernel.terrain) if layer == "terrain" else fields):
            head.append(f"{layer}{i} = pointer({layer}{i}_stored, words[{first + 2 + i}])")

    arguments = []
    for kind, i in kernel.arguments:
        if kind in ("integer", "real"):
            head.append(f"number{i} = {'real' if kind == 'real' else ''}(words[{numbers + i}])")
            arguments.append(f"number{i}")
        elif kind == "cell":
            position = ", ".join(["z0 + z", "y0 + y", "x0 + x"][-kernel.dimensions :])
            arguments.append(f"Cell(({position},), step, (key, x0 + x, y0 + y, z0 + z), calls)")
        else:
            strides = f"{kind}_rows, {kind}_slices"
            arguments.append(f"view({kind}{i}_view, {kind}{i}, {_index(kind)}, {strides})")

    body = ["calls[0] = 0", f"new = results(rule({', '.join(arguments)}))"]
    for i, number in enumerate(kernel.cell):
        value = f"new[{i}] != 0" if number[0] == "b" else f"new[{i}]"
        body.append(f"out{i}[{_index('out')}] = out{i}_stored({value})")
        if number[0] in "iu" and number[1] < 8:
            # No branch, which would keep the loop from being vectorised.
            body.append(f"lost |= int64(out{i}_stored({value})) ^ int64({value})")
    loops = ["for z in range(depth):", " for y in range(height):", "  for x in range(width):"]
    lines = [*head, *loops, *(f"   {line}" for line in body), "if lost:", f" raise {_TOO_LARGE!r}"]
    return "def sweep(address):\n" + "\n".join(f" {line}" for line in lines)


_FIRST_WORDS = ("x0", "y0", "z0", "width", "height", "depth", "step", "key")
_TOO_LARGE = OverflowError(
    "the rule gives an integer that does not fit its field. Make the lattice of a wider type, or "
    "have the rule wrap it around, as by % 256"
)


def _index(layer: str) -> str:
    return f"x + y * {layer}_rows + z * {layer}_slices"


def _results_for(kernel: Kernel) -> Any:
    """A function that checks the types of what a rule gives, and makes it a tuple."""

    def results(new: Any) -> Any:
        raise NotImplementedError

    @overload(results, jit_options=_INLINED)
    def typed(new: Any) -> Any:
        is_tuple = isinstance(new, types.BaseTuple)
        given = list(new) if is_tuple else [new]
        is_number = (isinstance(it, types.Integer | types.Float | types.Boolean) for it in given)
        if len(given) != len(kernel.cell) or not all(is_number):
            raise _Unfit(f"has to give a number for each of {len(kernel.cell)} fields, not {new}")
        for value, (kind, _) in zip(given, kernel.cell, strict=True):
            if isinstance(value, types.Float) and kind != "f":
                raise _Unfit(
                    "gives a float for a field of integers. Make the lattice of floats, or round"
                )

        def same(new: Any) -> Any:
            return new

        def wrapped(new: Any) -> Any:
            return (new,)

        return same if is_tuple else wrapped

    return results


class _Unfit(Exception):
    """Unlike a `TypingError`, Numba lets it through as it is."""


def compile_kernel(kernel: Kernel) -> object:
    """Gives the core the machine code, and the caller what keeps that alive."""
    function = pickle.loads(kernel.code)
    names: dict[str, Any] = {
        "rule": rebuilt(function, numba.njit(**_INLINED)),
        "results": _results_for(kernel),
        "Cell": _Cell,
        "counter": _counter,
        "int64": types.int64,
        "pointer": _pointer,
        "real": _real,
        "view": _view,
    }
    for layer, numbers in (
        ("field", kernel.cell),
        ("out", kernel.cell),
        ("terrain", kernel.terrain),
    ):
        for i, number in enumerate(numbers):
            names[f"{layer}{i}_view"] = _View(number, kernel.dimensions, kernel.radius)
            names[f"{layer}{i}_stored"] = _stored_type(number)
    exec(_source(kernel), names)
    try:
        sweep = numba.njit("void(int64)", **_OPTIONS)(names["sweep"])
    except _Unfit as error:
        raise TypeError(f"the rule {function.__name__} {error}") from None
    except NumbaError as error:
        raise TypeError(f"Numba cannot compile the rule {function.__name__}:\n{error}") from None

    @numba.cfunc("int32(int64)")
    def guarded(address: int) -> int:
        try:
            sweep(address)
        except Exception:
            return 1
        return 0

    _core.add_kernel(kernel.name, guarded.address, sweep)
    return guarded
