import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
PROGRAM = Path(os.environ["ORRERY_PROGRAM"])
BUILD = PROGRAM.parents[1]
IS_AVAILABLE = {
    "mpirun": os.environ["ORRERY_MPIS"],
    "mpicxx": os.environ["ORRERY_MPIS"],
    "orrery mpiexec": os.environ["ORRERY_MPIS"] and (BUILD / "lib/liborrery-fi.so").exists(),
    "apps/bench/cluster/on_hosts.sh": shutil.which("ip", path="/usr/sbin:/usr/bin"),
    "gdb": shutil.which("gdb"),
}
CANNOT_RUN = tuple(start for start, is_available in IS_AVAILABLE.items() if not is_available)
SKIPPED = 77
# What Open MPI needs to run as root, on loopback.
FOR_MPIRUN = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl": "self,vader",
}


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    assert found
    return pytest.mark.parametrize("page", found, ids=lambda page: page.stem)


@pages_with("python")
def test_the_pages_python_prints_what_the_page_says(output_of, page):
    program, output = ("".join(blocks(page, language)) for language in ("python", "text"))
    assert output and output_of(program) == output


@pages_with("console")
def test_the_pages_commands_print_what_the_page_says(page, tmp_path):
    for file in [CHECKOUT / "apps", CHECKOUT / "docs", *(PROGRAM.parent / "examples").iterdir()]:
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "build").symlink_to(BUILD)
    path = f"{PROGRAM.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    left_out = []
    for entry in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = entry.splitlines()
        if command.startswith(CANNOT_RUN):
            left_out.append(command)
            continue
        variables = os.environ | {"PATH": path}
        if command.startswith(("mpirun", "orrery mpiexec")):
            variables |= FOR_MPIRUN
        run = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, env=variables, capture_output=True, timeout=100
        )
        if run.returncode == SKIPPED:
            left_out.append(command)
            continue
        assert run.returncode == 0, (command, run.stderr)
        lines = ("(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown)
        assert not shown or re.fullmatch("".join(lines), run.stdout.decode()), (command, run.stdout)
    if left_out:
        pytest.skip(f"this system cannot run {left_out}")


def test_the_options_exist_of_the_commands_that_cannot_be_run():
    scripts = "".join(block for page in PAGES for block in blocks(page, "sh"))
    lines = re.findall(r"(?:^|bin/)orrery (.*)", scripts.replace("\\\n", ""), re.MULTILINE)
    assert lines
    for line in lines:
        words = shlex.split(line, comments=True)
        command = words[: 2 if words[0] == "grammar" else 1]
        known = subprocess.check_output([PROGRAM, *command, "--help"], text=True)
        for option in (word for word in words if word.startswith("--")):
            assert re.search(rf"{option}(?![\w-])", known), line
