"""Devito's heat or wave, on one core. Prints the seconds of one step, and a number to check.

Usage: devito_peer.py heat|wave SIDE STEPS. Blocks are tuned by Devito's most thorough search, and
the faster of the blocked and the unblocked loops counts. Compiling and tuning are not timed.
"""

import sys
from typing import Any

import numpy as np
from devito import Eq, Function, Grid, Operator, TimeFunction, configuration, solve

configuration["log-level"] = "ERROR"
configuration["language"] = "C"


def heat(side: int) -> tuple[Any, Any, Any]:
    grid = Grid(shape=(side, side), extent=(side - 1, side - 1), dtype=np.float64)
    u = TimeFunction(name="u", grid=grid, space_order=2)
    wave = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
    return u, Eq(u.forward, u + 0.2 * u.laplace), np.outer(wave, wave)


def wave(side: int) -> tuple[Any, Any, Any]:
    grid = Grid(shape=(side,) * 3, extent=(side - 1,) * 3, dtype=np.float32)
    u = TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
    courant2 = Function(name="courant2", grid=grid, space_order=8)
    courant2.data[:] = 0.04
    mode = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
    start = mode[:, None, None] * mode[None, :, None] * mode
    step = solve(u.dt2 - courant2 * u.laplace, u.forward).subs(grid.stepping_dim.spacing, 1)
    return u, Eq(u.forward, step), start


def main() -> None:
    side, steps = int(sys.argv[2]), int(sys.argv[3])
    u, equation, start = {"heat": heat, "wave": wave}[sys.argv[1]](side)
    first = u.time_order - 1
    seconds = []
    for options in ({"blockinner": u.grid.dim == 2}, {"blocklevels": 0}):
        operator = Operator(equation, subs=u.grid.spacing_map, opt=("advanced", options))
        u.data[:] = start
        summary = operator.apply(
            time_m=first, time_M=first + steps - 1, autotune=("aggressive", "preemptive")
        )
        seconds.append(sum(section.time for section in summary.values()))
    middle = (side // 2,) * u.grid.dim
    print(min(seconds) / steps, u.data[(first + steps) % (u.time_order + 1)][middle])


if __name__ == "__main__":
    main()
