"""MEI against scikit-fda, and EI and HI against a compiled loop over pairs."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from benchmarks.harness import Entrant, Race
from fdacore.compute.arrays import Floats
from fdacore.compute.threads import spans, thread_map
from fdacore.indices.api import epigraph_indices


def curves(n: int, points: int, noise: float = 0.0) -> Floats:
    """Smooth curves that differ in level and shape, so that some pairs cross and some do not."""
    random = np.random.default_rng(0)
    waves = np.cos(np.pi * np.outer(np.arange(8), np.linspace(0, 1, points)))
    smooth = random.normal(size=(n, 8)) / np.arange(1, 9) @ waves
    return smooth + noise * random.normal(size=(n, points))


@njit(nogil=True)
def count_pairs(values: Floats, start: int, stop: int) -> Floats:
    """Curves wholly above and wholly below each of a span, leaving a pair at its first crossing."""
    counts = np.zeros((2, stop - start))
    for curve in range(start, stop):
        for other in range(len(values)):
            above = below = True
            for point in range(values.shape[1]):
                above &= values[other, point] >= values[curve, point]
                below &= values[other, point] <= values[curve, point]
                if not (above or below):
                    break
            counts[0, curve - start] += above
            counts[1, curve - start] += below
    return counts


def whole(values: Floats, target: float | None, note: str = "") -> Race:
    def ours() -> Floats:
        return epigraph_indices(values, indices=("EI", "HI")).to_dataarray().to_numpy()

    def peer() -> Floats:
        counts = thread_map(lambda s: count_pairs(values, s.start, s.stop), spans(len(values), 250))
        above, below = np.hstack(counts) / len(values)
        return np.array([1 - above, below])

    def quality(found: Floats) -> str:
        return "SD of EI {:.8f}, of HI {:.8f}".format(*found.std(axis=1))

    entrants = Entrant("fdacore", ours, quality), Entrant("pair loop", peer, quality)
    return Race("EI and HI, exact", "{:,} x {}".format(*values.shape) + note, *entrants, target)


def modified(values: Floats, target: float) -> Race:
    def ours() -> Floats:
        return epigraph_indices(values, indices="MEI")["MEI"].to_numpy()

    def peer() -> Floats:
        from skfda import FDataGrid
        from skfda.exploratory.stats import modified_epigraph_index

        return np.asarray(modified_epigraph_index(FDataGrid(values)))

    def quality(found: Floats) -> str:
        """scikit-fda counts from the other end, so the spreads are what can be compared."""
        return f"SD {found.std():.4f}"

    entrants = Entrant("fdacore", ours, quality), Entrant("scikit-fda", peer, quality)
    return Race("MEI", "{:,} x {}".format(*values.shape), *entrants, target)


def races() -> Iterator[Race]:
    yield modified(curves(20_000, 100), target=5)
    yield whole(curves(20_000, 100), target=40)
    yield whole(curves(10_000, 200, noise=0.3), target=None, note=", noisy")
