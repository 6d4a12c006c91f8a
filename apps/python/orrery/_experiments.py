"""A model's runs: one here and now, or replications on all nodes."""

import inspect
import itertools
import math
import numbers
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from . import _checks, _core, _pickling, _runtime
from ._actors import on_every_node
from ._runs import PathLike, Saving, fingerprint
from ._shared_state import SharedState
from ._tasks import Task

M = TypeVar("M")


class Simulation(Generic[M]):
    """One run of `model(*arguments, **keywords)`, in this process.

    If a process raises and none awaits it, so does `run`. The model can then still be read.
    """

    def __init__(
        self, model: Callable[..., M], /, *arguments: Any, seed: int = 1, **keywords: Any
    ) -> None:
        _check_model(model)
        self._core = _core.Simulation(
            lambda: model(*arguments, **keywords), _checks.seed_number(seed)
        )
        #: Its resources and statistics last as long as this simulation does.
        self.model: M = self._core.instance()

    @property
    def now(self) -> float:
        """The simulated time."""
        return self._core.now()

    def run(self, until: float = math.inf) -> None:
        """Does all that is due before `until`, or goes on until nothing more can happen."""
        self._core.run(_end_time(until))

    def measures(self) -> dict[str, float]:
        """What its statistics report now, and its method `report`, if it has one."""
        return self._core.measures()

    def reset_statistics(self) -> None:
        """Has them forget what has happened, as at the end of a warm-up."""
        self._core.reset_statistics()

    def waiting(self) -> str:
        """Who waits for what, a line for each group. Processes are numbered as they started."""
        return _without_places(self._core.waiting())


class Estimate(NamedTuple):
    """A mean over replications, with Student's confidence interval."""

    mean: float
    half_width: float
    replications: int

    @property
    def low(self) -> float:
        """The interval's lower end."""
        return self.mean - self.half_width

    @property
    def high(self) -> float:
        """Its upper end."""
        return self.mean + self.half_width

    def __str__(self) -> str:
        return f"{self.mean:.4g} ± {self.half_width:.2g}"


class Study(dict[str, list[Any]]):
    """An experiment's results, as the columns that `pandas.DataFrame(study)` takes.

    Each setting and replication has a row: the parameters, `replication`, and the measures.
    """

    def __init__(self, core: _core.Study, experiment: "_Experiment", replications: int) -> None:
        self._core = core
        self._experiment = experiment
        #: The parameters of each setting. The last changes fastest.
        self.settings: list[dict[str, Any]] = experiment.settings()
        self.measures: list[str] = core.measures()
        for name in experiment.names:
            self[name] = [setting[name] for setting in self.settings for _ in range(replications)]
        self["replication"] = list(range(replications)) * len(self.settings)
        for name in self.measures:
            values = [core.values(name, number) for number in range(len(self.settings))]
            self[f"{name}.measured" if name in self else name] = list(itertools.chain(*values))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        width = max(map(len, self.measures), default=0)
        lines = []
        for setting in self.settings:
            lines += [_described(setting)] if setting else []
            lines += [f"  {it:<{width}}  {self.estimate(it, **setting)}" for it in self.measures]
        return "\n".join([*lines, self.stalls()]).rstrip()

    def estimate(self, measure: str, /, **setting: Any) -> Estimate:
        """Of one measure, in the setting with these parameters."""
        return Estimate(*self._core.estimate(self._known(measure), self._number(setting)))

    def difference(
        self, measure: str, first: Mapping[str, Any], second: Mapping[str, Any]
    ) -> Estimate:
        """The first setting's less the second's, paired by replication."""
        both = self._number(first), self._number(second)
        return Estimate(*self._core.difference(self._known(measure), *both))

    def summary(self) -> list[dict[str, Any]]:
        """Every estimate, as the rows that `pandas.DataFrame` takes."""
        rows = []
        for setting, measure in itertools.product(self.settings, self.measures):
            found = self.estimate(measure, **setting)
            interval = {"mean": found.mean, "low": found.low, "high": found.high}
            rows.append(
                {**setting, "measure": measure, **interval, "replications": found.replications}
            )
        return rows

    def stalls(self) -> str:
        """Who waited for what, where a replication came to a standstill."""
        return self._experiment.in_own_words(_without_places(self._core.stalls()))

    def plot(self, measure: str) -> "Plot":
        """A measure and its intervals over the first parameter, with a curve for the others."""
        if not self._experiment.is_numeric():
            raise ValueError("only parameters that are numbers can be plotted")
        with tempfile.TemporaryDirectory() as folder:
            self._core.plot(path := Path(folder, "plot.svg"), self._known(measure))
            return Plot(path.read_text(encoding="utf-8"))

    def _known(self, measure: str) -> str:
        if measure not in self.measures:
            raise KeyError(f"there is no measure {measure!r}: they are {', '.join(self.measures)}")
        return measure

    def _number(self, wanted: Mapping[str, Any]) -> int:
        fits = [
            number
            for number, setting in enumerate(self.settings)
            if all(name in setting and _is_same(setting[name], it) for name, it in wanted.items())
        ]
        if len(fits) != 1:
            raise KeyError(
                f"{len(fits)} settings fit {dict(wanted)}. Name one, such as "
                f"{_described(self.settings[0])}"
            )
        return fits[0]


@dataclass(frozen=True)
class Plot:
    """A drawing, which a notebook shows."""

    svg: str

    def save(self, path: PathLike) -> None:
        """Writes an SVG file."""
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


