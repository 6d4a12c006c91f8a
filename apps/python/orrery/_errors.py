"""Exceptions, and their way between C++ and Python, and between nodes.

C++ carries an error as text. For one of Python's, that is its traceback and then its pickle.
"""

import base64
import re
import signal
import traceback

from . import _pickling

_PICKLE = re.compile("\x1e([A-Za-z0-9+/=]*)\x1e?")
_CPP_NAMES = re.compile(r", handling (python::\w+|Invoke<.*?>+)(?=[:,])|python::")


class ActorError(RuntimeError):
    """An actor has ended or asked itself, or its exception could not travel."""


class JobFailed(RuntimeError):
    """The nodes have ended: one died, all waited for each other, or none heard an exception."""


class CheckpointError(RuntimeError):
    """A checkpoint could not be saved, or is missing, damaged or of another run."""


class RuinedRun(RuntimeError):
    """A simulation has left its true path. The text says when, and what would mend it."""


class Interrupted(Exception):
    """Raised by a wait, when its process is interrupted or loses a resource to another."""

    def __init__(self, cause: str = "", held_since: float | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        #: When it was given the unit that it has lost. None unless it has been pre-empted.
        self.held_since = held_since


class OutsideTask(RuntimeError):
    """What needs a node was called from elsewhere."""


class RemoteTraceback(Exception):
    """The cause of an exception that was raised on a node."""


def describe(error: BaseException) -> bytes:
    """The text from which `translate` makes the exception again."""
    text = "".join(traceback.format_exception(error)).rstrip()
    text = text.replace("\0", r"\0").replace("\x1e", r"\x1e")
    try:
        text += f"\x1e{base64.b64encode(_pickling.dumps_whole(error)).decode()}\x1e"
    except Exception:
        text += "\x1e\x1e"
    return text.encode(errors="backslashreplace")


def translate(kind: str, raw: bytes, number: float) -> BaseException:
    """The exception for one of C++'s. What `number` is depends on the kind."""
    whole = raw.decode(errors="replace")
    if kind in ("interrupted", "pre-empted"):
        return Interrupted(whole, number if kind == "pre-empted" else None)
    text = _CPP_NAMES.sub("", _PICKLE.sub("", whole))
    if kind == "actor":
        text = f"on node {number}: {text}"
    if kind != "job" and (pickled := _PICKLE.search(whole)):
        return _revived(pickled[1], text)
    if kind == "system":
        return OSError(int(number), text)
    if kind == "signal":
        if number == signal.SIGINT:
            return KeyboardInterrupt("saved; the same call carries on from there")
        return SystemExit(128 + int(number))
    if kind == "nan":
        text = text.replace("cell (", "cell (x, y, z) = (")
    if kind != "job":  # That one may end in the flags that repeat the run.
        for flag, word in _WORDS.items():
            text = text.replace(flag, word)
    return _CLASSES.get(kind, RuntimeError)(text)


def _revived(pickled: str, text: str) -> BaseException:
    try:
        error: BaseException = _pickling.loads(base64.b64decode(pickled), [])
    except Exception:
        return ActorError(text)
    if isinstance(error, StopIteration):  # It would end the `await` as if all were well.
        return ActorError(text)
    error.__cause__ = RemoteTraceback(text)
    return error


_CLASSES: dict[str, type[Exception]] = {
    "actor": ActorError,
    "checkpoint": CheckpointError,
    "index": IndexError,
    "job": JobFailed,
    "memory": MemoryError,
    "nan": FloatingPointError,
    "outside": OutsideTask,
    "ruin": RuinedRun,
    "timeout": TimeoutError,
    "type": TypeError,
    "value": ValueError,
}

#: The libraries' advice, in Python's words.
_WORDS = {
    ".allow_nan = true": "allow_nan=True",
    "--max-energy-error": "max_energy_error",
    "--force-error": "force_error",
    "--transport switch": 'transport="switch"',
    "--resume ": "checkpoint ",
    "--checkpoint ": "checkpoint ",
    "--integrator": "integrator",
    "--softening": "softening",
    "--accuracy": "accuracy",
    "--dt": "dt",
}

for _public in (ActorError, JobFailed, CheckpointError):
    _public.__module__ = "orrery"
RuinedRun.__module__ = "orrery.gravity"
Interrupted.__module__ = "orrery.processes"
