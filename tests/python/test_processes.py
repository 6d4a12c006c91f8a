import ast
import asyncio
import functools
import gc
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import orrery
from orrery.processes import (
    Condition,
    Counter,
    Interrupted,
    Level,
    Resource,
    Simulation,
    Store,
    Tally,
    TimeWeighted,
    all_of,
    first_of,
    hold,
    now,
    replicate,
    rng,
    start,
)


class Queue:
    def __init__(self, servers=2, gap=1.0, name="plain"):
        self.desks = Resource("desks", servers)
        self.stay = Tally("stay")
        self.gap, self.name = gap, name

    async def customer(self, service):
        arrival = now()
        with await self.desks.acquire():
            await hold(service)
        self.stay.add(now() - arrival)

    async def run(self):
        while True:
            await hold(rng().exponential(self.gap))
            start(self.customer(rng("service").exponential()))

    def report(self):
        return {"letters": len(self.name)}


def simulate(story):
    """Runs one process, and gives its result."""

    class Model:
        async def run(self):
            self.result = await story()

    simulation = Simulation(Model)
    simulation.run()
    return simulation.model.result


def test_replications_agree_with_erlang_and_with_each_other(nodes, first={}):  # noqa: B006
    study = replicate(
        Queue, 8, warm_up=20, until=500, vary={"servers": [2, 3], "name": ["a", "bc"]}
    )
    for servers, stay in [(2, 4 / 3), (3, 23 / 22)]:
        found = study.estimate("stay", servers=servers, name="a")
        assert abs(found.mean - stay) < 2 * found.half_width < 0.4
    assert study.difference("stay", *study.settings[::2]).low > 0
    assert first.setdefault("stay", study["stay"]) == study["stay"]

    means = pd.DataFrame(study).groupby(["servers", "name"]).mean()
    summary = pd.DataFrame(study.summary()).set_index(["servers", "name", "measure"])
    assert means.loc[(3, "bc"), "letters"] == 2
    assert means.loc[(2, "a"), "stay"] == pytest.approx(summary.loc[(2, "a", "stay"), "mean"])


def test_an_experiment_runs_what_is_missing_and_refuses_a_changed_model(tmp_path):
    class Marked(Queue):
        def report(self):
            with open(tmp_path / "runs", "a") as runs:
                runs.write("x")
            return {"mark": mark}

    mark = 1
    for replications in (2, 4):
        study = replicate(Marked, replications, until=5, checkpoint=tmp_path / "saved")
    assert (tmp_path / "runs").read_text() == "xx" + "x" + "xx"  # A saved one is checked.
    assert study["mark"] == [1] * 4 and "<svg" in study.plot("mark")._repr_svg_()
    mark = 2
    with pytest.raises(orrery.CheckpointError, match="its mark was 1 when saved, and is 2 now"):
        replicate(Marked, 4, until=5, checkpoint=tmp_path / "saved")


def test_priorities_patience_and_pre_emption():
    async def story():
        desk, log = Resource("desk"), []

        async def visit(name, **options):
            try:
                with await desk.acquire(**options) as claim:
                    log.append((name, now(), bool(claim)))
                    await hold(10 if claim else 0)
            except Interrupted as cause:
                log.append((name, now(), cause.held_since))

        start(visit("first", priority=5))
        await hold(1)
        others = [start(visit("hasty", priority=6, patience=2)), start(visit("last", priority=7))]
        await hold(3)
        await all_of(visit("urgent", preempt=True), *others)
        return log

    assert simulate(story) == [
        ("first", 0, True),
        ("hasty", 3, False),
        ("first", 4, 0),
        ("urgent", 4, True),
        ("last", 14, True),
    ]


def test_a_claim_in_no_variable_is_held_to_the_end_of_its_process():
    async def story():
        desk = Resource("desk")

        async def visit():
            await desk.acquire()
            await hold(3)
            return now()

        return await all_of(visit(), visit())

    assert simulate(story) == (3, 6)


def test_stores_levels_conditions_and_combinations():
    async def story():
        shelf, tank, bell = Store(capacity=2), Level(initial=1), Condition()
        assert await first_of(shelf.get(), hold(2)) == (1, None)
        await all_of(shelf.put((1, 2)), shelf.put(None))
        assert not shelf.try_put(3) and shelf.items == ((1, 2), None)
        assert await shelf.get(lambda item: item is None) is None
        assert await shelf.get() == (1, 2)

        async def fill():
            for _ in range(3):
                await hold(1)
                await tank.put(1)
                bell.notify()

        filler = start(fill())
        await bell.until(lambda: tank.amount == 3)
        assert now() == 4
        await tank.get(4)
        await filler
        return now(), tank.amount, filler.is_alive

    assert simulate(story) == (5, 0, False)


def test_interrupts_cancelling_and_exceptions_between_processes():
    async def story():
        log = []

        async def sleeper():
            try:
                await hold(100)
            finally:
                log.append(now())

        first, second = start(sleeper()), start(sleeper())
        await hold(1)
        first.interrupt("wake up")
        with pytest.raises(Interrupted, match="wake up"):
            await first
        await hold(1)
        second.cancel()
        return log

    assert simulate(story) == [1, 2]


def test_statistics_and_what_outlives_its_simulation():
    class Model:
        async def run(self):
            self.desk, stock, sales = Resource("desk"), TimeWeighted("stock", 4), Counter("sales")
            self.claim, self.sleeper = await self.desk.acquire(), start(self.wait())
            await hold(1)
            stock.set(0)
            sales.add(2)

        async def wait(self):
            await self.desk.acquire()

    simulation = Simulation(Model)
    simulation.run(until=4)
    measures, model = simulation.measures(), simulation.model
    assert (simulation.now, measures["stock"], measures["sales"]) == (4, 1, 2)
    assert simulation.waiting() == "process #2 waits for desk (held by an ended process)\n"
    del simulation
    gc.collect()
    assert not model.claim and not model.sleeper.is_alive
    with pytest.raises(RuntimeError, match="gone"):
        model.desk.acquire(), model.desk.in_use


