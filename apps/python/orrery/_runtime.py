"""The nodes that this process leads."""

import atexit
import inspect
import io
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, Literal, Self, TypeVar

from . import _core, _pickling
from ._errors import JobFailed

R = TypeVar("R")
Transport = Literal["shm", "threads", "mpi", "switch"]

#: Whether this process is a node of another's runtime.
is_serving = False

_current: "Runtime | None" = None
_all: "weakref.WeakSet[Runtime]" = weakref.WeakSet()
_of_this_thread = threading.local()
_shows_progress = True
_bar_is_drawn = False


class Runtime:
    """A set of running nodes, of which the caller is node 0. `orrery.start` makes one."""

    def __init__(self, flags: list[str], is_alone: bool = False) -> None:
        self._flags = flags
        self._token = int.from_bytes(os.urandom(8))
        self._lock = threading.Lock()
        self._dead_letters = 0
        #: Frees what Python has let go of. The collector cannot, as it may run in mid-task.
        self._chores: list[Callable[[], _core.Pending]] = []
        #: The names of the rules that every node has compiled.
        self._kernels: set[str] = set()
        self._has_failed = False
        self._job = _core.Job([*flags, str(self._token)], is_alone)
        self.node_count: int = self._job.node_count()
        _all.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<orrery.Runtime of {self.node_count} nodes{'' if self.is_open else ', closed'}>"

    @property
    def is_open(self) -> bool:
        """False after `close`, a failure of the job, or Ctrl-C among actors."""
        return self._job.is_open()

    def close(self) -> None:
        """Ends the nodes, and all that lives on them."""
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("a runtime cannot be closed while it runs")
        try:
            self._has_failed = False
            self._job.close()
        finally:
            self._lock.release()

    def switch_report(self) -> str | None:
        """The virtual time and the traffic so far, on the emulated switch."""
        return self._job.switch_report()

    def _lead(self, root: Coroutine[Any, Any, R], is_library: bool) -> R:
        if not self._lock.acquire(blocking=False):
            root.close()
            raise RuntimeError(
                "the runtime is busy with a task or with another thread. What was made outside "
                "orrery.run, such as a Lattice, can be used only outside it"
            )
        try:
            if not self.is_open:
                raise RuntimeError("the runtime in which this was made has ended")
            if not _core.is_called_by_node():
                _pickling.begin_run()
            try:
                result: R = self._job.run(root, is_library)
            except Exception as error:
                if not self.is_open and not isinstance(error, JobFailed):
                    error.add_note("The nodes did not fall silent after this, and have been ended.")
                raise
            finally:
                self._has_failed = not self.is_open
        finally:
            root.close()
            self._lock.release()
        count = self._job.dead_letters() - self._dead_letters
        self._dead_letters += count
        if count > 0 and not is_library:  # What a failed step has left is not the user's doing.
            warnings.warn(f"{count} messages were sent to actors that had ended", stacklevel=3)
        return result

    def _wait_for(
        self, begin: Callable[..., Any], *arguments: object, is_library: bool = True
    ) -> Any:
        """Calls `begin` in a root task, and gives its result: if it starts a task, that one's."""

        async def root() -> Any:
            while self._chores:
                await _Ended(self._chores.pop()())
            result = begin(*arguments)
            if isinstance(result, _core.Pending):
                return await _Ended(result)
            return await result if inspect.iscoroutine(result) else result

        return self._lead(root(), is_library)

    def _free_with(self, owner: object, destroy: Callable[[], _core.Pending]) -> None:
        weakref.finalize(owner, self._chores.append, destroy)


class _Ended:
    def __init__(self, pending: _core.Pending) -> None:
        self._pending = pending

    def __await__(self) -> Any:
        yield self._pending
        return self._pending.result()


