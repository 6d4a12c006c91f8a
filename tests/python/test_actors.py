import asyncio
import dataclasses
import operator
import pickle
import traceback

import numpy as np
import pytest

import orrery
from orrery import run, spawn, spawn_array, spawn_group


class Echo:
    def __init__(self, greeting=None):
        self.heard = [] if greeting is None else [greeting]

    def echo(self, value):
        return value

    def hear(self, value):
        self.heard.append(value)

    def tell(self):
        return self.heard

    def fail(self, error):
        raise error

    async def relay(self, other, value):
        await orrery.sleep(0.001)
        self.hear(await other.ask(Echo.echo, value))

    async def ask_self(self):
        await orrery.this_actor().ask(Echo.tell)


class Person:
    def __init__(self, start=0):
        self.value = start + orrery.this_index()
        self.friend = None

    def get(self):
        return self.value

    def befriend(self):
        people = orrery.this_array()
        self.friend = people[(orrery.this_index() + 1) % len(people)]

    async def friends_value(self):
        return await self.friend.ask(Person.get)

    def add(self, amount):
        self.value += amount


@dataclasses.dataclass
class Parcel:
    name: str
    data: np.ndarray


def last():
    return orrery.node_count() - 1


def test_messages_keep_their_order_behind_a_method_that_waits(nodes):
    async def main():
        first, second = spawn(Echo, "hi", node=last()), spawn(Echo, node=0)
        first.send(Echo.relay, second, "relayed")
        for number in range(100):
            first.send(Echo.hear, value=number)
        return await first.ask(Echo.tell)

    assert run(main()) == ["hi", "relayed", *range(100)]


def test_plain_values_arrive_as_they_were(nodes):
    echo = spawn(Echo, node=last())
    values = [None, True, -(2**63), 2**80, -0.0, 5e-324, "ü\0", "\ud800", b"\0" * 300, (), {1, 2}]
    values += [[1, (2, {"a": [None]})], 1 + 2j, np.float32(3), range(3), type(None), echo]
    for value in values:
        back = echo.ask(Echo.echo, value).result()
        assert (type(back), repr(back), back) == (type(value), repr(value), value)


def test_parts_that_are_one_object_stay_so(nodes):
    ring = [np.arange(3)] * 2
    ring.append(ring)
    back = spawn(Echo, node=last()).ask(Echo.echo, ring).result()
    assert back[0] is back[1] and back[2] is back


ARRAYS = [
    np.arange(100_000.0).reshape(100, -1),
    np.arange(6000, dtype=">i2").reshape(60, 100).T,
    np.arange(20)[::-3],
    np.array([True, False]),
    np.array(1 + 2j),
    np.zeros((0, 3), np.float16),
]


def test_arrays_are_copied_and_not_pickled(nodes, monkeypatch):
    echo = spawn(Echo, node=last())
    monkeypatch.setattr(orrery._pickling, "dumps", None)
    monkeypatch.setattr(orrery._pickling, "loads", None)
    for array in ARRAYS:
        back = echo.ask(Echo.echo, {"array": array}).result()["array"]
        np.testing.assert_array_equal(back, array, strict=True)
        assert back.flags.writeable and back.flags.aligned and not np.shares_memory(back, array)


def test_an_array_in_an_object_stays_out_of_its_pickle(nodes):
    parcel = Parcel("big", ARRAYS[0])
    assert len(orrery._pickling.dumps(parcel)[0]) < 1000
    odd = [np.array(["a", "bc"]), np.array([None, 1]), np.arange(2).astype("M8[s]")]
    back, *others = spawn(Echo, node=last()).ask(Echo.echo, [parcel, *odd]).result()
    for got, sent in zip([back.data, *others], [parcel.data, *odd], strict=True):
        np.testing.assert_array_equal(got, sent, strict=True)


