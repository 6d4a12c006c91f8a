#!/usr/bin/env python3
"""Runs clang-tidy on the build's sources, or on those under the given paths.

A file that has passed is not checked again until it, a header that it includes, its flags, the
configuration or clang-tidy changes. The record is kept outside the checkout, so clones share it.

Most of a file's time goes into the headers that its neighbours include too, so several files are
first checked as one. Only if that finds anything are they checked apart, for the report.
"""

import hashlib
import json
import os
import re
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
GROUP_SIZE = 8
INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)
OTHER_DIRECTIVE = re.compile(r"^#(?!include )", re.MULTILINE)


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


def flags_of(compilation: Compilation) -> tuple[str, ...]:
    return tuple(word for word in command_of(compilation)[1:] if word != compilation["file"])


@cache
def version() -> bytes:
    return subprocess.check_output([TIDY, "--version"]).split(b"Host CPU")[0]


def record_of(compilation: Compilation) -> Path:
    """The file that exists if this compilation has passed."""
    words = command_of(compilation)
    rule = subprocess.run(
        [*words, "-M"], cwd=compilation["directory"], capture_output=True, text=True, check=True
    ).stdout
    inputs = shlex.split(rule.replace("\\\n", " "))[1:]
    key = hashlib.sha256(version() + " ".join(words).replace(str(ROOT), "").encode())
    for path in [str(ROOT / ".clang-tidy"), *inputs]:
        key.update(digest(os.path.join(compilation["directory"], path)))
    return PASSED / key.hexdigest()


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
        """With the flags that all of its users share, and the include folders of any."""
        users = [entry for entry in self._database if header_of(entry) == header]
        common = set.intersection(*(set(command_of(entry)) for entry in users))
        flags = [word for word in command_of(users[0]) if word in common]
        flags = [word for word in flags if word.startswith(("-D", "-f", "-std"))]
        flags += sorted({word for user in users for word in command_of(user) if word[:2] == "-I"})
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


def findings(file: str, like: Compilation, precompiled: Precompiled) -> str:
    # The flags are g++'s, and its warnings are checked by the build.
    flags = [*flags_of(like), "-w", "-iquote", os.path.dirname(like["file"])]
    flags += precompiled.flags_for(like)
    result = subprocess.run(
        [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", file, "--", *flags],
        cwd=like["directory"],
        capture_output=True,
        text=True,
        check=False,
    )
    return "" if result.returncode == 0 else result.stdout or result.stderr


def joined(files: list[str]) -> str:
    """One source with all their includes, and then each in a namespace, unless it has its own."""
    includes: dict[str, None] = {}
    bodies = []
    for number, file in enumerate(files):
        text = Path(file).read_text()
        includes |= dict.fromkeys(INCLUDE.findall(text))
        body = INCLUDE.sub("", text)
        is_named = re.search(r"^namespace [\w:]+ {", body, re.MULTILINE)
        # The semicolon keeps a check from asking to merge this namespace with one inside it.
        bodies.append(body if is_named else f"namespace file_{number} {{\n{body};}}\n")
    return "".join([*includes, *bodies])


def groups_of(compilations: list[Compilation]) -> list[list[Compilation]]:
    """Those of one folder and the same flags, the largest groups first."""
    alike: dict[object, list[Compilation]] = {}
    for entry in compilations:
        path = Path(entry["file"])
        is_apart = path.name.startswith("batch_") or OTHER_DIRECTIVE.search(path.read_text())
        alike.setdefault(path if is_apart else (path.parent, flags_of(entry)), []).append(entry)
    groups = [
        entries[start : start + GROUP_SIZE]
        for entries in alike.values()
        for start in range(0, len(entries), GROUP_SIZE)
    ]
    return sorted(groups, key=len, reverse=True)


def clean_among(group: list[Compilation], precompiled: Precompiled) -> list[Compilation]:
    if len(group) == 1:
        found = findings(group[0]["file"], group[0], precompiled)
        print(found, end="", flush=True)
        return [] if found else group
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.write(joined([entry["file"] for entry in group]))
        source.flush()
        found = findings(source.name, group[0], precompiled)
    if not found:
        return group
    clean = [entry for entry in group if clean_among([entry], precompiled)]
    if clean == group:
        folder, clash = os.path.dirname(group[0]["file"]), found.partition("\n")[0]
        print(f"clang-tidy: slowed by files of {folder} that pass only apart: {clash}", flush=True)
    return clean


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
    PASSED.mkdir(parents=True, exist_ok=True)
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        records = dict(zip(chosen, pool.map(record_of, chosen.values()), strict=True))
        unchecked = [entry for file, entry in chosen.items() if not records[file].exists()]
        precompiled = Precompiled(Path(scratch), database)
        for clean in pool.map(lambda group: clean_among(group, precompiled), groups_of(unchecked)):
            for entry in clean:
                records[entry["file"]].touch()
    passed = sum(record.exists() for record in records.values())
    print(f"clang-tidy: {passed} of {len(records)} files are clean")
    return 0 if 0 < passed == len(records) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
