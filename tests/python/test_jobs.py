"""Scripts as users run them, on every transport, and the ways in which they end."""

import contextlib
import io
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import orrery

SCRIPT = """
    import dataclasses, enum, threading
    import numpy as np
    import orrery

    class Kind(enum.Enum):
        BIG = 1

    @dataclasses.dataclass
    class Reply:
        kind: Kind
        total: float

    class Refusal(Exception):
        pass

    class Worker:
        def work(self, data):
            if data is None:
                raise Refusal
            return Reply(Kind.BIG, float(scale * data.sum()))

    async def main():
        workers = [orrery.spawn(Worker) for _ in range(6)]
        replies = await orrery.gather(*(it.ask(Worker.work, np.ones(9999)) for it in workers))
        assert all(reply == Reply(Kind.BIG, scale * 9999) for reply in replies)
        try:
            await workers[0].ask(Worker.work, None)
        except Refusal as error:
            assert 'script.py", line 20, in work\\n    raise Refusal' in str(error.__cause__)
            print(scale, len({worker.node for worker in workers}))

    threading.Thread(target=threading.Event().wait, daemon=True).start()  # So it cannot fork.
    for scale in (1, 2):
        orrery.run(main())
"""

LAUNCHERS = {
    "openmpi": "env OMPI_MCA_oob_tcp_if_include=lo "
    "mpiexec.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader -n 3",
    "mpich": "mpiexec.mpich -iface lo -genv UCX_TLS self,sm -n 3",
}


@pytest.mark.parametrize("transport", ["shm", "threads", "switch"])
def test_one_script_runs_everywhere(output_of, transport):
    assert output_of(SCRIPT, ORRERY_NODES="3", ORRERY_TRANSPORT=transport) == "1 3\n2 3\n"


@pytest.mark.parametrize("mpi", os.environ.get("ORRERY_MPIS", "").split())
def test_and_under_mpirun(output_of, mpi):
    assert output_of(SCRIPT, LAUNCHERS[mpi].split()) == "1 3\n2 3\n"


def is_running(process):
    try:
        return "\tZ" not in Path(f"/proc/{process}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def all_end(processes):
    deadline = time.monotonic() + 10
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_running, processes))


STUCK = """
    import os, time, orrery

    class Worker:
        def stick(self, others):
            print(*others, flush=True)
            while True:
                time.sleep(0.01)

    async def main():
        workers = [orrery.spawn(Worker, node=node) for node in range(3)]
        ids = [await worker.ask(lambda _: os.getpid()) for worker in workers]
        await workers[int(os.environ["STUCK"])].ask(Worker.stick, ids)

    orrery.start(3)
    orrery.run(main())
"""


@pytest.mark.parametrize(
    ("stuck", "victim", "number", "last_words"),
    [
        (0, None, signal.SIGINT, "KeyboardInterrupt"),
        (1, None, signal.SIGINT, "KeyboardInterrupt"),
        (1, 0, signal.SIGKILL, ""),
        (1, 2, signal.SIGKILL, "orrery.JobFailed: node 2 was killed by SIGKILL"),
    ],
)
def test_a_signal_ends_every_node(script, stuck, victim, number, last_words):
    job = script(STUCK, STUCK=str(stuck))
    processes = [int(word) for word in job.stdout.readline().split()]
    assert len(set(processes)) == 3
    if victim is None:
        os.killpg(job.pid, number)  # As a terminal does.
    else:
        os.kill(processes[victim], number)
    assert all_end(processes)
    assert job.communicate()[1].strip().rpartition("\n")[2] == last_words


def test_ctrl_c_leaves_a_simulation_whole(output_of):
    text = """
        import io, os, signal, sys, threading, orrery

        class Watched(io.StringIO):
            def write(self, bar):
                if "%" in bar and not self.tell():
                    threading.Thread(target=os.killpg, args=(0, signal.SIGINT)).start()
                return super().write(bar)

        sys.stderr = Watched()
        orrery.start(2)
        planets = orrery.gravity.Simulation.solar_system()
        try:
            planets.run(until=1e9)
        except KeyboardInterrupt:
            paused = planets.time
            planets.run(until=paused + 1)
            print(0 < paused < 1e9, planets.time == paused + 1)
    """
    assert output_of(text) == "True True\n"


