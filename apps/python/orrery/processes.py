"""Processes in simulated time, what they wait for, and experiments on them.

A model is a plain class. Its `__init__` makes resources and statistics, and its `async def run`
starts at time 0. `Simulation` runs it once, and `replicate` many times, on all nodes.
"""

from ._core import (
    Claim,
    Condition,
    Counter,
    Level,
    Process,
    Resource,
    Store,
    Tally,
    TimeWeighted,
    Wait,
    all_of,
    first_of,
    hold,
    rng,
    start,
)
from ._core import simulated_time as now
from ._errors import Interrupted
from ._experiments import Estimate, Simulation, Study, replicate

__all__ = [
    "Claim",
    "Condition",
    "Counter",
    "Estimate",
    "Interrupted",
    "Level",
    "Process",
    "Resource",
    "Simulation",
    "Store",
    "Study",
    "Tally",
    "TimeWeighted",
    "Wait",
    "all_of",
    "first_of",
    "hold",
    "now",
    "replicate",
    "rng",
    "start",
]