def test_mistakes():
    async def forgetful():
        hold(1)

    async def negative():
        await hold(-1)

    async def real_time():
        await asyncio.sleep(0)

    async def no_call():
        start(negative)

    async def untested():
        return bool(Resource("desk").acquire())

    async def stranger():
        await other.model.desks.acquire()

    other = Simulation(Queue)
    for error, words, story in [
        (RuntimeError, r"hold\(...\) .* never awaited", forgetful),
        (ValueError, "-1", negative),
        (TypeError, "simulated time", real_time),
        (TypeError, "call of an `async def`", no_call),
        (TypeError, "await before", untested),
        (RuntimeError, "its own model", stranger),
    ]:
        with pytest.raises(error, match=words):
            simulate(story)
    for error, words, mistake in [
        (RuntimeError, "not an instance", Queue),
        (TypeError, "async def run", lambda: Simulation(object)),
        (ValueError, "capacity of -1", lambda: Simulation(Queue, -1)),
        (TypeError, "doctors", lambda: replicate(Queue, 2, vary={"doctors": [1]})),
        (ValueError, "warm-up", lambda: replicate(Queue, 2, warm_up=5, until=1)),
        (KeyError, "no measure", lambda: replicate(Queue, 2, until=1).estimate("stays")),
    ]:
        with pytest.raises(error, match=words):
            mistake()
    with pytest.raises(ValueError) as caught:
        replicate(Queue, 2, until=1, vary={"gap": [math.pi, -1], "name": ["a"]})
    assert "of gap = -1, name = 'a'" in str(caught.value.__cause__)


def test_a_stream_is_philox_and_travels():
    stream = orrery.Random(5, 6)
    expected = np.random.Generator(np.random.Philox(key=[5, 6], counter=2**256 - 1)).random(6)
    first = [stream.uniform() for _ in range(3)]
    stream = pickle.loads(pickle.dumps(stream))
    assert first + [stream.uniform() for _ in range(3)] == expected.tolist()


def test_the_stubs_name_all_of_the_core():
    def names_in(body):
        named = (getattr(node, "target", node) for node in body)
        return {getattr(node, "name", getattr(node, "id", "_")): node for node in named}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stubs = names_in(ast.parse(Path(orrery.__file__).with_name("_core.pyi").read_text()).body)
    assert public(stubs) == public(dir(orrery._core))
    for name, node in stubs.items():
        if isinstance(node, ast.ClassDef):
            assert public(names_in(node.body)) == public(dir(getattr(orrery._core, name)))


class Demand:
    def __init__(self, table):
        self.table = table

    async def run(self):
        pass

    def report(self):
        return {"total": np.sum(self.table)}


@pytest.mark.parametrize(
    "bound", [lambda it: functools.partial(Demand, it), lambda it: lambda: Demand(it)]
)
def test_a_checkpoint_is_refused_for_a_models_other_arguments(bound, tmp_path):
    for _ in range(2):
        assert replicate(bound([1, 2]), 2, checkpoint=tmp_path)["total"] == [3, 3]
    with pytest.raises(orrery.CheckpointError, match="arguments"):
        replicate(bound([1, 3]), 2, checkpoint=tmp_path)


def test_long_arrays_that_print_alike_are_different_settings(tmp_path):
    none, one = np.zeros(2001), np.eye(1, 2001, 1000)[0]
    replicate(Demand, 2, vary={"table": [none]}, checkpoint=tmp_path)
    study = replicate(Demand, 2, vary={"table": [one, none]}, checkpoint=tmp_path)
    assert [row["mean"] for row in study.summary()] == [1, 0]
    assert study.estimate("total", table=one.copy()).mean == 1


def test_a_later_script_knows_the_settings_of_a_checkpoint(output_of):
    text = """
        from orrery.processes import replicate

        class Policy:
            names = None

        class Model:
            def __init__(self, choice, names): pass
            async def run(self): pass
            def report(self): return {"mark": print("ran") or 1}

        names = {"a", "b", "c", "d"}
        vary = {"choice": [Policy(), lambda: 1, lambda: 2]}
        replicate(lambda choice: Model(choice, names), 1, vary=vary, checkpoint="c")
    """
    assert [output_of(text, PYTHONHASHSEED=seed).count("ran") for seed in "12"] == [3, 1]


def test_each_replication_has_its_own_copy_of_what_a_function_holds(nodes):
    class Eater(Demand):
        async def run(self):
            self.table.pop()

    table = [1] * 9
    assert replicate(lambda: Eater(table), 7)["total"] == [8] * 7


WAITS = []
GENERATOR = np.random.default_rng(1)


def draw_a_delay():
    return GENERATOR.random()


class Careless:
    made = 0

    def __init__(self, fault):
        self.fault = fault

    async def run(self):
        if self.fault == "WAITS":
            WAITS.append(1)
        elif self.fault == "GENERATOR":
            await hold(draw_a_delay())
        elif self.fault == "numpy.random":
            await hold(np.random.random())
        elif self.fault == "Careless.made":
            Careless.made += 1


def test_a_replication_that_changes_what_it_shares_is_refused(nodes):
    replicate(Careless, 7, vary={"fault": ["none"]})
    for fault in ("WAITS", "GENERATOR", "numpy.random", "Careless.made"):
        for replications in (1, 7):
            with pytest.raises(RuntimeError, match=f"has changed .*`{fault}`"):
                replicate(Careless, replications, vary={"fault": [fault]})
