"""Shapes drawn at random. Each function takes a size and a generator and gives noiseless points."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.random import Generator

from manifold_core.arrays import Floats, Integers
from manifold_core.data.table import Column, Facts, Table

SIZE_RANGE = (20, 200_000)
NOISE_RANGE = (0.0, 1.0)
SEED_RANGE = (0, 2**32 - 1)


@dataclass(frozen=True)
class Draw:
    """Points on a shape, with their classes and their coordinates along it where it has any."""

    points: Floats
    classes: Integers | None = None
    truth: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Shape:
    """A generated example and the size and noise that it opens with."""

    draw: Callable[[int, Generator], Draw]
    size: int
    noise: float
    facts: Facts

    def table(self, size: int | None, noise: float | None, seed: int | None) -> Table:
        """One sample of the shape, with Gaussian noise of standard deviation `noise`."""
        size = self.size if size is None else size
        noise = self.noise if noise is None else noise
        seed = 0 if seed is None else seed
        for name, value, (low, high), kind in [
            ("size", size, SIZE_RANGE, "a whole number"),
            ("noise", noise, NOISE_RANGE, "a number"),
            ("seed", seed, SEED_RANGE, "a whole number"),
        ]:
            if not low <= value <= high or (name != "noise" and value != int(value)):
                raise ValueError(f"The {name} must be {kind} from {low:,} to {high:,}: {value}.")
        random = np.random.default_rng(int(seed))
        draw = self.draw(int(size), random)
        points = draw.points + noise * random.standard_normal(draw.points.shape)
        frame = pd.DataFrame(points, columns=list("xyz")[: points.shape[1]])
        columns = [Column(name, "feature") for name in frame.columns]
        if draw.classes is not None:
            frame["class"] = draw.classes + 1
            columns.append(Column("class", "label"))
        columns += [Column(name, "other") for name in draw.truth]
        return Table(frame.assign(**draw.truth), tuple(columns), facts=self.facts)


def _on_circle(angle: Floats) -> Floats:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _arc(size: int, random: Generator) -> Draw:
    angle = np.pi * random.random(size)
    return Draw(_on_circle(angle), truth={"angle": angle})


def _moons(size: int, random: Generator) -> Draw:
    classes = np.arange(size) % 2
    upper = _on_circle(np.pi * random.random(size))
    return Draw(np.where(classes[:, None], np.array([1, 0.5]) - upper, upper), classes)


def _circle(size: int, random: Generator) -> Draw:
    angle = 2 * np.pi * random.random(size)
    return Draw(_on_circle(angle), truth={"angle": angle})


def _spiral(size: int, random: Generator) -> Draw:
    # Length grows about as the angle's square, so this spreads the points evenly along the arm.
    angle = np.pi * np.sqrt(random.uniform(0.5**2, 4**2, size))
    return Draw(_on_circle(angle) * angle[:, None] / (3 * np.pi), truth={"angle": angle})


def _rings(size: int, random: Generator) -> Draw:
    classes = np.minimum(np.arange(size) % 3, 1)
    radius = np.where(classes, 1.0, 0.45)
    return Draw(_on_circle(2 * np.pi * random.random(size)) * radius[:, None], classes)


def _clusters(size: int, random: Generator) -> Draw:
    classes = np.arange(size) % 3
    centres = np.array([[-0.9, -0.4], [0.9, -0.4], [0.0, 0.8]])
    spreads = np.array([[0.08, 0.22], [0.25, 0.08], [0.12, 0.12]])
    return Draw(centres[classes] + spreads[classes] * random.standard_normal((size, 2)), classes)


def _cross(size: int, random: Generator) -> Draw:
    classes = np.arange(size) % 2
    along = random.uniform(-1, 1, size)
    return Draw(np.column_stack([along, np.where(classes, -along, along)]), classes)


def _gaussian(size: int, random: Generator) -> Draw:
    return Draw(random.standard_normal((size, 2)) @ np.array([[0.5, 0.2], [0.0, 0.25]]))


def _swiss_roll(size: int, random: Generator) -> Draw:
    turn = random.uniform(1.25 * np.pi, 3.75 * np.pi, size)
    height = random.uniform(0, 10, size)
    x, z = 0.35 * turn * _on_circle(turn).T
    length = 0.35 / 2 * (turn * np.hypot(1, turn) + np.arcsinh(turn))
    return Draw(np.column_stack([x, height, z]), truth={"arc length": length, "height": height})


def _s_curve(size: int, random: Generator) -> Draw:
    length = random.uniform(-1.5 * np.pi, 1.5 * np.pi, size)
    height = random.uniform(0, 3, size)
    points = np.column_stack([np.sin(length), height, np.sign(length) * (np.cos(length) - 1)])
    return Draw(points, truth={"arc length": length, "height": height})


def _dome(size: int, random: Generator) -> Draw:
    # Uniform heights spread points evenly over a sphere.
    height = random.uniform(0, 0.8, size)
    ring = _on_circle(random.uniform(0, 2 * np.pi, size)) * np.sqrt(1 - height**2)[:, None]
    return Draw(np.column_stack([ring, height]))


def _facts(title: str, description: str, k: int = 1, truth: tuple[str, ...] = ()) -> Facts:
    return Facts(
        title,
        description,
        true_coordinates=truth,
        preparation={"method": "columns", "scaling": "none"},
        n_components=k,
    )


def _sheet_facts(title: str, description: str) -> Facts:
    facts = _facts(title, description, truth=("arc length", "height"))
    # A sheet shows its folds when seen along its height.
    facts.preparation["axes"] = "x,z"
    return facts


SHAPES = {
    "arc": Shape(
        _arc,
        300,
        0.1,
        _facts("Arc", "A noisy half circle, whose mean lies off the data.", truth=("angle",)),
    ),
    "moons": Shape(
        _moons, 400, 0.08, _facts("Two moons", "Two classes that no straight line parts.", k=2)
    ),
    "circle": Shape(
        _circle, 400, 0.06, _facts("Circle", "Opposite points have two shortest paths.")
    ),
    "spiral": Shape(
        _spiral,
        600,
        0.04,
        _facts("Spiral", "Paths follow the arm or jump it, as σ decides.", truth=("angle",)),
    ),
    "rings": Shape(
        _rings, 600, 0.04, _facts("Nested rings", "Two classes with the same mean.", k=2)
    ),
    "clusters": Shape(
        _clusters, 360, 0.03, _facts("Three clusters", "Every path between them crosses a gap.", 3)
    ),
    "cross": Shape(
        _cross, 400, 0.05, _facts("Cross", "Two lines that meet: paths go by the junction.", k=2)
    ),
    "gaussian": Shape(
        _gaussian, 300, 0.05, _facts("Gaussian", "Nothing bends, so a Gaussian is hard to beat.")
    ),
    "swiss_roll": Shape(
        _swiss_roll, 400, 0.0, _sheet_facts("Swiss roll", "A sheet rolled up in 3-D, to unroll.")
    ),
    "s_curve": Shape(
        _s_curve, 400, 0.0, _sheet_facts("S-curve", "A sheet in 3-D, folded more gently.")
    ),
    "dome": Shape(
        _dome, 400, 0.0, _facts("Dome", "A half sphere with a hole, which no flat map fits.")
    ),
}