def test_an_exception_arrives_with_its_traceback_and_the_actor_lives_on(nodes):
    class Fussy(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    echo = spawn(Echo, node=last())
    with pytest.raises(KeyError, match="lost") as caught:
        echo.ask(Echo.fail, KeyError("lost"))
    text = "".join(traceback.format_exception(caught.value))
    assert f"on node {last()}" in text and "in fail\n    raise error" in text

    def fuss(_):
        raise Fussy(1, 2)

    with pytest.raises(orrery.ActorError, match="Fussy: 1 and 2"):
        echo.ask(fuss)
    with pytest.raises(orrery.ActorError, match="StopIteration"):
        echo.ask(Echo.fail, StopIteration())
    assert echo.ask("echo", 1).result() == 1


def test_gather_runs_side_by_side_and_raises_the_first_exception(nodes):
    async def later(seconds, order):
        await orrery.sleep(seconds)
        order.append(seconds)
        return seconds

    async def main():
        order, echo = [], spawn(Echo)
        both = await orrery.gather(later(0.02, order), later(0, order), echo.ask(Echo.echo, 7))
        assert (both, order) == ([0.02, 0, 7], [0, 0.02])
        with pytest.raises(OSError):
            await orrery.gather(later(1000, order), echo.ask(Echo.fail, OSError()))
        return orrery.sleep(1000)

    with pytest.raises(RuntimeError, match="cancelled"):
        run(main()).result()


def test_timers_timeouts_and_ends(nodes):
    async def main():
        echo = spawn(Echo, node=last())
        echo.send_after(0.002, Echo.hear, "late")
        echo.send(Echo.hear, "soon")
        await echo.room()
        await orrery.quiescence()
        assert await echo.ask(Echo.tell) == ["soon", "late"]
        with pytest.raises(TimeoutError):
            await echo.ask_within(0.001, lambda _: asleep(0.05))
        end = echo.ended()
        echo.send(Echo.fail, ValueError("fatal"))
        assert isinstance(await end, ValueError)
        with pytest.raises(orrery.ActorError, match="ended"):
            await echo.ask(Echo.tell)

    async def asleep(seconds):
        await orrery.sleep(seconds)

    run(main())


def test_arrays_reduce_in_order_and_to_the_same_bits(nodes):
    async def main():
        people = await spawn_array(Person, 8, start=1, layout="cyclic")
        people.broadcast(Person.add, 10)
        await people.for_each(Person.add, -10)
        assert await people.map(Person.get) == list(range(1, 9))
        assert await people.reduce(lambda it: str(it.value), sum) == "12345678"
        assert await people.reduce(Person.get, max) == 8
        assert await people.grow(1) == 8 and await people[-1].ask(Person.get) == 9
        return await people.reduce(lambda it: 1 / it.value)

    a, b, c, d, e, f, g, h, i = (1 / n for n in range(1, 10))
    assert run(main()) == (((a + b) + (c + d)) + ((e + f) + (g + h))) + i


def test_elements_migrate_and_are_saved_with_their_refs(nodes, tmp_path):
    people = spawn_array(Person, 4).result()
    people.for_each(Person.befriend)
    people.for_each(Person.add, 100)
    people.migrate(0, last())
    assert people.node_of(0).result() == last()
    assert people[0].ask(Person.friends_value).result() == 101
    orrery.save(tmp_path, people=people)
    people.destroy()
    again = spawn_array(Person, 4).result()
    orrery.restore(tmp_path, people=again)
    assert again[3].ask(Person.friends_value).result() == 100


class Player:
    async def play(self, me, scale):
        await me.barrier()
        half = await me.split(me.rank % 2, key=-me.rank)
        return (
            await me.all_reduce(np.full(1000, scale * me.rank)),
            await me.scan(str(me.rank)),
            await me.reduce(me.rank + 1, operator.mul, root=2),
            await me.broadcast("news" if me.rank == 1 else None, root=1),
            await me.gather(me.rank),
            await me.scatter("abcdef" if me.rank == 0 else None),
            await me.complete_exchange((me.rank, to) for to in range(me.size)),
            await half.all_gather(me.rank),
        )

    async def stumble(self, me):
        self.me = me
        await me.all_reduce(1 / (me.rank - 3))


def test_collectives(nodes):
    spawn_group(Player, 2).result().destroy()
    group = spawn_group(Player, 6).result()
    with pytest.raises(ZeroDivisionError):
        group.run(Player.stumble)
    with pytest.raises(RuntimeError, match="serves only"):
        group[0].ask(lambda player: player.me.barrier())
    for rank, (total, *rest) in enumerate(group.run(Player.play, 2.0).result()):
        assert (total == 30).all()
        assert rest == [
            "012345"[: rank + 1],
            720 if rank == 2 else None,
            "news",
            list(range(6)) if rank == 0 else [],
            "abcdef"[rank],
            [(source, rank) for source in range(6)],
            [5, 3, 1] if rank % 2 else [4, 2, 0],
        ]


def test_an_actor_can_use_the_libraries(nodes):
    pull = spawn(Echo, node=last()).ask(
        lambda _: orrery.gravity.accelerations([[0, 0, 0], [2, 0, 0]], [0, 8])
    )
    assert pull.result()[0, 0] == pytest.approx(2)


def test_it_works_inside_a_running_event_loop(nodes):
    async def cell():
        echo = spawn(Echo, node=last())

        async def main():
            return await echo.ask(Echo.echo, 1)

        return run(main()) + await echo.ask(Echo.echo, 2)

    assert asyncio.run(cell()) == 3


def test_mistakes_are_named_and_end_nothing(nodes):
    async def foreign():
        await asyncio.sleep(0)

    async def nested():
        run(foreign())

    echo, people = spawn(Echo), spawn_array(Person, 2).result()
    for error, words, mistake in [
        (TypeError, "from a class", lambda: spawn(Echo())),
        (IndexError, "cannot spawn on node 9", lambda: spawn(Echo, node=9)),
        (ValueError, "size", lambda: spawn_array(Person, -1)),
        (TypeError, "unexpected keyword", lambda: spawn_array(Person, 2, colour=1)),
        (IndexError, "no element 2", lambda: people[2]),
        (TypeError, "expected a method", lambda: echo.send(3)),
        (AttributeError, "shout", lambda: echo.ask("shout")),
        (TypeError, "missing 1 required", lambda: echo.ask(Echo.echo)),
        (TypeError, "generator", lambda: echo.ask(Echo.echo, (it for it in []))),
        (TypeError, "Task cannot travel", lambda: echo.ask(lambda _: orrery.sleep(0))),
        (orrery.ActorError, "asked itself", lambda: echo.ask(Echo.ask_self)),
        (ZeroDivisionError, "", lambda: people.reduce(Person.get, lambda a, b: b / a)),
        (TypeError, "not asyncio's", lambda: run(foreign())),
        (TypeError, r"run\(main\(\)\)", lambda: run(foreign)),
        (RuntimeError, "use await", lambda: run(nested())),
        (RuntimeError, "for an element", orrery.this_index),
        (ValueError, "duration", lambda: orrery.sleep(float("nan"))),
        (RuntimeError, "another runtime", lambda: orrery.Ref(bytes(24)).send("echo")),
    ]:
        with pytest.raises(error, match=words or None):
            mistake()
    assert pickle.loads(pickle.dumps(echo)).ask(Echo.echo, 1).result() == 1


def test_a_forgotten_await_is_reported_at_its_line(tmp_path):
    async def main():
        echoes = await spawn_array(Echo, 2)
        echoes[0].ask(Echo.fail, OSError())
        orrery.save(tmp_path, echoes=echoes)

    with pytest.warns(RuntimeWarning, match="never awaited") as caught:
        run(main())
    assert [each.filename for each in caught if each.category is RuntimeWarning] == [__file__] * 2


@pytest.mark.parametrize("beside", [None, {"only a pickle holds a set"}])
def test_the_copy_of_a_read_only_array_can_be_changed(beside):
    fixed = np.frombuffer(bytes(8000))
    copy, _ = spawn(Echo).ask(Echo.echo, (fixed, beside)).result()
    copy += 1
    assert (copy.sum(), fixed.sum()) == (1000, 0)


def test_each_receiver_has_its_own_copy_of_what_a_function_holds(nodes):
    counts = np.zeros(2)
    echoes = spawn_array(Echo, 7).result()
    echoes.for_each(lambda echo: echo.hear(counts))
    sums = echoes.map(lambda echo: operator.iadd(echo.heard[0], 1).sum()).result()
    assert sums == [2] * 7 and not counts.any()
