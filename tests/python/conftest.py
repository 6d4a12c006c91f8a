import json
import os
import subprocess
import sys
import textwrap

import pytest

import orrery

# The switch and threads start at once, and share what Numba has compiled.
PLACES = [(1, "shm"), (2, "shm"), (3, "threads"), (5, "switch")]


@pytest.fixture(scope="module", params=PLACES, ids=lambda place: f"{place[0]}-{place[1]}")
def nodes(request):
    count, transport = request.param
    with orrery.start(count, transport=transport, shuffle=7 if transport == "switch" else None):
        yield count


@pytest.fixture
def script(tmp_path):
    """Starts a program as a user's script, in a session of its own, and ends it with the test."""
    started = []

    def start(text, launcher=(), **variables):
        (tmp_path / "script.py").write_text(textwrap.dedent(text))
        process = subprocess.Popen(
            [*launcher, sys.executable, "script.py"],
            cwd=tmp_path,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def output_of(script):
    def run(*arguments, **variables):
        process = script(*arguments, **variables)
        out, err = process.communicate(timeout=100)
        assert process.returncode == 0, err
        return out

    return run


@pytest.fixture
def command():
    """The C++ program's summary."""

    def run(*words):
        words = [os.environ["ORRERY_PROGRAM"], *map(str, words), "--json"]
        return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)

    return run