def replicate(
    model: Callable[..., object],
    replications: int,
    *,
    until: float = math.inf,
    warm_up: float = 0,
    vary: Mapping[str, Iterable[Any]] | None = None,
    seed: int = 1,
    common_random_numbers: bool = True,
    confidence: float = 0.95,
    checkpoint: PathLike | None = None,
) -> Study:
    """Runs a model many times, on whichever node is free. The results do not depend on the nodes.

    `vary` has values for the model's keyword arguments, of which every combination is run.
    Statistics start afresh at `warm_up`. With a `checkpoint`, each replication is saved there as it
    ends, and a later call runs those that are missing, or raises `CheckpointError` if the model has
    changed. One that changes a global variable, or draws from a global generator, raises
    `RuntimeError`.
    """
    _check_model(model)
    experiment = _Experiment(model, vary or {})
    replications = _checks.whole_number("replications", replications, 1)
    if not 0 < _checks.real_number("confidence", confidence) < 1:
        raise ValueError(f"confidence is between 0 and 1, such as 0.95, not {confidence}")
    title = getattr(getattr(model, "func", model), "__name__", "experiment")
    if checkpoint is not None and not isinstance(model, type):
        title += f" with arguments {fingerprint(model)[:8]}"  # A checkpoint is for one title.
    arguments = (
        title,
        replications,
        _checks.real_number("warm_up", warm_up, 0),
        _end_time(until),
        _checks.seed_number(seed),
        bool(common_random_numbers),
        float(confidence),
        [(name, list(values)) for name, values in experiment.values.items()],
        None if checkpoint is None else Saving(Path(os.path.abspath(checkpoint))),
    )
    runtime = _runtime.current()

    async def conduct() -> _core.Study:
        await on_every_node(_install, runtime._token, experiment)
        core = await Task[_core.Study](_core.replicate(*arguments))
        await on_every_node(_check_shared_state, runtime._token)
        return core

    try:
        core = runtime._wait_for(conduct, is_library=False)
    except Exception as error:
        if error.__cause__ is not None:
            error.__cause__.args = (experiment.in_own_words(str(error.__cause__)),)
        raise
    finally:
        _running.pop(runtime._token, None)
    return Study(core, experiment, replications)


class _Experiment:
    """The core varies numbers, so any other value goes by a hash, which a later run finds too."""

    def __init__(self, model: Callable[..., object], vary: Mapping[str, Iterable[Any]]) -> None:
        self.model = model
        self.names = list(vary)
        self.values: dict[str, dict[float, Any]] = {}
        for name, given in vary.items():
            if isinstance(given, str) or not isinstance(given, Iterable):
                raise TypeError(f"vary needs a list of values for {name}, not {given!r}")
            listed = list(given)
            self.values[name] = {_code_of(value): value for value in listed}
            if len(self.values[name]) < max(len(listed), 1):
                raise ValueError(f"vary needs values for {name}, and each only once")
        inspect.signature(model).bind(**dict.fromkeys(vary))

    def settings(self) -> list[dict[str, Any]]:
        combinations = itertools.product(*(each.values() for each in self.values.values()))
        return [dict(zip(self.names, values, strict=True)) for values in combinations]

    def is_numeric(self) -> bool:
        return all(_is_number(it) for each in self.values.values() for it in each.values())

    def in_own_words(self, text: str) -> str:
        for name, values in self.values.items():
            for code, value in values.items():
                if not _is_number(value):
                    text = text.replace(f"{name} = {code:.0f}", f"{name} = {value!r}")
        return text


class _Maker:
    """What the core asks for each replication, which gets its own copy of all that it is given."""

    def __init__(self, experiment: _Experiment) -> None:
        self.names = experiment.names
        self._pickled = _pickling.dumps_whole(experiment)
        self.shared = SharedState(experiment.model)
        self._made = 0

    def make(self, codes: list[float]) -> object:
        if self._made == 1:  # Most mistakes show at once. The rest are found at the end.
            self.shared.check()
        self._made += 1
        own: _Experiment = pickle.loads(self._pickled)
        pairs = zip(self.names, codes, strict=True)
        return own.model(**{name: own.values[name][code] for name, code in pairs})


_running: dict[int, _Maker] = {}


def _install(job: int, experiment: _Experiment) -> None:
    _running[job] = _Maker(experiment)


def _check_shared_state(job: int) -> None:
    _running[job].shared.check()


# The core calls these three.


def running(job: int) -> _Maker:
    """The experiment of a job."""
    return _running[job]


def first_process(model: Any) -> object:
    """The coroutine of `run`, or None if that has started the processes itself."""
    if not callable(getattr(model, "run", None)):
        raise TypeError(f"{type(model).__name__} needs a method `async def run(self)`")
    return model.run()


def own_measures(model: Any) -> dict[str, float]:
    """What a model's `report` adds to its statistics."""
    measures = model.report() if hasattr(model, "report") else {}
    if not isinstance(measures, Mapping):
        raise TypeError(f"a model's report has to give a dict of numbers, not {measures!r}")
    return {str(name): float(value) for name, value in measures.items()}


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and abs(float(value)) <= 2**53


def _is_same(first: Any, second: Any) -> bool:
    are_arrays = hasattr(first, "shape") or hasattr(second, "shape")
    return bool(
        first is second or (np.array_equal(first, second) if are_arrays else first == second)
    )


def _code_of(value: Any) -> float:
    return float(value if _is_number(value) else 2**32 + int(fingerprint(value)[:8], 16))


def _described(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in setting.items())


def _without_places(text: str) -> str:
    """The core knows only its own line, on which every process waits."""
    return re.sub(r"processes\.cpp:\d+: ", "", text)


def _end_time(until: float) -> float:
    return math.inf if until == math.inf else _checks.real_number("until", until, 0)


def _check_model(model: object) -> None:
    if not callable(model) or inspect.iscoroutinefunction(model):
        raise TypeError(f"a model is a class with a method `async def run(self)`, not {model!r}")
