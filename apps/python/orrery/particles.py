"""Atoms under Lennard-Jones forces, as in `orrery md`."""

import hashlib
import os

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _core, _runtime, pictures
from ._checks import Reals
from ._errors import RuinedRun
from ._runs import PathLike, Saver

__all__ = ["LennardJones", "RuinedRun"]

#: A run is ruined if its energy changes by more than this share of the energies in play.
_TOLERATED_DRIFT = 0.05


class LennardJones:
    """Atoms at constant energy, moved by velocity Verlet, in reduced units.

    The `box` is periodic, and runs from the origin to its one or three sides. Without one, space is
    open. The potential is cut at `cutoff`, and not shifted. For a mixture, give each atom one of
    the `types` from 0, and `epsilon` and `sigma` for each type, of which unlike pairs get geometric
    means, or for each pair.
    """

    def __init__(
        self,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        *,
        box: ArrayLike | None = None,
        masses: ArrayLike = 1.0,
        types: ArrayLike = 0,
        epsilon: ArrayLike = 1.0,
        sigma: ArrayLike = 1.0,
        cutoff: float = 2.5,
    ) -> None:
        cutoff = _checks.real_number("cutoff", cutoff, 0, above=True)
        rows = _rows(positions, velocities, masses, types)
        self._laws = _laws(epsilon, sigma, cutoff, int(rows[:, 10].max()) + 1)
        self._count = len(rows)
        self._is_periodic = box is not None
        if box is None:
            self._corner = rows[:, :3].min(axis=0) - cutoff
            self._sides = rows[:, :3].max(axis=0) + cutoff - self._corner
            rows[:, :3] -= self._corner
        else:
            self._corner = np.zeros(3)
            self._sides = _checks.one_each("the sides of the box", box, 3)
            if self._sides.min() < cutoff:
                raise ValueError(f"a side of the box is less than the cutoff, {cutoff}")
            rows[:, :3] %= self._sides
        if pair := _checks.coincident(rows[:, :3]):
            raise ValueError(f"atoms {pair[0]} and {pair[1]} are in one place")
        self._saver = Saver()
        self._runtime = _runtime.current()
        self._gas: _core.Gas = self._runtime._wait_for(
            _core.spawn_gas, tuple(self._sides), self._is_periodic, cutoff, rows, self._laws
        )
        self._runtime._free_with(self, self._gas.destroy)
        self._first_energies = self._conserved_energies()

    def step(
        self,
        steps: int = 1,
        dt: float = 0.005,
        *,
        checkpoint: PathLike | None = None,
        every: int | None = None,
    ) -> None:
        """Takes steps, and raises `RuinedRun` if the total energy has drifted.

        With a `checkpoint`, it saves there on a signal, and at its end or `every` so many steps.
        The same script then carries on from there, to the same bits.
        """
        steps = _checks.whole_number("steps", steps)
        dt = _checks.real_number("dt", dt, 0, above=True)
        saving = self._saver.for_call(checkpoint, every, lambda: self._settings(dt))
        self._runtime._wait_for(self._gas.step, dt, steps, saving)
        self._saver.end_call(checkpoint)
        before, now = self._first_energies, self._conserved_energies()
        scale = before[0] + abs(before[1]) + now[0]
        if not abs(sum(now) - sum(before)) <= _TOLERATED_DRIFT * scale:
            raise RuinedRun(
                f"by step {self.steps} the total energy has gone from {sum(before):.4g} to "
                f"{sum(now):.4g}: take a smaller dt, or move overlapping atoms apart"
            )

    @property
    def steps(self) -> int:
        """How many it has taken."""
        return int(self._runtime._wait_for(self._gas.steps))

    @property
    def positions(self) -> Reals:
        """A copy, in the shape (n, 3) and the order in which the atoms were given."""
        return np.asarray(self._read(0) + self._corner)

    @property
    def velocities(self) -> Reals:
        """Likewise."""
        return self._read(3)

    @property
    def forces(self) -> Reals:
        """Likewise."""
        return self._read(6)

    def kinetic_energy(self) -> float:
        """Of all atoms."""
        return float(self._runtime._wait_for(self._gas.kinetic_energy))

    def potential_energy(self) -> float:
        """Of all pairs within the cutoff."""
        return float(self._runtime._wait_for(self._gas.pair_totals, self._laws)[0])

    def temperature(self) -> float:
        """Of 3n - 3 degrees of freedom."""
        return 2 * self.kinetic_energy() / max(3 * self._count - 3, 1)

    def pressure(self) -> float:
        """From the virial. It needs a box."""
        if not self._is_periodic:
            raise ValueError("atoms in open space have no pressure")
        virial = self._runtime._wait_for(self._gas.pair_totals, self._laws)[1]
        return float((2 * self.kinetic_energy() + virial) / (3 * self._sides.prod()))

    def picture(self, pixels: int = 256) -> pictures.Picture:
        """The atoms as seen along z."""
        return pictures.density(self.positions, pixels)

    def save(self, directory: PathLike) -> None:
        """Replaces the checkpoint in `directory`."""
        self._runtime._wait_for(self._gas.checkpoint, os.fspath(directory), True)

    def restore(self, directory: PathLike) -> None:
        """Takes the state that was saved there, by as many atoms in the same box."""
        self._runtime._wait_for(self._gas.checkpoint, os.fspath(directory), False)
        self._first_energies = self._conserved_energies()

    def _read(self, column: int) -> Reals:
        rows = np.empty((self._count, 11))
        self._runtime._wait_for(self._gas.read, rows)
        return rows[:, column : column + 3].copy()

    def _conserved_energies(self) -> tuple[float, float]:
        """Unlike the potential that is cut, one that is shifted has no jump."""
        laws = self._laws.copy()
        inverse6 = laws[..., 2] ** -3
        laws[..., 3] = inverse6 * (laws[..., 0] * inverse6 - laws[..., 1])
        return self.kinetic_energy(), self._runtime._wait_for(self._gas.pair_totals, laws)[0]

    def _settings(self, dt: float) -> dict[str, object]:
        return {
            "dt": dt,
            "the first atoms' hash": self._runtime._wait_for(self._gas.state_hash),
            "the potential's hash": hashlib.sha256(self._laws.data).hexdigest(),
        }


