"""A distributed runtime for simulations written as actors.

Actors, arrays and groups are here, with `Lattice`. The other ways to write a model are in
`orrery.gravity`, `orrery.particles` and `orrery.processes`.
"""

from . import gravity, particles, pictures, processes
from ._actors import (
    Array,
    Ref,
    restore,
    save,
    spawn,
    spawn_array,
    this_actor,
    this_array,
    this_index,
)
from ._core import Random, __version__
from ._errors import ActorError, CheckpointError, JobFailed
from ._groups import Group, Member, spawn_group
from ._lattice import Cell, Lattice, View
from ._runtime import Runtime, run, start
from ._tasks import Task, charge, gather, node_count, now, quiescence, sleep, this_node

__all__ = [
    "ActorError",
    "Array",
    "Cell",
    "CheckpointError",
    "Group",
    "JobFailed",
    "Lattice",
    "Member",
    "Random",
    "Ref",
    "Runtime",
    "Task",
    "View",
    "__version__",
    "charge",
    "gather",
    "gravity",
    "node_count",
    "now",
    "particles",
    "pictures",
    "processes",
    "quiescence",
    "restore",
    "run",
    "save",
    "sleep",
    "spawn",
    "spawn_array",
    "spawn_group",
    "start",
    "this_actor",
    "this_array",
    "this_index",
    "this_node",
]