def start(
    nodes: int | None = None,
    *,
    transport: Transport | None = None,
    workers: int | None = None,
    fabric: str | None = None,
    shuffle: int | None = None,
    memory_cap: int | str | None = None,
    trace: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Runtime:
    """Starts the nodes on which all that follows runs, and ends any earlier ones.

    What is not given comes from `ORRERY_NODES`, `ORRERY_TRANSPORT` and so on. By default there is
    one node, further nodes are processes, and under `mpirun` the nodes are the ranks, of which only
    the first returns from here. A script need not call this. In a `with`, the nodes end with it.
    """
    global _current, _shows_progress
    if is_serving or _core.is_called_by_node():
        raise RuntimeError("orrery.start cannot be called by a task or an actor")
    options = {
        "nodes": nodes,
        "transport": transport or _default_transport(fabric),
        "workers": workers,
        "fabric": fabric,
        "shuffle": shuffle,
        "memory-cap": memory_cap,
        "trace": trace and os.fspath(trace),
    }
    if _current is not None:
        _current.close()
    _shows_progress = progress
    _current = _launch([f"--{name}={it}" for name, it in options.items() if it is not None])
    return _current


def run(root: Coroutine[Any, Any, R]) -> R:
    """Runs a coroutine on node 0, waits until no message is in flight, and gives its result.

    Actors live on from one run to the next. It needs no event loop, and does not mind one.
    """
    if not inspect.iscoroutine(root):
        raise TypeError(f"orrery.run takes a call of an `async def`, as in run(main()), not {root}")
    if _core.is_called_by_node():
        root.close()
        raise RuntimeError("orrery.run cannot be called by a task or an actor: use await")
    try:
        runtime = current()
    except BaseException:
        root.close()
        raise
    result: R = runtime._lead(root, is_library=False)
    return result


def current() -> Runtime:
    """The runtime for a call that blocks. On a node, that is one of its own, with one node."""
    global _current
    if is_serving or _core.is_called_by_node():
        own: list[Runtime] = vars(_of_this_thread).setdefault("runtimes", [])
        own[:] = [runtime for runtime in own if runtime.is_open]
        if idle := next((runtime for runtime in own if not runtime._lock.locked()), None):
            return idle
        own.append(Runtime([], is_alone=True))
        return own[-1]
    if _current is not None and _current._has_failed:
        _current = _launch(_current._flags)
    return _current if _current is not None and _current.is_open else start()


def _default_transport(fabric: str | None) -> Transport | None:
    if os.environ.get("ORRERY_TRANSPORT") or _core.is_under_launcher():
        return None
    return "switch" if fabric or os.environ.get("ORRERY_FABRIC") else "shm"


def _launch(flags: list[str]) -> Runtime:
    path = [os.fspath(folder) for folder in sys.path]
    program = (
        f"import sys; sys.path[:] = {path!r}; from orrery._node import serve; serve(sys.argv[1:])"
    )
    _core.set_node_command([sys.executable, "-c", program])
    write_whole_lines()
    return Runtime(flags)


def write_whole_lines() -> None:
    """Nodes share one output, and most of them end without a word to Python."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)


def show_progress(bar: str) -> bool:
    """Takes a progress bar from the core, unless its standard error is the right place."""
    global _bar_is_drawn
    if not _shows_progress or is_serving:
        return True
    if sys.stderr is sys.__stderr__ or sys.stderr is None:
        return False
    if bar or _bar_is_drawn:
        sys.stderr.write(f"\r{bar:<70}" if bar else "\n")
        sys.stderr.flush()
    _bar_is_drawn = bool(bar)
    return True


@atexit.register
def _close_all() -> None:
    for runtime in list(_all):
        if not runtime._lock.locked():
            runtime.close()


def _disown_all() -> None:
    """A forked child must neither use its parent's nodes nor end them."""
    global _current
    for runtime in _all:
        if runtime.node_count > 1:
            runtime._job.disown()
    _current = None


os.register_at_fork(after_in_child=_disown_all)
