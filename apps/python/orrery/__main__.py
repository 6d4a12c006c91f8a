"""The `orrery` command, which is a program of its own inside the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    """Becomes that program."""
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "orrery", ["orrery", *sys.argv[1:]])


if __name__ == "__main__":
    main()
