"""Bodies under their own gravity: forces, and every integrator of `orrery nbody`."""

import hashlib
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _core, _runtime, pictures
from ._checks import Reals
from ._errors import RuinedRun
from ._runs import PathLike, Saver

__all__ = ["RuinedRun", "Simulation", "accelerations", "potentials"]

Method = Literal["direct", "tree"]
Precision = Literal["f64", "f32"]
Integrator = Literal[
    "leapfrog", "euler", "hermite", "block-hermite", "wisdom-holman", "gauss-legendre"
]


@dataclass(frozen=True)
class _Model:
    """The library's `Model`, but for its end."""

    softening: float
    method: str
    force_error: float
    G: float = 1.0
    integrator: str = "leapfrog"
    precision: str = "f64"
    dt: float = 0.0
    accuracy: float = 0.004
    max_energy_error: float = 0.01


def accelerations(
    positions: ArrayLike,
    masses: ArrayLike,
    softening: float = 0,
    method: Method = "direct",
    *,
    force_error: float = 5e-3,
) -> Reals:
    """The acceleration of each body by all the others, with G = 1, in the shape (n, 3).

    `softening` is Plummer's length. With the "tree", 99% of the relative errors are below
    `force_error`.
    """
    model = _model(softening, method, force_error)
    return _field(_bodies(positions, None, masses, model), model)[:, :3].copy()


def potentials(
    positions: ArrayLike,
    masses: ArrayLike,
    softening: float = 0,
    method: Method = "direct",
    *,
    force_error: float = 5e-3,
) -> Reals:
    """The potential of all the others at each body, likewise."""
    model = _model(softening, method, force_error)
    return _field(_bodies(positions, None, masses, model), model)[:, 3].copy()


def _for_crowd(bodies: int, options: dict[str, Any]) -> dict[str, Any]:
    """A large generated system takes the tree, as under `orrery nbody`."""
    suits_tree = options.get("integrator") in (None, "leapfrog", "euler")
    return {"method": "tree", **options} if bodies > 50_000 and suits_tree else options


