"""What a model's replications share, and so must leave as they found it.

Each node has its own globals. If a replication changed one, the next on that node would start from
the change, and two nodes would draw the same numbers from their copies of a generator.
"""

import contextlib
import functools
import random
from collections.abc import Iterator
from types import FunctionType, ModuleType

import numpy as np

from ._pickling import names_in
from ._runs import fingerprint


class SharedState:
    """The globals and class attributes that a model's own code uses, as they are now."""

    def __init__(self, model: object) -> None:
        while isinstance(model, functools.partial):
            model = model.func
        self._model = model
        self._first = self._fingerprints()

    def check(self) -> None:
        """Raises `RuntimeError` if any has changed."""
        for name, now in self._fingerprints().items():
            if self._first.get(name) != now:
                raise RuntimeError(
                    f"a replication has changed {name}, which it shares with the others on its "
                    "node, so the results would depend on the nodes. Keep state in the model, "
                    "give results by a Tally or by `report`, and draw from rng()"
                )

    def _fingerprints(self) -> dict[str, str]:
        values = {
            "the generator of `random`": random.getstate(),
            "the generator of `numpy.random`": np.random.get_state(legacy=False),
            **dict(_variables_of(self._model, _package_of(self._model), [])),
        }
        found = {}
        for name, value in values.items():
            with contextlib.suppress(Exception):  # Such as an open file.
                found[name] = fingerprint(value)
        return found


def _package_of(code: object) -> str:
    name = code.__name__ if isinstance(code, ModuleType) else getattr(code, "__module__", "")
    return str(name).partition(".")[0]


def _variables_of(code: object, package: str, seen: list[object]) -> Iterator[tuple[str, object]]:
    if _package_of(code) not in (package, "__main__") or any(code is it for it in seen):
        return
    seen.append(code)
    used: dict[str, object] = {}
    if isinstance(code, FunctionType):
        names = names_in(code.__code__, "LOAD_GLOBAL", "STORE_GLOBAL")
        used = {name: code.__globals__.get(name) for name in names}
    elif isinstance(code, type | ModuleType):
        own = {name: it for name, it in vars(code).items() if _is_declared(name, it)}
        used = {f"{code.__name__}.{name}": it for name, it in own.items()}
        used |= {base.__name__: base for base in getattr(code, "__bases__", ())}
    for name, value in used.items():
        inner = value.__func__ if isinstance(value, staticmethod | classmethod) else value
        if isinstance(inner, FunctionType | type | ModuleType):
            yield from _variables_of(inner, package, seen)
        else:
            yield f"`{name}`", value


def _is_declared(name: str, value: object) -> bool:
    """Not among what Python itself keeps in a class or a module."""
    return isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
