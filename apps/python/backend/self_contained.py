"""scikit-build-core's backend, whose wheel is then given the libraries that it loads."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """auditwheel renames the copies, so that they clash with none that another package brings."""
    with tempfile.TemporaryDirectory() as scratch:
        bare = Path(scratch, build.build_wheel(scratch, config_settings, metadata_directory))
        # The provider for MPI is loaded by the host's libfabric, and has to use that one.
        repair = ["repair", "--exclude", "libfabric.so.1", "--wheel-dir", f"{scratch}/whole"]
        subprocess.run([sys.executable, "-m", "auditwheel", *repair, bare], check=True)
        (whole,) = Path(scratch, "whole").iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        Path(wheel_directory, whole.name).write_bytes(whole.read_bytes())
        return whole.name
