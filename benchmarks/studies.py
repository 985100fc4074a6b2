"""Simulated longitudinal studies, with the answer that the true model gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from fdacore.compute.arrays import Floats, Ints

DESIGNS = ("random", "dropout", "half-once", "staggered")
EFFECTS = ("gaussian", "curved", "exponential", "lognormal")
YEARS = 10
_NOISE = 0.5
_EFFECT_SDS = np.array([0.6, 0.7, 0.5])


@dataclass(frozen=True)
class Study:
    table: pd.DataFrame
    """A row a visit: id, time, and a column for each channel."""
    groups: Ints
    posterior: Floats
    """Under the true parameters, taking the random effects as Gaussian."""


def simulate(
    k: int,
    design: str = "random",
    effects: str = "gaussian",
    *,
    patients: int = 300,
    channels: int = 1,
    parting: int = 1,
    seed: int = 0,
) -> Study:
    """Groups of unequal sizes and random shapes, which differ in the first `parting` channels."""
    random = np.random.default_rng([seed, k, DESIGNS.index(design), EFFECTS.index(effects)])
    shares = random.uniform(1, 2, k)
    groups = random.choice(k, patients, p=shares / shares.sum())
    times = [_visit_times(design, random) for _ in range(patients)]
    owners, t = np.repeat(np.arange(patients), list(map(len, times))), np.concatenate(times)
    shapes = np.column_stack([np.ones(len(t)), 2 * t - 1, np.sin(2 * np.pi * t)]) * _EFFECT_SDS
    shapes = shapes if effects == "curved" else shapes[:, :2]
    columns = {"id": owners, "time": YEARS * t}
    heights = np.tile(np.log(shares), (patients, 1))
    for channel in range(channels):
        means = _group_means(t, random)[:k]
        means = means if channel < parting else means[[0] * k]
        own = np.sum(shapes * _draw(effects, (patients, shapes.shape[1]), random)[owners], axis=1)
        values = random.normal(means[groups[owners], np.arange(len(t))] + own, _NOISE)
        columns[f"marker{channel + 1}"] = values
        for patient, rows in enumerate(
            np.split(np.arange(len(t)), np.cumsum(np.bincount(owners))[:-1])
        ):
            covariance = shapes[rows] @ shapes[rows].T + _NOISE**2 * np.eye(len(rows))
            errors = values[rows] - means[:, rows]
            heights[patient] -= np.sum(errors * np.linalg.solve(covariance, errors.T).T, axis=1) / 2
    return Study(pd.DataFrame(columns), groups, softmax(heights, axis=1))


def _visit_times(design: str, random: np.random.Generator) -> Floats:
    """As shares of the study's length."""
    if design == "dropout":
        planned = np.arange(min(random.geometric(0.12) + 1, 9)) / 8
        return np.asarray(planned + (planned > 0) * random.uniform(-0.04, 0, len(planned)))
    if design == "staggered":
        return np.sort(random.uniform(0, 0.6) + random.uniform(0, 0.4, random.integers(3, 7)))
    once = design == "half-once" and random.random() < 0.5
    return np.sort(random.random(1 if once else random.integers(3, 9)))


def _group_means(t: Floats, random: np.random.Generator) -> Floats:
    """Four of: low, high, a decline, a late rise, a hump and a recovery."""
    shapes = [
        -1.8 + 0 * t,
        2.4 + 0.5 * t,
        2 - 5 * t,
        -2 + 5 / (1 + np.exp(-10 * (t - 0.5))),
        -1.5 + 4 * np.sin(np.pi * t),
        2.5 - 16 * t * (1 - t),
    ]
    return np.asarray(random.permutation(shapes) * random.uniform(0.9, 1.3))


def _draw(effects: str, shape: tuple[int, int], random: np.random.Generator) -> Floats:
    """Random effects of mean 0 and variance 1."""
    if effects == "exponential":
        return random.exponential(size=shape) - 1
    if effects == "lognormal":
        mean = np.exp(0.75**2 / 2)
        return np.asarray((random.lognormal(0, 0.75, shape) / mean - 1) / np.sqrt(mean**2 - 1))
    return random.normal(size=shape)
