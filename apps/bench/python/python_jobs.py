"""Usage: python_jobs.py JOB NUMBERS...

Orrery's side of each row. Prints the seconds, and then what is to be checked.
"""

import sys
import time
from typing import Any

import numpy as np

import orrery
from orrery.processes import Resource, Simulation, Tally, hold, now, rng, start


class Counter:
    def next(self, number: int) -> int:
        return number + 1


def round_trips(count: float) -> None:
    async def main() -> None:
        counter = orrery.spawn(Counter, node=1)
        for _ in range(2):  # The first is a warm-up.
            number = 0
            begin = time.perf_counter()
            for _ in range(int(count)):
                number = await counter.ask(Counter.next, number)
            seconds = time.perf_counter() - begin
        print(seconds, number)

    orrery.start(nodes=2, progress=False)
    orrery.run(main())


def heat(side: float, steps: float) -> None:
    rate = 0.2

    def five_point(u: orrery.View) -> Any:
        return (1 - 4 * rate) * u[0, 0] + rate * (u[0, -1] + u[0, 1] + u[-1, 0] + u[1, 0])

    orrery.start(nodes=2, progress=False)
    angle = np.pi / (side + 1)
    wave = np.sin(angle * np.arange(1, side + 1))
    plate = orrery.Lattice(np.outer(wave, wave))
    begin = time.perf_counter()
    plate.step(five_point, 0)
    compiling = time.perf_counter() - begin
    plate.step(five_point, int(steps) // 8)
    begin = time.perf_counter()
    plate.step(five_point, int(steps))
    seconds = time.perf_counter() - begin
    amplitude = (1 - 8 * rate * np.sin(angle / 2) ** 2) ** plate.generation
    print(seconds, np.abs(plate.read() - amplitude * np.outer(wave, wave)).max(), compiling)


class Queue:
    def __init__(self, servers: int, load: float) -> None:
        self.desks = Resource("desks", servers)
        self.stay = Tally("stay")
        self.load = load

    async def customer(self) -> None:
        arrival = now()
        with await self.desks.acquire():
            await hold(rng().exponential())
        self.stay.add(now() - arrival)

    async def run(self) -> None:
        while True:
            await hold(rng().exponential(1 / self.load))
            start(self.customer())


def queue(servers: float, load: float, end: float) -> None:
    simulation = Simulation(Queue, int(servers), load)
    begin = time.perf_counter()
    simulation.run(end)
    print(time.perf_counter() - begin, simulation.model.stay.count, simulation.model.stay.mean)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(float, sys.argv[2:]))
