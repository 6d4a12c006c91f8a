"""A lattice's rule, as it goes to the nodes that compile it."""

import hashlib
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Literal, Self, TypeAlias

from . import _pickling
from ._pickling import names_in

#: What a rule is given for one of its parameters, and which one of that kind.
Argument: TypeAlias = tuple[Literal["field", "terrain", "cell", "integer", "real"], int]
#: NumPy's kind of a number, and its size.
NumberType: TypeAlias = tuple[str, int]

_compiled: dict[str, object] = {}
_compiling = threading.Lock()


@dataclass(frozen=True)
class Kernel:
    """All that the machine code depends on. Its name follows from that, and so outdates it."""

    name: str
    code: bytes
    arguments: list[Argument]
    dimensions: int
    radius: int
    cell: list[NumberType]
    terrain: list[NumberType]

    @classmethod
    def of(cls, rule: Any, *form: Any) -> Self:
        """With the rule's globals as they are now, which Numba takes for constants."""
        code = _pickling.dumps_code(rebuilt(getattr(rule, "py_func", rule), lambda own: own))
        return cls(hashlib.sha256(code + repr(form).encode()).hexdigest(), code, *form)

    def compile(self) -> None:
        """Makes it known to the core, once in each process."""
        with _compiling:
            if self.name not in _compiled:
                from ._kernels import compile_kernel  # Numba takes long to import.

                _compiled[self.name] = compile_kernel(self)

    def fingerprint(self) -> str:
        """Unlike the name, it stays when the rule moves to another line or file."""
        return hashlib.sha256(repr(list(_essence(pickle.loads(self.code)))).encode()).hexdigest()


def rebuilt(function: FunctionType, finish: Callable[[FunctionType], Any], depth: int = 0) -> Any:
    """`finish` of a copy that has only the globals that it uses, and so on within those."""
    if depth > 32:
        raise TypeError(f"{function.__name__} calls itself, which a rule cannot")

    modules: dict[ModuleType, ModuleType] = {}

    def taken(value: Any) -> object:
        if not _is_users(value):
            return value
        if isinstance(value, FunctionType):
            return rebuilt(value, finish, depth + 1)
        if value not in modules:
            # What cannot be imported is pickled whole, so every node has the values of this one.
            modules[value] = copy = ModuleType(f"copy of {value.__name__}")
            for name in names_in(function.__code__, "LOAD_ATTR", "LOAD_METHOD"):
                if hasattr(value, name):
                    setattr(copy, name, taken(getattr(value, name)))
        return modules[value]

    names = names_in(function.__code__, "LOAD_GLOBAL")
    own = {
        name: taken(function.__globals__[name]) for name in names if name in function.__globals__
    }
    closure = tuple(CellType(taken(cell.cell_contents)) for cell in function.__closure__ or ())
    own["__name__"] = "__main__"  # So it is pickled whole.
    return finish(
        FunctionType(function.__code__, own, function.__name__, function.__defaults__, closure)
    )


def _is_users(value: object) -> bool:
    if not isinstance(value, FunctionType | ModuleType):
        return False
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__
    package = (module or "").partition(".")[0]
    return package not in ("numpy", "numba") and package not in sys.stdlib_module_names


def _essence(value: Any, within: tuple[object, ...] = ()) -> Iterator[object]:
    value = getattr(value, "py_func", value)
    if any(value is outer for outer in within):
        return
    if isinstance(value, CodeType):
        yield value.co_code, value.co_names
        parts = list(value.co_consts)
    elif isinstance(value, ModuleType) and value.__name__.startswith("copy of "):
        parts = [part for name, part in sorted(vars(value).items()) if not name.startswith("__")]
    elif isinstance(value, FunctionType) and _is_users(value):
        names = names_in(value.__code__, "LOAD_GLOBAL")
        parts = [value.__code__, value.__defaults__, *map(value.__globals__.get, names)]
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
    elif isinstance(value, ModuleType) or callable(value):
        yield getattr(value, "__name__", None)
        return
    else:
        yield value.tobytes() if hasattr(value, "tobytes") else value
        return
    for part in parts:
        yield from _essence(part, (*within, value))
