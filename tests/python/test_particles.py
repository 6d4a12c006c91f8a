import numpy as np
import pytest

from orrery.particles import LennardJones, RuinedRun

RANDOM = np.random.default_rng(1)
SIDE = 7.2
POSITIONS = 1.2 * np.indices((6, 6, 6)).reshape(3, -1).T + RANDOM.normal(0, 0.03, (216, 3))
VELOCITIES = RANDOM.normal(size=(216, 3))
TYPES = np.arange(216) % 2


def by_numpy(positions, box, epsilon, sigma):
    """The forces, the energy and the virial, over all pairs."""
    ways = positions[:, np.newaxis] - positions[np.newaxis]
    ways -= box * np.round(ways / box) if box else 0
    squares = np.square(ways).sum(axis=2) + np.diag(np.full(216, 1e9))
    six = (squares < 2.5**2) * (sigma**2 / squares) ** 3
    push = 24 * epsilon * (2 * six**2 - six)
    forces = np.einsum("ijk,ij->ik", ways, push / squares)
    return forces, (2 * epsilon * (six**2 - six)).sum(), push.sum() / 2


@pytest.mark.parametrize(("box", "mixed"), [(SIDE, False), (SIDE, True), (None, False)])
def test_steps_are_verlets(nodes, box, mixed):
    options = {"types": TYPES, "epsilon": [1, 0.25], "sigma": [1, 0.81]} if mixed else {}
    twos = np.add.outer(TYPES, TYPES) * mixed
    law = box, 0.5**twos, 0.9**twos
    atoms = LennardJones(POSITIONS, VELOCITIES, box=box, masses=2, **options)
    atoms.step(10, 0.004)
    positions, velocities = POSITIONS.copy(), VELOCITIES.copy()
    for _ in range(10):
        velocities += 0.001 * by_numpy(positions, *law)[0]
        positions += 0.004 * velocities
        forces, energy, virial = by_numpy(positions, *law)
        velocities += 0.001 * forces
    assert atoms.positions == pytest.approx(positions % box if box else positions, abs=1e-9)
    assert atoms.forces == pytest.approx(forces, abs=1e-7)
    assert atoms.potential_energy() == pytest.approx(energy)
    assert atoms.temperature() == pytest.approx(2 * np.square(velocities).sum() / 645)
    if box:
        assert atoms.pressure() == pytest.approx((2 * atoms.kinetic_energy() + virial) / 3 / box**3)


def test_checkpoints(nodes, tmp_path):
    whole, first, second = (LennardJones(POSITIONS, VELOCITIES, box=SIDE) for _ in range(3))
    whole.step(40)
    first.step(15, checkpoint=tmp_path / "run")
    second.step(40, checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(second.velocities, whole.velocities)
    first.save(tmp_path / "state")
    whole.restore(tmp_path / "state")
    assert whole.steps == 15 and (whole.positions == first.positions).all()


def test_mistakes():
    for words, options in [
        ("less than the cutoff", {"box": 2}),
        ("in one place", {"box": 3.6, "positions": [[0, 0, 0], [3.6, 0, 0]]}),
        (r"shape \(216, 3\)", {"velocities": np.ones((3, 3))}),
        ("each of the 2 types", {"types": TYPES, "sigma": [1]}),
        ("is 0", {"masses": 0}),
    ]:
        with pytest.raises(ValueError, match=words):
            LennardJones(**{"positions": POSITIONS, **options})
    with pytest.raises(RuinedRun, match="smaller dt"):
        LennardJones(POSITIONS, VELOCITIES, box=SIDE).step(5, 0.1)