class Simulation:
    """Bodies that move. Between runs they are NumPy's arrays, which can be changed and pickled.

    With neither `integrator` nor `dt`, it chooses both to suit the bodies. With `dt` alone, it
    takes leapfrog steps. If the energy has changed by more than the share `max_energy_error` since
    the bodies were given, a run raises `RuinedRun`, and leaves them as they were.
    """

    def __init__(
        self,
        positions: ArrayLike,
        velocities: ArrayLike,
        masses: ArrayLike,
        *,
        G: float = 1,
        softening: float = 0,
        method: Method = "direct",
        integrator: Integrator | None = None,
        dt: float | None = None,
        precision: Precision = "f64",
        accuracy: float | None = None,
        force_error: float = 5e-3,
        max_energy_error: float = 0.01,
    ) -> None:
        model = replace(
            _model(softening, method, force_error),
            G=_positive("G", G),
            precision=_checks.one_of("precision", precision, get_args(Precision)),
            dt=0.0 if dt is None else _positive("dt", dt),
            max_energy_error=_positive("max_energy_error", max_energy_error),
        )
        self._bodies = _bodies(positions, velocities, masses, model)
        if len(self._bodies) == 0:
            raise ValueError("a simulation needs at least one body")
        if integrator is not None:
            name = _checks.one_of("integrator", integrator, get_args(Integrator))
            model = replace(model, integrator=name)
        self._given = model
        self._chooses = integrator is None and dt is None
        self._accuracy = None if accuracy is None else _positive("accuracy", accuracy)
        self._untouched: Reals  # The bodies as they were chosen for, or as a run has left them.
        self._first: Reals  # The bodies as they were last given or changed.
        self._first_energies: tuple[float, float] | None
        self._suit(self._bodies)
        self._saver = Saver()
        #: The time and the number of steps since the start.
        self.time: float = 0.0
        self.steps: int = 0

    @classmethod
    def plummer(cls, bodies: int, seed: int = 1, **options: Any) -> Self:
        """Equal masses drawn from Plummer's model, in Hénon's units."""
        count = _checks.whole_number("bodies", bodies, 1, 2**32 - 1)
        return cls._of(_core.plummer(count, _checks.seed_number(seed)), _for_crowd(count, options))

    @classmethod
    def galaxies(cls, bodies: int, seed: int = 1, **options: Any) -> Self:
        """Two discs around heavy cores, on an orbit that draws out tidal tails."""
        count = _checks.whole_number("bodies", bodies, 2, 2**32 - 1)
        return cls._of(_core.galaxies(count, _checks.seed_number(seed)), _for_crowd(count, options))

    @classmethod
    def solar_system(cls, **options: Any) -> Self:
        """The Sun and eight planets on 1 January 2000, in au, years and solar masses."""
        return cls._of(_core.solar_system(), options)

    @classmethod
    def _of(cls, scenario: tuple[bytes, float, float], options: dict[str, Any]) -> Self:
        bodies = np.frombuffer(scenario[0]).reshape(-1, 7)
        options = {"G": scenario[1], "softening": scenario[2], **options}
        return cls(bodies[:, 1:4], bodies[:, 4:], bodies[:, 0], **options)

    @property
    def masses(self) -> Reals:
        """In the shape (n,)."""
        return self._bodies[:, 0]

    @masses.setter
    def masses(self, values: ArrayLike) -> None:
        self._bodies[:, 0] = _checks.one_each("masses", values, len(self._bodies))

    @property
    def positions(self) -> Reals:
        """In the shape (n, 3). A run gives a new array, and leaves this one as it is."""
        return self._bodies[:, 1:4]

    @positions.setter
    def positions(self, values: ArrayLike) -> None:
        self._bodies[:, 1:4] = _checks.vectors("positions", values, len(self._bodies))

    @property
    def velocities(self) -> Reals:
        """Likewise."""
        return self._bodies[:, 4:]

    @velocities.setter
    def velocities(self, values: ArrayLike) -> None:
        self._bodies[:, 4:] = _checks.vectors("velocities", values, len(self._bodies))

    @property
    def integrator(self) -> str:
        """The one that was given, or chosen."""
        return self._model.integrator

    def run(
        self,
        until: float | None = None,
        *,
        steps: int | None = None,
        checkpoint: PathLike | None = None,
        every: int | None = None,
    ) -> None:
        """Integrates to exactly the time `until`, which may be earlier, or for so many `steps`.

        With a `checkpoint`, it saves there on a signal, and at its end or `every` so many steps.
        The same script then carries on from there, to the same bits.
        """
        if (until is None) == (steps is None):
            raise TypeError("give either until or steps")
        span = 0.0 if until is None else _checks.real_number("until", until) - self.time
        count = -1 if steps is None else _checks.whole_number("steps", steps)
        if count == 0 or (steps is None and span == 0):
            return
        bodies = _bodies(self.positions, self.velocities, self.masses, self._model)
        if not np.array_equal(bodies, self._untouched):
            self._suit(bodies)
        clock = np.zeros(2)
        saving = self._saver.for_call(checkpoint, every, self._settings)
        try:
            _runtime.current()._wait_for(
                _core.integrate, bodies, clock, self._model, count, span, saving
            )
            self._check_drift(bodies, self.time + clock[0])
        except RuinedRun:
            clock[1] = 0
            raise
        finally:
            if clock[1] > 0:
                self._bodies, self._untouched = bodies, bodies.copy()
                has_landed = until is not None and clock[0] == span
                self.time = float(
                    until if until is not None and has_landed else self.time + clock[0]
                )
                self.steps += int(clock[1])
                self._saver.end_call(checkpoint)

    def energy(self) -> float:
        """Kinetic and potential. It costs about as much as a step."""
        return sum(self._energies(self._bodies))

    def picture(self, pixels: int = 512, radius: float | None = None) -> pictures.Picture:
        """The bodies as seen along z, out to `radius` from their middle."""
        return pictures.density(self.positions, pixels, radius)

    def _suit(self, bodies: Reals) -> None:
        """Chooses what was not given."""
        model = self._given
        if self._chooses:
            name, fitting = _core.best_integrator(bodies, model)
            model = replace(model, integrator=name, accuracy=fitting)
        if self._accuracy is not None:
            model = replace(model, accuracy=self._accuracy)
        self._model = replace(model, dt=_core.settled_step(bodies, model))
        self._untouched = self._first = bodies.copy()
        self._first_energies = None

    def _energies(self, bodies: Reals) -> tuple[float, float]:
        """Kinetic, and potential."""
        potential = _field(bodies, replace(self._model, precision="f64"))[:, 3]
        masses, squares = bodies[:, 0], np.square(bodies[:, 4:]).sum(axis=1)
        return float(masses @ squares / 2), float(masses @ potential / 2)

    def _check_drift(self, bodies: Reals, time: float) -> None:
        """The core judges one run. This judges them together, by the same measure."""
        if self._untouched is self._first:
            return
        self._first_energies = self._first_energies or self._energies(self._first)
        kinetic, potential = self._first_energies
        change = abs(sum(self._energies(bodies)) - (kinetic + potential))
        scale = max(abs(kinetic + potential), 0.01 * abs(potential))
        if change > self._model.max_energy_error * scale > 0:
            raise RuinedRun(
                f"time {time:g}: over several runs the energy has changed by {change / scale:.2%}; "
                "give a shorter dt, another integrator, or a larger max_energy_error"
            )

    def _settings(self) -> dict[str, object]:
        settings = asdict(self._model)
        del settings["max_energy_error"]
        return {"the first bodies' hash": hashlib.sha256(self._bodies.data).hexdigest(), **settings}


def _positive(name: str, value: float) -> float:
    return _checks.real_number(name, value, 0, above=True)


def _model(softening: float, method: str, force_error: float) -> _Model:
    return _Model(
        _checks.real_number("softening", softening, 0),
        _checks.one_of("method", method, get_args(Method)),
        _positive("force_error", force_error),
    )


def _bodies(
    positions: ArrayLike, velocities: ArrayLike | None, masses: ArrayLike, model: _Model
) -> Reals:
    """A row of mass, position and velocity for each."""
    places = _checks.vectors("positions", positions)
    bodies = np.zeros((len(places), 7))
    bodies[:, 0] = _checks.one_each("masses", masses, len(places))
    bodies[:, 1:4] = places
    if velocities is not None:
        bodies[:, 4:] = _checks.vectors("velocities", velocities, len(places))
    if model.softening == 0 and (pair := _checks.coincident(places, bodies[:, 0] > 0)):
        raise ValueError(
            f"bodies {pair[0]} and {pair[1]} are in one place, and there is no softening"
        )
    return bodies


def _field(bodies: Reals, model: _Model) -> Reals:
    """A row of acceleration and potential for each."""
    field = np.zeros((len(bodies), 4))
    if len(bodies) > 1:
        plain = replace(model, integrator="leapfrog")
        _runtime.current()._wait_for(_core.gravity_field, bodies, plain, field)
    if not np.isfinite(field).all():
        body = np.argwhere(~np.isfinite(field))[0, 0]
        raise OverflowError(f"the pull on body {body} does not fit in a float: soften it")
    return field
