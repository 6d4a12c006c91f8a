#!/usr/bin/env python3
"""Runs clang-tidy on the build's sources, or on those under the given paths.

A file that has passed is not checked again until it, a header that it includes, its flags, the
configuration or clang-tidy changes. The record is kept outside the checkout, so clones share it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypedDict

TIDY = "clang-tidy-22"
CLANG = "clang++-22"
ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "orrery" / "tidy"


class Compilation(TypedDict):
    directory: str
    command: str
    file: str


@cache
def digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def command_of(compilation: Compilation) -> list[str]:
    """Without its output, and without the precompiled header, which only g++ can read."""
    words = shlex.split(compilation["command"])
    for flag in ("-o", "-include"):
        if flag in words:
            place = words.index(flag)
            del words[place : place + 2]
    return words


def header_of(compilation: Compilation) -> str | None:
    """The precompiled one."""
    words = shlex.split(compilation["command"])
    return words[words.index("-include") + 1] if "-include" in words else None


def fingerprint(compilation: Compilation, version: bytes) -> str:
    words = command_of(compilation)
    rule = subprocess.run(
        [*words, "-M"], cwd=compilation["directory"], capture_output=True, text=True, check=True
    ).stdout
    inputs = shlex.split(rule.replace("\\\n", " "))[1:]
    key = hashlib.sha256(version + " ".join(words).replace(str(ROOT), "").encode())
    for path in [str(ROOT / ".clang-tidy"), *inputs]:
        key.update(digest(os.path.join(compilation["directory"], path)))
    return key.hexdigest()


class Precompiled:
    """Clang's own copies of the build's precompiled headers, which save a quarter of the time."""

    def __init__(self, folder: Path, database: list[Compilation]) -> None:
        self._folder = folder
        self._database = database
        self._made: dict[str, Path] = {}
        self._lock = threading.Lock()

    def flags_for(self, compilation: Compilation) -> list[str]:
        header = header_of(compilation)
        if header is None:
            return []
        with self._lock:
            if header not in self._made:
                self._made[header] = self._compile(header)
        return ["-O2", "-include-pch", str(self._made[header])]

    def _compile(self, header: str) -> Path:
        """With the flags that all of its users share."""
        users = [entry for entry in self._database if header_of(entry) == header]
        common = set.intersection(*(set(command_of(entry)) for entry in users))
        flags = [word for word in command_of(users[0]) if word in common]
        flags = [word for word in flags if word.startswith(("-D", "-f", "-std"))]
        made = self._folder / f"{len(self._made)}.pch"
        command = [
            CLANG,
            "-x",
            "c++-header",
            "-O2",
            "-fpch-instantiate-templates",
            "-w",
            *flags,
            header,
        ]
        subprocess.run([*command, "-o", made], check=True)
        return made


def passes(compilation: Compilation, version: bytes, precompiled: Precompiled) -> bool:
    record = PASSED / fingerprint(compilation, version)
    if record.exists():
        return True
    # The flags are g++'s, and its warnings are checked by the build.
    flags = [word for word in command_of(compilation)[1:] if word != compilation["file"]]
    result = subprocess.run(
        [
            TIDY,
            "--quiet",
            compilation["file"],
            "--",
            *flags,
            "-w",
            *precompiled.flags_for(compilation),
        ],
        cwd=compilation["directory"],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    record.touch()
    return True


def sources_of(file: str) -> list[str]:
    """The file itself, or those that it includes if it is a batch."""
    path = Path(file)
    if not path.name.startswith("batch_"):
        return [file]
    return [str((path.parent / name).resolve()) for name in path.read_text().split('"')[1::2]]


def main(paths: list[str]) -> int:
    prefixes = tuple(str(Path(path).resolve()) for path in paths) or str(ROOT)
    database: list[Compilation] = json.loads((ROOT / "build/compile_commands.json").read_text())
    chosen = {
        entry["file"]: entry
        for entry in database
        if any(source.startswith(prefixes) for source in sources_of(entry["file"]))
    }
    version = subprocess.check_output([TIDY, "--version"]).split(b"Host CPU")[0]
    PASSED.mkdir(parents=True, exist_ok=True)
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        precompiled = Precompiled(Path(scratch), database)
        results = list(pool.map(lambda entry: passes(entry, version, precompiled), chosen.values()))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