def test_a_run_that_a_signal_has_stopped_resumes_to_the_same_bits(script, output_of, tmp_path):
    text = """
        import os, orrery

        stars = orrery.gravity.Simulation.plummer(300, dt=1e-4, softening=0.05)
        saved = os.environ.get("SAVED")
        stars.run(steps=2, checkpoint=saved)
        stars.run(steps=6000, checkpoint=saved, every=saved and 500)
        print(stars.steps, hash(tuple(stars.positions.flat)))
    """
    job = script(text, SAVED="saved")
    while not list(tmp_path.glob("saved/loop-2/*/manifest")) and job.poll() is None:
        time.sleep(0.002)
    job.terminate()
    assert job.wait() == 128 + signal.SIGTERM
    assert output_of(text, SAVED="saved", ORRERY_NODES="2") == output_of(text)


def test_a_scripts_actors_are_restored_by_its_next_run(output_of):
    text = """
        import os, orrery

        class Purse:
            def __init__(self, coins):
                self.coins = coins

        class Saver:
            def earn(self):
                self.purse = Purse(orrery.this_index())

            def count(self):
                return self.purse.coins if type(self.purse) is Purse else None

        savers = orrery.spawn_array(Saver, 5).result()
        if os.path.exists("saved"):
            orrery.restore("saved", savers=savers)
        else:
            savers.for_each(Saver.earn)
            orrery.save("saved", savers=savers)
        print(savers.map(Saver.count).result())
    """
    assert {output_of(text, ORRERY_NODES=count) for count in "23"} == {"[0, 1, 2, 3, 4]\n"}


class Worker:
    def fail(self):
        raise ValueError("nobody hears this")

    async def wait_for(self, other):
        await orrery.sleep(0.001)
        await other.ask("wait_for", orrery.this_actor())


def test_after_a_failure_the_next_call_has_new_nodes():
    async def deadlock():
        first, second = orrery.spawn(Worker), orrery.spawn(Worker)
        await first.ask(Worker.wait_for, second)

    with orrery.start(2, transport="switch"):
        worker, plate = orrery.spawn(Worker), orrery.Lattice(np.zeros(4))
        with pytest.raises(orrery.JobFailed, match="(?s)in fail.*nobody hears this"):
            worker.send(Worker.fail)
        with pytest.raises(RuntimeError, match="has ended"):
            worker.ask(Worker.fail)
        with pytest.raises(RuntimeError, match="has ended"):
            plate.read()
        assert orrery.node_count() == 2
        with pytest.raises(orrery.JobFailed, match="deadlock"):
            orrery.run(deadlock())


def test_dead_letters_and_the_switchs_time_are_reported():
    with orrery.start(fabric="mesh:2x2") as runtime:
        worker = orrery.spawn(Worker)
        worker.stop()
        with pytest.warns(UserWarning, match="had ended"):
            worker.send(Worker.fail)
        orrery.charge(5)
        assert 5 <= orrery.now() < 6 and "virtual_seconds 5" in runtime.switch_report()
    with pytest.raises(ValueError, match="nodes"):
        orrery.start(-1)


def test_a_long_call_lets_other_threads_run_and_shows_its_progress():
    orrery.start(1)
    stars = orrery.gravity.Simulation.plummer(2000, dt=1e-3, softening=0.05)
    seen = threading.Event()
    bars = io.StringIO()

    def watch():
        # It can find the runtime busy only while the main thread is inside the call.
        while not seen.wait(0.001):
            if orrery._runtime._current._lock.locked():
                seen.set()

    watcher = threading.Thread(target=watch)
    watcher.start()
    with contextlib.redirect_stderr(bars):
        steps = 50
        while not bars.getvalue():
            stars.run(steps=(steps := 2 * steps))
    was_seen = seen.is_set()
    seen.set()
    watcher.join()
    assert was_seen and "\rgravity [" in bars.getvalue() and bars.getvalue().endswith("\n")


def test_ctrl_c_in_a_run_of_processes_leaves_its_model_to_be_read(output_of):
    text = """
        import signal, time
        from orrery.processes import Counter, Simulation, hold

        class Clock:
            async def run(self):
                self.ticks = Counter("ticks")
                for _ in range(3):
                    await hold(1)
                    self.ticks.add()
                time.sleep(0.3)  # The runtime looks for signals only now and then.
                signal.raise_signal(signal.SIGINT)

        simulation = Simulation(Clock)
        try:
            simulation.run()
        except KeyboardInterrupt:
            print(simulation.model.ticks.count)
        del simulation
        print("and on")
    """
    assert output_of(text) == "3\nand on\n"
