import pickle

import numpy as np
import pytest

from orrery import gravity

RANDOM = np.random.default_rng(1)
POSITIONS, MASSES = RANDOM.normal(size=(1500, 3)), RANDOM.random(1500)


def by_numpy(softening):
    ways = POSITIONS[np.newaxis] - POSITIONS[:, np.newaxis]
    squares = np.square(ways).sum(axis=2) + softening**2
    np.fill_diagonal(squares, np.inf)
    return np.einsum("ijk,ij->ik", ways, MASSES * squares**-1.5), -(squares**-0.5) @ MASSES


@pytest.mark.parametrize(("method", "error"), [("direct", 1e-12), ("tree", 5e-3)])
def test_accelerations_are_newtons(nodes, method, error):
    pulls, potentials = by_numpy(0.01)
    found = gravity.accelerations(POSITIONS, MASSES, 0.01, method)
    errors = np.linalg.norm(found - pulls, axis=1) / np.linalg.norm(pulls, axis=1)
    assert np.quantile(errors, 0.99) < error
    np.testing.assert_allclose(
        gravity.potentials(POSITIONS, MASSES, 0.01, method), potentials, error
    )


def test_a_run_has_the_bits_of_the_command(nodes, command, tmp_path):
    stars = gravity.Simulation.plummer(200, dt=0.01, softening=0.1)
    bodies = np.column_stack([stars.masses, stars.positions, stars.velocities])
    np.save(tmp_path / "in.npy", bodies)
    flags = ["--dt", 0.01, "--softening", 0.1, "--steps", 20, "--out", tmp_path / "out.npy"]
    summary = command("nbody", tmp_path / "in.npy", *flags)
    stars.run(steps=20)
    np.testing.assert_array_equal(stars.positions, np.load(tmp_path / "out.npy")[:, 1:4])
    assert stars.energy() == pytest.approx(summary["energy_final"], 1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dt": 1e-3},
        {"dt": 1e-3, "precision": "f32"},
        {"dt": 1e-3, "method": "tree"},
        {"dt": 1e-4, "integrator": "euler"},
        *({"integrator": name} for name in ["hermite", "block-hermite"]),
        *({"integrator": name} for name in ["wisdom-holman", "gauss-legendre"]),
    ],
    ids=str,
)
def test_a_planet_goes_half_way_round_and_back(options):
    orbit = gravity.Simulation([[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 1, 0]], [1, 1e-9], **options)
    start = orbit.positions
    orbit.run(until=np.pi)
    assert orbit.time == np.pi and orbit.positions[1] == pytest.approx([-1, 0, 0], abs=5e-3)
    orbit = pickle.loads(pickle.dumps(orbit))
    orbit.run(until=0)
    assert orbit.positions == pytest.approx(start, abs=1e-2)


def test_lists_views_and_few_bodies():
    assert gravity.accelerations([[0, 0, 0], [0, 2, 0]], 4).tolist() == [[0, 1, 0], [0, -1, 0]]
    assert gravity.accelerations(np.zeros((0, 3)), []).shape == (0, 3)
    assert gravity.accelerations([[1, 2, 3]], [1], method="tree").tolist() == [[0, 0, 0]]
    view = np.asfortranarray(POSITIONS, np.float32)[::-50]
    same = np.array(view, np.float64)
    np.testing.assert_array_equal(gravity.accelerations(view, 1), gravity.accelerations(same, 1))


def test_mistakes():
    two = [[0, 0, 0], [1, 0, 0]]
    for error, words, arguments in [
        (ValueError, r"positions need the shape \(n, 3\), not \(2,\)", ([1, 2], [1, 2])),
        (ValueError, r"masses need the shape \(2,\)", (two, [1, 2, 3])),
        (ValueError, r"masses\[1\] is negative", (two, [1, -1])),
        (ValueError, r"positions\[0, 2\] is nan", ([[0, 0, np.nan]], 1)),
        (TypeError, "real numbers", (two, ["a", "b"])),
        (ValueError, "bodies 0 and 2 are in one place", ([*two, two[0]], [0, 1, 1])),
        (ValueError, "softening", (two, 1, -1)),
        (ValueError, "'direct', 'tree'", (two, 1, 0, "fast")),
    ]:
        with pytest.raises(error, match=words):
            gravity.accelerations(*arguments)
    with pytest.raises(ValueError, match="to use the tree"):
        gravity.Simulation(two, two, 1, method="tree", integrator="hermite")
    falling = gravity.Simulation(two, np.zeros((2, 3)), 1, dt=0.1)
    with pytest.raises(gravity.RuinedRun):
        falling.run(until=10)
    assert falling.time == 0 and falling.positions.tolist() == two


def test_a_drift_in_energy_is_found_however_the_run_is_cut():
    bodies = [[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 0.5, 0]], 0.5
    options = {"integrator": "hermite", "dt": 0.012, "max_energy_error": 0.02}
    with pytest.raises(gravity.RuinedRun):
        gravity.Simulation(*bodies, **options).run(until=200)
    pair = gravity.Simulation(*bodies, **options)
    first = pair.energy()
    with pytest.raises(gravity.RuinedRun, match="over several runs"):
        while pair.time < 200:
            pair.run(steps=150)
    assert pair.time > 0 and pair.energy() == pytest.approx(first, rel=0.02)
    pair.velocities = pair.velocities * 1.2
    pair.run(steps=1)
    pair.run(steps=1)


def test_changed_bodies_are_integrated_as_new_ones_would_be():
    def planets(*bodies):
        return gravity.Simulation(*bodies, G=4 * np.pi**2)

    known = gravity.Simulation.solar_system()
    changed = planets(known.positions, known.velocities, known.masses)
    changed.velocities[3] *= 0.3
    changed.masses *= 1.1
    new = planets(changed.positions, changed.velocities, changed.masses)
    assert changed.integrator != new.integrator
    changed.run(until=0.5)
    new.run(until=0.5)
    np.testing.assert_array_equal(changed.positions, new.positions)


def test_a_generated_crowd_takes_the_tree_and_so_the_leapfrog():
    assert gravity.Simulation.plummer(500).integrator == "block-hermite"
    assert gravity.Simulation.plummer(50_001).integrator == "leapfrog"
