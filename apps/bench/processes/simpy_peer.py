"""Usage: simpy_peer.py SERVERS LOAD END

M/M/c with a process for each customer. Prints the seconds, the customers and their mean stay.
"""

import random
import sys
import time
from collections.abc import Iterator

import simpy


def main(servers: int, load: float, end: float) -> None:
    env = simpy.Environment()
    resource = simpy.Resource(env, servers)
    exponential = random.Random(1).expovariate
    served = 0
    total = 0.0

    def customer() -> Iterator[object]:
        nonlocal served, total
        arrival = env.now
        with resource.request() as request:
            yield request
            yield env.timeout(exponential(1.0))
        served += 1
        total += env.now - arrival

    def arrivals() -> Iterator[object]:
        while True:
            yield env.timeout(exponential(load))
            env.process(customer())

    env.process(arrivals())
    start = time.perf_counter()
    env.run(end)
    print(time.perf_counter() - start, served, total / served)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]))
