"""Groups of actors, and the collectives that they play together."""

import operator
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from . import _core
from ._actors import Array, Ref, binary, callee, spawn_array
from ._checks import whole_number
from ._tasks import Task, begin, task_of

T = TypeVar("T")
R = TypeVar("R")
V = TypeVar("V")
P = ParamSpec("P")


class Member:
    """An actor's place in a group. Every member has to make the same calls, in the same order.

    An operation takes two values, and has to be associative. It is applied in the order of the
    ranks, and grouped in a way that depends on their number alone.
    """

    def __init__(self, place: _core.Place) -> None:
        self._place = place
        self.rank: int = place.rank
        self.size: int = place.size

    def barrier(self) -> Task[None]:
        """Ends at no member before all have called it."""
        return Task(self._place.barrier())

    def broadcast(self, value: V | None = None, root: int = 0) -> Task[V]:
        """Gives every member the root's value."""
        return Task(self._place.broadcast(value, self._rank(root)))

    def all_gather(self, value: V) -> Task[list[V]]:
        """Gives every member's value, by rank."""
        return Task(self._place.all_gather(value))

    def gather(self, value: V, root: int = 0) -> Task[list[V]]:
        """The same at the root, and an empty list elsewhere."""
        return Task(self._place.gather(value, self._rank(root)))

    def scatter(self, values: Iterable[V] | None = None, root: int = 0) -> Task[V]:
        """Gives each member its entry of the root's values."""
        own = self._one_each(values) if self.rank == self._rank(root) else []
        return Task(self._place.scatter(own, root))

    def complete_exchange(self, values: Iterable[V]) -> Task[list[V]]:
        """Takes a value for each member, and gives what each had for this one."""
        return Task(self._place.complete_exchange(self._one_each(values)))

    def reduce(
        self, value: V, operation: Callable[[V, V], V] = operator.add, root: int = 0
    ) -> Task[V | None]:
        """Gives the root all values combined, and the others None."""
        return Task(self._place.reduce(value, binary(operation), self._rank(root)))

    def all_reduce(self, value: V, operation: Callable[[V, V], V] = operator.add) -> Task[V]:
        """Gives every member all values combined."""
        return Task(self._place.all_reduce(value, binary(operation)))

    def scan(self, value: V, operation: Callable[[V, V], V] = operator.add) -> Task[V]:
        """Gives each member the values up to and including its own, combined."""
        return Task(self._place.scan(value, binary(operation)))

    def split(self, colour: int, key: int = 0) -> Task["Member"]:
        """Joins the members of one colour in a group, ranked by key and then by rank."""
        return Task(self._place.split(colour, key), Member)

    def _rank(self, root: int) -> int:
        return whole_number("root", root, most=self.size - 1)

    def _one_each(self, values: Iterable[V] | None) -> list[V]:
        listed = [] if values is None else list(values)
        if len(listed) != self.size:
            raise ValueError(f"{self.size} members need as many values, not {len(listed)}")
        return listed


class Group(Generic[T]):
    """An array whose elements play collectives together. Their indices are their ranks."""

    def __init__(self, members: Array[T], handle: bytes) -> None:
        self.members = members
        self._handle = handle

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, rank: int) -> Ref[T]:
        return self.members[rank]

    def run(
        self,
        method: Callable[Concatenate[T, Member, P], Awaitable[R]],
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> Task[list[R]]:
        """Calls a method of every member, with its `Member` first, and gives the results by rank.

        If one raises, so does this, and the others are cancelled.
        """
        return begin(_core.run_group, self._handle, (callee(method), arguments, keywords))

    def destroy(self) -> Task[None]:
        """Ends the members."""
        return begin(_core.destroy_group, self._handle)


def spawn_group(cls: type[T], size: int, /, *arguments: Any, **keywords: Any) -> Task[Group[T]]:
    """Makes a group, as `spawn_array` makes an array. Any number of members may share a node."""
    size = whole_number("size", size, 1, 2**31 - 1)

    async def make() -> Group[T]:
        members = await spawn_array(cls, size, *arguments, **keywords)
        return Group(members, await Task[bytes](_core.make_group(members._handle)))

    return task_of(make)
