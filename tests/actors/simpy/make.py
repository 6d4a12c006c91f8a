"""Usage: make.py > histories.txt, or make.py MODEL SEED GRAIN to see one history.

The models of ../simpy_test.cpp in SimPy 4.1.1. Times are multiples of 1 / GRAIN, so with a grain
of 1 most things happen at the same time as others. A line of histories.txt has the model, the seed,
the grain, and the length and CRC-32 of the history.
"""

import sys
import zlib

import simpy

END = 400


class World:
    def __init__(self, seed, grain):
        self.env = simpy.Environment()
        self.state = seed
        self.grain = grain
        self.history = []

    def below(self, bound):
        self.state = (self.state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (self.state >> 33) % bound

    def time(self, bound):
        return self.below(bound * self.grain) / self.grain

    def hold(self, bound):
        return self.env.timeout(self.time(bound))

    def note(self, what, who):
        self.history.append(f"{round(self.env.now * self.grain)} {what} {who}\n")


def bank(w):
    """Priorities and reneging."""
    tellers = simpy.PriorityResource(w.env, 2)

    def customer(who):
        w.note("arrives", who)
        priority = w.below(3)
        with tellers.request(priority) as request:
            outcome = yield request | w.env.timeout(1 + w.time(8))
            if request not in outcome:
                w.note("reneges", who)
                return
            w.note("is served", who)
            yield w.hold(9)
            w.note("leaves", who)

    for who in range(10**6):
        w.env.process(customer(who))
        yield w.hold(4)


def shop(w):
    """Interrupts and pre-emption."""
    fitters = simpy.PreemptiveResource(w.env, 2)
    broken = [False] * 5

    def use_fitter(who, priority, work):
        while True:
            with fitters.request(priority) as request:
                began = None
                try:
                    yield request
                    began = w.env.now
                    w.note("has a fitter", who)
                    yield w.env.timeout(work)
                    return
                except simpy.Interrupt as interrupt:
                    w.note("is pre-empted", who)
                    if began is not None:
                        work -= w.env.now - interrupt.cause.usage_since

    def machine(who):
        while True:
            try:
                yield w.env.timeout(1 + w.time(9))
                w.note("makes a part", who)
            except simpy.Interrupt:
                broken[who] = True
                w.note("breaks", who)
                yield from use_fitter(who, who % 2, w.time(8))
                broken[who] = False

    def wear(who, process):
        while True:
            yield w.env.timeout(1 + w.time(25))
            if not broken[who]:
                process.interrupt()

    def chores():
        while True:
            yield from use_fitter(9, 2, 1 + w.time(10))
            w.note("ends a chore", 9)

    for who in range(5):
        w.env.process(wear(who, w.env.process(machine(who))))
    yield from chores()


def line(w):
    """A bounded store, and one with filters."""
    belt = simpy.Store(w.env, 2)
    shelf = simpy.FilterStore(w.env)

    def maker(who):
        for part in range(who, 10**6, 2):
            yield w.hold(4)
            yield belt.put(part)
            w.note("is made", part)

    def painter():
        while True:
            part = yield belt.get()
            w.note("is taken", part)
            yield w.hold(6)
            yield shelf.put(part)

    def packer(kind):
        while True:
            part = yield shelf.get(lambda part: part % 3 == kind)
            w.note("is packed", part)
            yield w.hold(5)

    for who in range(2):
        w.env.process(maker(who))
    for who in range(3):
        w.env.process(painter())
        w.env.process(packer(who))
    yield w.env.timeout(0)


def station(w):
    """A level, a resource and a condition."""
    pumps = simpy.Resource(w.env, 3)
    tank = simpy.Container(w.env, 100, 60)
    running_low = w.env.event()

    def car(who):
        nonlocal running_low
        with pumps.request() as request:
            yield request
            yield tank.get(5 + w.below(30))
            w.note("fills", who)
            if tank.level < 40:
                running_low.succeed()
                running_low = w.env.event()
            yield w.hold(6)
        w.note("leaves", who)

    def tanker():
        while True:
            if tank.level >= 40:
                yield running_low
            w.note("is called", int(tank.level))
            yield w.hold(7)
            yield tank.put(65)
            w.note("delivers", int(tank.level))

    w.env.process(tanker())
    for who in range(10**6):
        w.env.process(car(who))
        yield w.hold(5)


def project(w):
    """Processes that await the first or all of others, with results and deadlines."""
    crew = simpy.Resource(w.env, 3)

    def task(who):
        with crew.request() as request:
            yield request
            yield w.hold(7)
        w.note("is done", who)
        return who

    def job(who):
        a, b = w.env.process(task(who)), w.env.process(task(who + 1))
        first = yield a | b
        w.note("is first", a.value if a in first else b.value)
        yield a & b & w.hold(3)
        w.note("has both", a.value + b.value)
        c = w.env.process(task(who + 2))
        outcome = yield c | w.env.timeout(w.time(6) + 1 / 4096)
        w.note("is in time" if c in outcome else "is late", who)

    for who in range(0, 10**6, 3):
        w.env.process(job(who))
        yield w.hold(9)


MODELS = {model.__name__: model for model in (bank, shop, line, station, project)}


def history_of(name, seed, grain):
    world = World(seed, grain)
    world.env.process(MODELS[name](world))
    world.env.run(END)
    return world.history


if len(sys.argv) > 1:
    print(end="".join(history_of(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
else:
    for name in MODELS:
        for seed in range(10):
            for grain in (1, 2**20):
                lines = history_of(name, seed, grain)
                print(name, seed, grain, len(lines), zlib.crc32("".join(lines).encode()))
