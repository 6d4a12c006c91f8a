"""Actors, which are instances of plain classes, and arrays of them."""

import itertools
import operator
import os
from collections.abc import Awaitable, Callable, Iterator
from types import FunctionType
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, overload

import numpy as np

from . import _core, _pickling
from ._checks import whole_number
from ._errors import OutsideTask
from ._tasks import Task, begin, duration, on_node, results_of, task_of

T = TypeVar("T")
R = TypeVar("R")
P = ParamSpec("P")

_turns = itertools.count(1)


def callee(method: object) -> object:
    """A method travels as its name, and any other function as itself."""
    if type(method) is FunctionType:
        outer, _, name = method.__qualname__.rpartition(".")
        return name if outer and outer[-1] != ">" and name[-1] != ">" else method
    if isinstance(method, property) and method.fget is not None:
        return operator.attrgetter(method.fget.__name__)
    if isinstance(method, str) or callable(method):
        return method
    raise TypeError(f"expected a method, as in ask(Account.withdraw, 30), not {method!r}")


class Ref(Generic[T]):
    """Names an actor. It can be used at once, and be compared, hashed and sent.

    Each way of sending takes a method of the actor's class, and its arguments, which are copied. In
    place of the method there may be its name, or a function that takes the actor first.
    """

    __slots__ = ("_address",)

    def __init__(self, address: bytes) -> None:
        self._address = address

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ref) and self._address == other._address

    def __hash__(self) -> int:
        return hash(int.from_bytes(self._address[8:]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ref, (self._address,)

    def __repr__(self) -> str:
        return f"<orrery.Ref on node {self.node}>"

    @property
    def node(self) -> int:
        """The node that the actor was made on."""
        return _core.node_of_ref(self._address)

    def send(
        self,
        method: Callable[Concatenate[T, P], object] | str,
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> None:
        """Calls a method one way. If that raises, the actor ends, and by default the job."""
        on_node(_core.send, self._address, (callee(method), arguments, keywords))

    def send_after(
        self,
        seconds: float,
        method: Callable[Concatenate[T, P], object] | str,
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> None:
        """Sends later."""
        call = (callee(method), arguments, keywords)
        on_node(_core.send_after, self._address, duration(seconds), call)

    @overload
    def ask(
        self,
        method: Callable[Concatenate[T, P], Awaitable[R]],
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> Task[R]: ...
    @overload
    def ask(
        self, method: Callable[Concatenate[T, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> Task[R]: ...
    @overload
    def ask(self, method: str | property, /, *arguments: Any, **keywords: Any) -> Task[Any]: ...
    def ask(self, method: Any, /, *arguments: Any, **keywords: Any) -> Task[Any]:
        """Calls a method at once. The task gives its result, or raises its exception."""
        call = (callee(method), arguments, keywords)
        try:
            return Task(_core.ask(self._address, call))
        except OutsideTask:
            pass
        return begin(_core.ask, self._address, call)

    def ask_within(
        self, seconds: float, method: Callable[..., Any] | str, /, *arguments: Any, **keywords: Any
    ) -> Task[Any]:
        """Like `ask`, but raises `TimeoutError` if no answer has come in time."""
        call = (callee(method), arguments, keywords)
        return begin(_core.ask_within, self._address, duration(seconds), call)

    def room(self) -> Task[None]:
        """Waits while much of what this node has sent has yet to be taken."""
        return begin(_core.room, self._address)

    def stop(self) -> None:
        """Ends the actor, after what the caller has sent it so far."""
        on_node(_core.stop, self._address)

    def ended(self) -> Task[BaseException | None]:
        """Waits for its end, and gives what ended it, if it failed. The job then goes on."""
        return begin(_core.ended, self._address)


class Array(Generic[T]):
    """Many actors of one class, spread over the nodes. Like a `Ref`, it can be sent."""

    __slots__ = ("_handle",)

    def __init__(self, handle: bytes) -> None:
        self._handle = handle

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self._handle,)

    def __len__(self) -> int:
        return on_node(_core.size, self._handle)

    def __getitem__(self, index: int) -> Ref[T]:
        return Ref(on_node(_core.element, self._handle, self._checked(index)))

    def __iter__(self) -> Iterator[Ref[T]]:
        return (self[index] for index in range(len(self)))

    def broadcast(
        self,
        method: Callable[Concatenate[T, P], object] | str,
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> None:
        """Sends to every element."""
        on_node(_core.broadcast, self._handle, (callee(method), arguments, keywords))

    def for_each(
        self,
        method: Callable[Concatenate[T, P], object] | str,
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> Task[None]:
        """Calls a method of every element, and ends when all have, or the first has raised."""
        return begin(_core.for_each, self._handle, (callee(method), arguments, keywords))

    def map(
        self, method: Callable[..., Any] | str | property, /, *arguments: Any, **keywords: Any
    ) -> Task[list[Any]]:
        """The same, and gives their results, by index."""
        call = (callee(method), arguments, keywords)

        async def ask_all() -> list[Any]:
            return await results_of([Task(_core.ask(ref._address, call)) for ref in self])

        return task_of(ask_all)

    def reduce(
        self,
        method: Callable[..., Any] | str | property,
        operation: Callable[[Any, Any], Any] = operator.add,
        /,
        *arguments: Any,
        **keywords: Any,
    ) -> Task[Any]:
        """Combines their results, two at a time and in the order of the indices.

        Neither the grouping nor the bits depend on the nodes. No elements give None.
        """
        call = (callee(method), arguments, keywords)
        return begin(_core.reduce, self._handle, call, binary(operation))

    def node_of(self, index: int) -> Task[int]:
        """The node that an element lives on."""
        return begin(_core.node_of, self._handle, self._checked(index))

    def migrate(self, index: int, node: int) -> Task[None]:
        """Moves an element. It is constructed anew there, and given its pickled state."""
        return begin(_core.migrate, self._handle, self._checked(index), _node_number(node))

    def balance(self) -> Task[int]:
        """Moves elements so as to even out their time since the last call, and says how many."""
        return begin(_core.balance, self._handle)

    def grow(self, count: int) -> Task[int]:
        """Adds elements, made as the first were, and gives the first new index."""
        return begin(_core.grow, self._handle, whole_number("count", count))

    def destroy(self) -> Task[None]:
        """Ends every element."""
        return begin(_core.destroy, self._handle)

    def _checked(self, index: int) -> int:
        place, size = operator.index(index), len(self)
        if not -size <= place < size:
            raise IndexError(f"an array of {size} has no element {place}")
        return place % size


def binary(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A reduction's operation. Python's `sum` takes no two values, but its meaning is plain."""
    if not callable(operation):
        raise TypeError(f"a reduction takes a function of two values, not {operation!r}")
    return operator.add if operation is sum else operation


def spawn(cls: type[T], /, *arguments: Any, node: int | None = None, **keywords: Any) -> Ref[T]:
    """Makes the actor `cls(*arguments, **keywords)` on a node: by default, on each in turn.

    It takes one call at a time. An `async def` holds up the next until it ends.
    """
    _check_class(cls)

    def make() -> bytes:
        count = _core.node_count()
        place = next(_turns) % count if node is None else _node_number(node)
        return _pickling.with_class_for(
            place, cls, lambda code: _core.spawn(place, code, (arguments, keywords))
        )

    return Ref(on_node(make))


def spawn_array(
    cls: type[T],
    size: int,
    /,
    *arguments: Any,
    layout: Literal["block", "cyclic"] = "block",
    **keywords: Any,
) -> Task[Array[T]]:
    """Makes `size` actors, each of its own copy of the arguments. `this_index()` says which it is.

    With the layout "block" neighbours share a node, and with "cyclic" the nodes take turns.
    """
    _check_class(cls)
    if layout not in ("block", "cyclic"):
        raise ValueError(f'a layout is "block" or "cyclic", not {layout!r}')
    size = whole_number("size", size, most=2**32 - 1)
    return begin(
        _core.spawn_array, size, layout == "cyclic", cls, (arguments, keywords), convert=Array
    )


def this_actor() -> Ref[Any]:
    """The actor whose method or constructor is running."""
    return Ref(_in_actor(_core.this_actor, "this_actor() is for an actor"))


def this_array() -> Array[Any]:
    """The array of the running element."""
    return Array(_in_actor(_core.this_array, "this_array() is for an element of an array"))


def this_index() -> int:
    """The index of the running element."""
    return _in_actor(_core.this_index, "this_index() is for an element of an array")


def save(directory: str | os.PathLike[str], /, **arrays: Array[Any]) -> Task[None]:
    """Waits for quiescence, and replaces the checkpoint in `directory` with these arrays' state."""
    return begin(_core.checkpoint_arrays, _handles_of(arrays), os.fspath(directory), True)


def restore(directory: str | os.PathLike[str], /, **arrays: Array[Any]) -> Task[None]:
    """Gives arrays the state that was saved under their names, on any number of nodes.

    That state is a pickle, so restore only what you trust.
    """
    return begin(_core.checkpoint_arrays, _handles_of(arrays), os.fspath(directory), False)


async def on_every_node(function: Callable[..., object], *arguments: object) -> None:
    """Calls a function once on each node, and on all at the same time."""
    callers = await spawn_array(object, _core.node_count())
    try:
        await callers.for_each(_call, function, *arguments)
    finally:
        await callers.destroy()


def _call(_: object, function: Callable[..., object], *arguments: object) -> None:
    function(*arguments)


def _handles_of(arrays: dict[str, Array[Any]]) -> dict[str, bytes]:
    if not arrays or not all(isinstance(array, Array) for array in arrays.values()):
        raise TypeError("give one or more arrays of actors, as in save(directory, people=people)")
    return {name: array._handle for name, array in arrays.items()}


def _in_actor(function: Callable[[], R], complaint: str) -> R:
    try:
        return function()
    except RuntimeError:
        raise RuntimeError(complaint) from None


def _node_number(node: int) -> int:
    return whole_number("node", node, most=2**31 - 1)


def _check_class(cls: object) -> None:
    if not isinstance(cls, type):
        raise TypeError(f"an actor is made from a class, as in spawn(Account, 100), not {cls!r}")


_core.set_plain_types(np.ndarray, Ref)
