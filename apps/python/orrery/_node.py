"""What a node runs that has been started as a process of its own."""

import os
import sys
from typing import NoReturn

from . import _core, _runtime


def serve(words: list[str]) -> NoReturn:
    """Runs the node, and ends the process whatever threads its actors have left."""
    _runtime.is_serving = True
    _runtime.write_whole_lines()
    _core.serve(words)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
