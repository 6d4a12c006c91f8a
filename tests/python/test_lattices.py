import sys
import types
import zlib

import numpy as np
import pytest

import orrery
from orrery import Lattice
from orrery.pictures import Film, Picture

RANDOM = np.random.default_rng(1)
PLATE = RANDOM.random((67, 130))


def laplacian(u):
    return u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0]


def heat(u, rate=0.2):
    return u[0, 0] + rate * laplacian(u)


class Shifted:
    """Lets NumPy apply a rule to all cells at once."""

    def __init__(self, padded, radius=1):
        self.padded, self.radius = padded, radius

    def __getitem__(self, offset):
        ways = zip(np.atleast_1d(offset), self.padded.shape, strict=True)
        return self.padded[tuple(slice(self.radius + d, n - self.radius + d) for d, n in ways)]


@pytest.mark.parametrize(
    ("boundary", "padded"),
    [
        (2.5, lambda u: np.pad(u, 1, constant_values=2.5)),
        ("reflecting", lambda u: np.pad(u, 1, "symmetric")),
        (
            ["periodic", (1, 7)],
            lambda u: np.pad(
                np.pad(u, [(1, 1), (0, 0)], "wrap"), [(0, 0), (1, 1)], constant_values=(1, 7)
            ),
        ),
    ],
)
def test_heat_has_numpys_bits(nodes, boundary, padded):
    plate, expected = Lattice(PLATE, boundary=boundary), PLATE
    plate.step(heat, 40, rate=0.1)
    for _ in range(40):
        expected = heat(Shifted(padded(expected)), 0.1)
    np.testing.assert_array_equal(plate, expected, strict=True)
    assert plate.generation == 40


def test_a_run_resumes_and_refuses_another(nodes, tmp_path):
    whole, first, second = Lattice(PLATE), Lattice(PLATE), Lattice(PLATE)
    whole.step(heat, 30)
    first.step(heat, 25, checkpoint=tmp_path / "run", every=10)
    second.step(heat, 30, checkpoint=tmp_path / "run")
    assert second.state_hash() == whole.state_hash() != first.state_hash()
    with pytest.raises(orrery.CheckpointError, match="parameters"):
        Lattice(PLATE).step(heat, 30, checkpoint=tmp_path / "run", rate=0.1)
    first.save(tmp_path / "state")
    whole.restore(tmp_path / "state")
    assert (whole.state_hash(), whole.generation) == (first.state_hash(), 25)


def test_fields_of_several_types_with_terrain_in_three_dimensions():
    def rule(count, wall, level, cell, gain):
        z, y, x = cell.position
        new = level[0, 0, 2] - level[-2, 1, 0] + gain * (x + 10 * y + 100 * z + cell.step)
        return new, count[0, -1, 0] - count[0, 0, 0] > 0 and not wall[1, 0, 0], count[0, 0, 1]

    shape = (5, 6, 20)
    level, count = RANDOM.random(shape, np.float32), RANDOM.integers(0, 255, shape, np.uint8)
    wall = RANDOM.random(shape) < 0.5
    with orrery.start(3, transport="threads"):
        cells = {"level": level, "rises": wall, "count": count}
        block = Lattice(cells, terrain={"wall": wall}, boundary="periodic", radius=2)
        block.step(rule, gain=2)
        found = block.read()
        block.write({"count": np.ones(shape)})
        assert block.read()["count"].all() and (block.read()["level"] == found["level"]).all()
    z, y, x = np.indices(shape)
    new = np.roll(level, -2, 2) - np.roll(level, (2, -1), (0, 1)) + 2 * (x + 10 * y + 100 * z)
    rises = (np.roll(count, 1, 1) > count) & ~np.roll(wall, -1, 0)
    for name, values in zip(cells, [new.astype("f4"), rises, np.roll(count, -1, 2)], strict=True):
        np.testing.assert_array_equal(found[name], values, strict=True)


def test_random_numbers_do_not_depend_on_the_nodes():
    def noise(cell):
        return cell.uniform(), cell.uniform(), cell.normal()

    results = []
    for count in (1, 5):
        with orrery.start(count, transport="switch"):
            line = Lattice(dict.fromkeys("abc", np.zeros(20_000)), seed=3)
            line.step(noise, 2)
            results.append(np.array(list(line.read().values())))
    np.testing.assert_array_equal(*results)
    assert results[0].mean(axis=1) == pytest.approx([0.5, 0.5, 0], abs=0.03)
    assert np.cov(results[0]) == pytest.approx(np.diag([1 / 12, 1 / 12, 1]), abs=0.03)


