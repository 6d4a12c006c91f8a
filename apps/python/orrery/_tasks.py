"""Tasks, and what any of them can ask of its node."""

import inspect
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, Generic, TypeVar

from . import _core, _runtime
from ._errors import OutsideTask

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Task(Generic[R_co]):
    """Work that has begun. To await it gives its result, or raises its exception.

    One that is begun outside any task, as in a notebook's cell, has ended by the time it is given.
    """

    __slots__ = ("_convert", "_is_heeded", "_pending")

    def __init__(self, pending: Any, convert: Callable[[Any], R_co] | None = None) -> None:
        self._pending = pending
        self._convert = convert
        self._is_heeded = False

    def __del__(self) -> None:
        if not self._is_heeded and type(self._pending) is _core.Pending:
            warnings.warn(
                "an Orrery task was never awaited, so it may not end, and its exception is lost. "
                "Put await before the call, or use send in place of ask",
                RuntimeWarning,
                stacklevel=2,
            )

    def __await__(self) -> Generator[Any, None, R_co]:
        self._is_heeded = True
        pending = self._pending
        if not pending.is_done():
            yield pending
        result: R_co = pending.result()
        return result if self._convert is None else self._convert(result)

    def __reduce__(self) -> Any:
        self._is_heeded = True
        raise TypeError("a Task cannot travel. Await it, in an `async def`, and send its result")

    def done(self) -> bool:
        """Whether it has ended."""
        return bool(self._pending.is_done())

    def result(self) -> R_co:
        """The result of one that has ended."""
        self._is_heeded = True
        result: R_co = self._pending.result()
        return result if self._convert is None else self._convert(result)


class _Finished:
    def __init__(self, value: object) -> None:
        self._value = value

    def is_done(self) -> bool:
        return True

    def result(self) -> object:
        return self._value


def on_node(function: Callable[..., R], *arguments: object) -> R:
    """Calls the core, in a root task of its own if the caller is in no task."""
    try:
        return function(*arguments)
    except OutsideTask:
        pass
    result: R = _runtime.current()._wait_for(function, *arguments, is_library=False)
    return result


def begin(
    function: Callable[..., _core.Pending],
    *arguments: object,
    convert: Callable[[Any], Any] | None = None,
) -> Task[Any]:
    """The same for a function that starts a task."""
    try:
        return Task(function(*arguments), convert)
    except OutsideTask:
        pass
    value = _runtime.current()._wait_for(function, *arguments, is_library=False)
    return Task(_Finished(value), convert)


def task_of(function: Callable[[], Coroutine[Any, Any, R]]) -> Task[R]:
    """The same for an `async def`."""

    def start() -> _core.Pending:
        _core.this_node()  # Outside a task this raises, before there is a coroutine to forget.
        return _core.begin(function())

    return begin(start)


def gather(*awaited: Awaitable[R]) -> Task[list[R]]:
    """Runs tasks and coroutines side by side, and gives their results in order.

    The first exception is raised at once. The others go on until their actor or run ends.
    """
    for each in awaited:
        if not isinstance(each, Task) and not inspect.iscoroutine(each):
            raise TypeError(f"gather takes tasks and coroutines, as in gather(*tasks), not {each}")
    return task_of(lambda: _gather(awaited))


async def _gather(awaited: tuple[Any, ...]) -> list[Any]:
    tasks = [each if isinstance(each, Task) else Task(_core.begin(each)) for each in awaited]
    return await results_of(tasks)


async def results_of(tasks: list[Task[Any]]) -> list[Any]:
    """In order, or the first exception."""
    for task in tasks:
        task._is_heeded = True
    pending = {id(task): task._pending for task in tasks if type(task._pending) is _core.Pending}
    await Task(_core.join(list(pending.values())))
    return [task.result() for task in tasks]


def sleep(seconds: float) -> Task[None]:
    """Ends after so long, while the node runs other actors. On the switch the time is virtual."""
    return begin(_core.sleep, duration(seconds))


def quiescence() -> Task[None]:
    """Ends when no message is in flight, and no method or timer can send another."""
    return begin(_core.quiescence)


def this_node() -> int:
    """The number of the node that the caller runs on, from 0."""
    return on_node(_core.this_node)


def node_count() -> int:
    """How many nodes there are."""
    return on_node(_core.node_count)


def now() -> float:
    """The seconds since the runtime started. On the switch they are virtual."""
    return on_node(_core.now)


def charge(seconds: float) -> None:
    """On the switch, lets virtual time pass on this node. Elsewhere it does nothing."""
    on_node(_core.charge, duration(seconds))


def duration(seconds: float) -> float:
    """Checks one."""
    if not seconds >= 0:
        raise ValueError(f"a duration is 0 seconds or more, not {seconds}")
    return float(seconds)
