"""Usage: rebound_peer.py BODIES.csv SOFTENING DT

Takes one leapfrog step with REBOUND's direct sum. Prints its seconds, then each body's velocity.
"""

import csv
import sys
import time

import rebound


def main(path: str, softening: float, dt: float) -> None:
    simulation = rebound.Simulation()
    simulation.integrator = "leapfrog"
    simulation.gravity = "basic"
    simulation.softening = softening
    simulation.dt = dt
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            simulation.add(m=float(row["mass"]), **{axis: float(row[axis]) for axis in "xyz"})

    start = time.perf_counter()
    simulation.steps(1)
    print(time.perf_counter() - start)
    for particle in simulation.particles:
        print(*particle.vxyz)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]))