def test_a_rule_sees_its_globals_as_they_are_now():
    def rule(u):
        return u[0] + amount

    line = Lattice(np.zeros(3, int))
    for amount in (1, 10):  # noqa: B007
        line.step(rule)
    assert line.read().tolist() == [11] * 3


def doubled(u):
    return 2 * u[0, 0]


def test_a_narrow_field_takes_all_that_fits():
    field = Lattice(np.array([[-1, 0]], np.int8))
    field.step(doubled, 7)
    assert field.read().tolist() == [[-128, 0]]


def test_mistakes():
    ints = np.zeros((4, 4), int)
    for error, words, mistake in [
        (ValueError, "1 to 3 axes", lambda: Lattice(np.zeros((2,) * 4))),
        (TypeError, "complex128", lambda: Lattice(PLATE + 0j)),
        (ValueError, "shape of v", lambda: Lattice({"u": PLATE, "v": ints})),
        (ValueError, "'periodic'", lambda: Lattice(PLATE, boundary="wrap")),
        (ValueError, "both or neither", lambda: Lattice(PLATE, boundary=[0, ("periodic", 0)])),
        (ValueError, "does not fit", lambda: Lattice(ints, boundary=0.5)),
        (ValueError, "shape", lambda: Lattice(PLATE).write(ints)),
        (TypeError, "integer", lambda: Lattice(PLATE).step(heat, 1.5)),
        (TypeError, "no parameter speed", lambda: Lattice(PLATE).step(heat, speed=1)),
        (TypeError, "takes k", lambda: Lattice(PLATE).step(lambda u, k: k)),
        (TypeError, "float for a field of integers", lambda: Lattice(ints).step(heat)),
        (TypeError, "2 whole offsets", lambda: Lattice(PLATE).step(lambda u: u[0])),
        (TypeError, "a number for each", lambda: Lattice(PLATE).step(lambda u: None)),
        (IndexError, "radius, 1", lambda: Lattice(ints).step(lambda u: u[0, u[0, 0] + 2])),
        (OverflowError, "wider type", lambda: Lattice(np.eye(9, dtype="u1")).step(doubled, 8)),
        (FloatingPointError, "allow_nan=True", lambda: Lattice(PLATE).step(heat, rate=np.nan)),
    ]:
        with pytest.raises(error, match=words):
            mistake()


def test_pictures(tmp_path):
    picture = Lattice(np.array([[0.0, 1, 4]])).picture()
    picture.save(tmp_path / "row.png")
    data = (tmp_path / "row.png").read_bytes()
    assert data == picture._repr_png_()
    assert zlib.decompressobj().decompress(data.partition(b"IDAT")[2]) == bytes([0, 0, 64, 255])
    Film([picture, Picture([[1, 0, 1]])]).save(tmp_path / "rows.gif")
    assert (tmp_path / "rows.gif").read_bytes().startswith(b"GIF89a\3\0\1\0")
    with pytest.raises(FileNotFoundError):
        picture.save(tmp_path / "absent" / "row.png")


def test_a_rule_sees_a_module_as_it_is_now(monkeypatch, tmp_path):
    settings = types.ModuleType("settings")
    settings.gain, settings.twice = 1.0, lambda value: 2 * value
    monkeypatch.setitem(sys.modules, "settings", settings)

    def grow(u):
        return u[0] + settings.twice(settings.gain)

    line = Lattice(np.zeros(4))
    line.step(grow, checkpoint=tmp_path)
    settings.gain = 10.0
    line.step(grow)
    assert line.read().tolist() == [22] * 4
    with pytest.raises(orrery.CheckpointError, match="the rule"):
        Lattice(np.zeros(4)).step(grow, checkpoint=tmp_path)


def step(u, cell):
    return u[0] + cell.step


def test_an_attribute_is_not_taken_for_a_global():
    line = Lattice(np.zeros(2))
    line.step(step, 4)
    assert line.read().tolist() == [6, 6]


def test_a_checkpoint_is_refused_for_another_terrain(tmp_path):
    def rain(u, wet):
        return u[0] + wet[0]

    def run(wet):
        line = Lattice(np.zeros(2), terrain={"wet": np.full(2, wet)})
        line.step(rain, 3, checkpoint=tmp_path)
        return line.read().tolist()

    assert run(1.0) == run(1.0) == [3, 3]
    with pytest.raises(orrery.CheckpointError, match="terrain"):
        run(2.0)
