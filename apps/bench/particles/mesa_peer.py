"""The examples' agent models in Mesa. Prints a model's figure, and the seconds that it took.

usage: mesa_peer.py flocking|schelling|wolves SEED
"""

import sys
import time
from typing import Any

import numpy as np
from mesa import Model
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent


class Bird(ContinuousSpaceAgent):
    def __init__(self, sky: Any, model: Any) -> None:
        super().__init__(sky, model)
        self.position = model.rng.uniform(0, 150, 2)
        any_way = model.rng.uniform(-1, 1, 2)
        self.heading = any_way / np.hypot(*any_way)

    def fly(self) -> None:
        flock, distances = self.get_neighbors_in_radius(15)
        if flock:
            ways = self.space.calculate_difference_vector(self.position, agents=flock)
            headings = np.array([other.heading for other in flock])
            steering = np.where(distances < 1, 0.015, 0.03) @ ways + 0.05 * headings.sum(axis=0)
            heading = self.heading + steering / len(flock)
            self.heading = heading / np.hypot(*heading)
        self.position = self.position + self.heading


def flocking(model: Any) -> float:
    sky = ContinuousSpace([[0, 150], [0, 150]], torus=True, random=model.random, n_agents=400)
    birds = [Bird(sky, model) for _ in range(400)]
    for _ in range(100):
        model.agents.shuffle_do("fly")
    return float(np.hypot(*np.mean([bird.heading for bird in birds], axis=0)))


class Household(CellAgent):
    def __init__(self, model: Any, cell: Any, group: int) -> None:
        super().__init__(model)
        self.cell = cell
        self.group = group
        self.alike = 0

    def consider(self, town: Any) -> None:
        groups = [other.group for other in self.cell.get_neighborhood(radius=2).agents]
        self.alike = groups.count(self.group)
        if self.alike < 8:
            self.cell = town.select_random_empty_cell()


def schelling(model: Any) -> float:
    town = OrthogonalMooreGrid((100, 100), capacity=1, random=model.random)
    cells = model.random.sample(town.all_cells.cells, 8000)
    households = [Household(model, cell, number % 2) for number, cell in enumerate(cells)]
    for _ in range(20):
        model.agents.shuffle_do("consider", town)
    return sum(household.alike for household in households) / len(households)


class Animal(CellAgent):
    fertility = 0.0

    def __init__(self, model: Any, cell: Any, energy: float) -> None:
        super().__init__(model)
        self.cell = cell
        self.energy = energy

    def feed(self, step: int) -> float:
        raise NotImplementedError

    def live(self, step: int) -> None:
        self.cell = self.cell.neighborhood.select_random_cell()
        self.energy += self.feed(step) - 1
        if self.energy < 0:
            self.remove()
        elif self.random.random() < self.fertility:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy)


class Sheep(Animal):
    fertility = 0.4

    def feed(self, step: int) -> float:
        if self.model.ripe_from[self.cell] > step:
            return 0
        self.model.ripe_from[self.cell] = step + 10
        return 5


class Wolf(Animal):
    fertility = 0.2

    def feed(self, step: int) -> float:
        prey = [other for other in self.cell.agents if type(other) is Sheep]
        if not prey:
            return 0
        self.random.choice(prey).remove()
        return 13


def wolves(model: Any) -> float:
    cells = OrthogonalMooreGrid((100, 100), random=model.random).all_cells.cells
    model.ripe_from = {cell: model.random.randint(-9, 10) for cell in cells}
    for kind, count, most_energy in ((Sheep, 1000, 10), (Wolf, 500, 26)):
        for cell in model.random.choices(cells, k=count):
            kind(model, cell, model.random.uniform(0, most_energy))
    for step in range(100):
        for kind in (Sheep, Wolf):
            model.agents_by_type[kind].shuffle_do("live", step)
    return len(model.agents_by_type[Wolf])


def main(name: str, seed: str) -> None:
    run = {"flocking": flocking, "schelling": schelling, "wolves": wolves}[name]
    start = time.perf_counter()
    result = run(Model(seed=int(seed)))
    print(result, time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
