"""An element's state, as it migrates or is saved."""

import io
import pickle
from typing import Any

from . import _pickling
from ._actors import Array, Ref


class _Pickler(_pickling.Pickler):
    """Leaves handles to the core, and the actor itself out."""

    def __init__(self, stream: io.BytesIO, actor: object) -> None:
        super().__init__(stream, 5)
        self.actor = actor
        self.refs: list[bytes] = []
        self.arrays: list[bytes] = []

    def persistent_id(self, obj: object) -> tuple[str, int] | None:
        if isinstance(obj, Ref):
            self.refs.append(obj._address)
            return "ref", len(self.refs) - 1
        if isinstance(obj, Array):
            self.arrays.append(obj._handle)
            return "array", len(self.arrays) - 1
        return ("self", 0) if obj is self.actor else None

    def reduce_class(self, cls: type, *ticket: Any) -> Any:
        return recall_saved, (cls.__module__, cls.__qualname__, *ticket)


def recall_saved(module: str, name: str, key: str, run: int, code: bytes) -> type:
    """A later run has its own classes. Checkpoints name this function, so it has to stay."""
    return _pickling.find_class(key, module, name) or _pickling.recall(key, run, code)


def save(actor: object) -> tuple[bytes, list[bytes], list[bytes]]:
    """Its pickled state, and the `Ref`s and `Array`s in that."""
    stream = io.BytesIO()
    pickler = _Pickler(stream, actor)
    pickler.dump(actor.__getstate__())
    return stream.getvalue(), pickler.refs, pickler.arrays


def restore(actor: Any, pickled: bytes, refs: list[bytes], arrays: list[bytes]) -> None:
    """Gives an actor that has just been constructed the state that `save` took."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, pid: tuple[str, int]) -> object:
            kind, place = pid
            if kind == "self":
                return actor
            return Ref(refs[place]) if kind == "ref" else Array(arrays[place])

    state = Unpickler(io.BytesIO(pickled)).load()
    if hasattr(actor, "__setstate__"):
        actor.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if hasattr(actor, "__dict__"):
        vars(actor).clear()
        vars(actor).update(attributes or {})
    for name, value in slots.items():
        object.__setattr__(actor, name, value)