def _rows(
    positions: ArrayLike, velocities: ArrayLike | None, masses: ArrayLike, types: ArrayLike
) -> Reals:
    """Position, velocity, force, mass and type."""
    places = _checks.vectors("positions", positions)
    count = len(places)
    if count == 0:
        raise ValueError("there are no atoms")
    rows = np.zeros((count, 11))
    rows[:, :3] = places
    if velocities is not None:
        rows[:, 3:6] = _checks.vectors("velocities", velocities, count)
    rows[:, 9] = _checks.one_each("masses", masses, count)
    rows[:, 10] = _checks.one_each("types", types, count)
    if not rows[:, 9].all():
        raise ValueError(f"masses[{np.argmin(rows[:, 9])}] is 0")
    if (rows[:, 10] % 1).any() or rows[:, 10].max() > 999:
        raise ValueError("types are whole numbers from 0 to 999")
    return rows


def _laws(epsilon: ArrayLike, sigma: ArrayLike, cutoff: float, types: int) -> Reals:
    """Repulsion, attraction, the square of the cutoff and a shift, for each pair of types."""

    def by_pair(name: str, given: ArrayLike) -> Reals:
        values = _checks.reals(name, given)
        if (values < 0).any():
            raise ValueError(f"{name} cannot be negative")
        if values.ndim == 0:
            return np.full((types, types), values)
        table = np.sqrt(np.outer(values, values)) if values.ndim == 1 else values
        if table.ndim != 2 or len(table) < types or not np.array_equal(table, table.T):
            raise ValueError(
                f"{name} is one number, one for each of the {types} types, or a symmetric table"
            )
        return table[:types, :types]

    depth, size6 = 4 * by_pair("epsilon", epsilon), by_pair("sigma", sigma) ** 6
    columns = depth * size6 * size6, depth * size6, np.full_like(depth, cutoff**2), 0 * depth
    return np.ascontiguousarray(np.stack(columns, axis=-1))
