"""Pickles for what the core does not write itself, and the way of code to other nodes.

A class or a function that can be imported travels as its module and name. One from a script or a
notebook cannot be, and no node runs those again, so it travels whole, with the globals that it
uses. A class is packed once in each run, and unpacked once on each node.
"""

import contextlib
import dis
import functools
import io
import linecache
import marshal
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from . import _core


@dataclass
class _Record:
    """What this process knows of a class that cannot be imported."""

    key: str
    run: int  # In which its globals were taken.
    is_own: bool
    code: bytes | None = None
    known_to: set[int] = field(default_factory=set)


_records: WeakKeyDictionary[type, _Record] = WeakKeyDictionary()
_classes: dict[str, type] = {}
_run = 0

#: nanobind's functions, such as `hold`, have no pickle of their own.
BoundFunction: Any = type(_core.hold)


def begin_run() -> None:
    """From now on classes are packed anew, as their globals may have changed."""
    global _run
    _run += 1


def dumps(value: object) -> tuple[bytes, list[memoryview]]:
    """A pickle, and apart from it the data of the arrays in it."""
    blocks: list[pickle.PickleBuffer] = []
    stream = io.BytesIO()
    Pickler(stream, 5, buffer_callback=blocks.append).dump(value)
    return stream.getvalue(), [block.raw() for block in blocks]


def dumps_whole(value: object) -> bytes:
    """A pickle with nothing apart."""
    stream = io.BytesIO()
    Pickler(stream, 5).dump(value)
    return stream.getvalue()


def loads(pickled: bytes, blocks: Iterable[Any]) -> Any:
    """The value of either."""
    return pickle.loads(pickled, buffers=blocks)


def dumps_code(code: object) -> bytes:
    """A function or a class as it is now, for `pickle.loads`."""
    stream = io.BytesIO()
    try:
        _CodePickler(stream, 5).dump(code)
    except (TypeError, pickle.PicklingError) as error:
        name = getattr(code, "__qualname__", code)
        raise TypeError(
            f"{name} cannot travel to other nodes, because of a global variable or an attribute "
            f"that it uses: {error}. Make that in __init__, or move {name} to a module"
        ) from None
    return stream.getvalue()


class Pickler(pickle.Pickler):
    """Sends code as the module describes."""

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, BoundFunction):
            return obj.__name__
        if type(obj) is np.ndarray and not obj.flags.writeable:
            return obj.copy("K").__reduce_ex__(5)  # As one that is written directly, it can change.
        if not isinstance(obj, type | FunctionType) or is_importable(obj):
            return NotImplemented
        if isinstance(obj, type) and (record := _packed(obj)):
            return self.reduce_class(obj, record.key, record.run, record.code)
        has_state = isinstance(obj, FunctionType) and _has_state(obj)
        return pickle.loads if has_state else _load_code, (dumps_code(obj),)

    def reduce_class(self, cls: type, *ticket: Any) -> Any:
        """Says how `recall` is to be called."""
        return recall, ticket


def recall(key: str, run: int, code: bytes | None) -> type:
    """A class, which is unpacked unless this process has it, and in no older form."""
    cls = _classes.get(key)
    if code is not None and (cls is None or _is_outdated(_records[cls], run)):
        cls = pickle.loads(code)
        assert cls is not None
        _records[cls].code = code
    assert cls is not None
    return cls


def find_class(key: str, module: str, name: str) -> type | None:
    """The class with this key, or else what goes by its name in this run of the program."""
    if key in _classes:
        return _classes[key]
    namesakes = [
        cls for cls in _classes.values() if (cls.__module__, cls.__qualname__) == (module, name)
    ]
    found = _look_up(module, name)
    return found if isinstance(found, type) else namesakes[-1] if namesakes else None


class _Known:
    """Stands for a class that its receiver has."""

    def __init__(self, key: str) -> None:
        self.key = key

    def __reduce__(self) -> tuple[Any, ...]:
        return recall, (self.key, 0, None)


def with_class_for(node: int, cls: type, spawn: Callable[[object], bytes]) -> bytes:
    """Gives `spawn` the class, or less after the first time. A node gets our spawns in order."""
    record = None if is_importable(cls) else _packed(cls)
    if record is None:
        return spawn(cls)
    address = spawn(_Known(record.key) if node in record.known_to else cls)
    record.known_to.add(node)
    return address


class _CodePickler(cloudpickle.Pickler):
    """Guards classes against their own pickles, which would give their methods other globals."""

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, BoundFunction):
            return obj.__name__
        if isinstance(obj, CodeType):
            # For tracebacks. cloudpickle drops the file's name, and a notebook's cell is no file.
            name = obj.co_filename
            source = [] if os.path.exists(name) else linecache.getlines(name)
            return _load_bytecode, (marshal.dumps(obj, 2), source)
        recipe = super().reducer_override(obj)
        if not isinstance(obj, type) or recipe is NotImplemented or len(recipe) < 6:
            return recipe
        if obj not in _records:
            _remember(obj, _Record(uuid.uuid4().hex, _run, is_own=True))
        record = _records[obj]
        run = _run if record.is_own else record.run
        make, arguments, state, _, _, set_state = recipe
        return make, arguments, (record.key, run, set_state, state), None, None, _fill_class


def _load_bytecode(marshalled: bytes, source: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if source:
        linecache.cache.setdefault(code.co_filename, (0, None, source, code.co_filename))
    return code


def _fill_class(cls: type, contents: tuple[str, int, Any, Any]) -> None:
    key, run, set_state, state = contents
    if cls not in _records or _is_outdated(_records[cls], run):
        set_state(cls, state)
        _remember(cls, _Record(key, run, is_own=False))


def _remember(cls: type, record: _Record) -> None:
    _records[cls] = record
    _classes[record.key] = cls


def _is_outdated(record: _Record, run: int) -> bool:
    return not record.is_own and record.run < run


def _packed(cls: type) -> _Record | None:
    """None for the likes of `NoneType`, which have no code."""
    record = _records.get(cls)
    if record is None or record.code is None or (record.is_own and record.run != _run):
        code = dumps_code(cls)
        if (record := _records.get(cls)) is not None:
            record.code = code
            record.run = _run if record.is_own else record.run
            record.known_to.clear()
    return record


@functools.lru_cache(256)
def names_in(code: CodeType, *operations: str) -> list[str]:
    """What these operations name, also in the functions within."""
    own = {each.argval for each in dis.get_instructions(code) if each.opname in operations}
    inner = (names_in(each, *operations) for each in code.co_consts if isinstance(each, CodeType))
    return sorted(own.union(*inner))


def captured_by(function: FunctionType) -> list[object]:
    """Its defaults, and the variables from outside that it reads."""
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has no value yet.
            values.append(cell.cell_contents)
    return [*values, *map(function.__globals__.get, names_in(function.__code__, "LOAD_GLOBAL"))]


def _has_state(function: FunctionType) -> bool:
    fixed = int | float | str | bytes | type | ModuleType | None
    return bool(names_in(function.__code__, "STORE_GLOBAL", "STORE_DEREF")) or not all(
        isinstance(value, fixed) for value in captured_by(function)
    )


@functools.lru_cache(16)
def _load_code(code: bytes) -> Any:
    """All its receivers share the result, so that must hold nothing that can change."""
    return pickle.loads(code)


def _look_up(module: str, name: str) -> object:
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def is_importable(code: type | FunctionType) -> bool:
    """Whether its name is enough for another process."""
    return code.__module__ != "__main__" and _look_up(code.__module__, code.__qualname__) is code
