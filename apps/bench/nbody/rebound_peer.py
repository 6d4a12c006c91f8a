"""Usage: rebound_peer.py BODIES.npy OUT.npy JOB ARGUMENTS...

Runs one job with REBOUND, prints its seconds, and saves the final bodies. G is 1.

  direct SOFTENING DT            one leapfrog step with the direct sum
  tree THETA DT                  the same with the tree, on bodies that are sorted for it
  whfast KERNEL DT STEPS         with correctors, and synchronised only at the end
  ias15 UNTIL
"""

import sys
import time

import numpy as np
import rebound


def morton_order(positions: np.ndarray) -> np.ndarray:
    low = positions.min(axis=0)
    cells = ((positions - low) / (positions - low).max() * (2**21 - 1)).astype(np.int64)
    keys = np.zeros(len(cells), dtype=np.int64)
    for bit in range(21):
        for axis in range(3):
            keys |= (cells[:, axis] >> bit & 1) << (3 * bit + axis)
    return np.argsort(keys)


def main(source: str, target: str, job: str, *arguments: str) -> None:
    bodies = np.load(source)
    order = morton_order(bodies[:, 1:4]) if job == "tree" else np.arange(len(bodies))
    simulation = rebound.Simulation()
    steps = 1
    if job in ("direct", "tree"):
        simulation.integrator = "leapfrog"
        simulation.dt = float(arguments[1])
    if job == "direct":
        simulation.softening = float(arguments[0])
    elif job == "tree":
        simulation.root_size = 2.01 * np.abs(bodies[:, 1:4]).max()
        simulation.gravity = "tree"
        simulation.opening_angle2 = float(arguments[0]) ** 2
    elif job == "whfast":
        simulation.integrator = "whfast"
        simulation.integrator.kernel = arguments[0]
        simulation.integrator.corrector = 11
        simulation.integrator.safe_mode = 0
        simulation.dt = float(arguments[1])
        steps = int(arguments[2])
    for m, x, y, z, vx, vy, vz in bodies[order].tolist():
        simulation.add(rebound.Particle(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz))
    if (bodies[:, 0] == 0).any():
        simulation.N_active = int((bodies[:, 0] > 0).sum())

    start = time.perf_counter()
    if job == "ias15":
        simulation.integrate(float(arguments[0]))
    else:
        simulation.steps(steps)
        simulation.synchronize()
    print(time.perf_counter() - start)

    state = np.empty((len(bodies), 6))
    simulation.serialize_particle_data(xyzvxvyvz=state)
    bodies[order, 1:] = state
    np.save(target, bodies)


if __name__ == "__main__":
    main(*sys.argv[1:])
