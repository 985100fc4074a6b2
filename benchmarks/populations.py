"""Single populations of curves that are far from Gaussian, and hold no groups."""

from collections.abc import Callable

import numpy as np

from fdacore.compute.arrays import Floats

T = np.linspace(0, 1, 80)
Random = np.random.Generator


def peak(centre: float | Floats, width: float | Floats = 0.08) -> Floats:
    return np.exp(-(((T - centre) / width) ** 2) / 2)


def _modes(scores: Floats) -> Floats:
    orders = np.arange(1, scores.shape[1] + 1)[:, None]
    return scores @ (np.sin(np.pi * orders * T) / orders)


def _counts(random: Random, n: int) -> Floats:
    rates = random.lognormal(0, 0.5, (n, 1)) * (0.5 + 4 * peak(0.3) + 6 * peak(0.75))
    return random.poisson(rates).astype(float)


def _growth(random: Random, n: int) -> Floats:
    return 1 / (1 + 200 * np.exp(-random.lognormal(2.5, 0.25, (n, 1)) * T))


_SMOOTH: dict[str, Callable[[Random, int], Floats]] = {
    "skewed": lambda random, n: _modes(random.exponential(size=(n, 4))),
    "log-normal": lambda random, n: np.exp(_modes(random.normal(0, 0.7, (n, 5)))),
    "heavy-tailed": lambda random, n: _modes(random.standard_t(3, (n, 5))),
    "gain": lambda random, n: random.lognormal(0, 0.5, (n, 1)) * (peak(0.3) + 2 * peak(0.7)),
    "phase": lambda random, n: peak(random.normal(0.5, 0.1, (n, 1))),
    "even phase": lambda random, n: np.sin(2 * np.pi * (T + random.random((n, 1)))),
    "growth rate": _growth,
    "mixtures": lambda random, n: (
        random.dirichlet([1, 1, 1], n) @ peak(np.array([[0.25], [0.5], [0.7]]))
    ),
}
KINDS = (*_SMOOTH, "counts")


def population(kind: str, n: int, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    if kind == "counts":
        return _counts(random, n)
    return _SMOOTH[kind](random, n) + random.normal(0, 0.02, (n, len(T)))
