"""The batch map against fastersom, and the online map against numbasom."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Entrant, Race
from fdacore.compute.arrays import Floats, draw_order
from fdacore.compute.nearest import nearest
from fdacore.som.estimator import SOM
from fdacore.som.map import unit_positions
from fdacore.som.start import principal_axes, principal_start

EPOCHS = 20
END_WIDTH = 0.5


def coordinates(n: int, width: int, decay: float = 1.0) -> Floats:
    """Eight groups on rotated axes, whose spread falls like that of curves: as 1 / rank^decay."""
    random = np.random.default_rng(0)
    scores = (
        random.normal(size=(n, width)) + random.normal(size=(8, width))[random.integers(8, size=n)]
    )
    rotation = np.linalg.qr(random.normal(size=(width, width)))[0]
    return scores / np.arange(1, width + 1) ** decay @ rotation


def error(rows: Floats, prototypes: Floats) -> str:
    squared = nearest(rows, prototypes.reshape(-1, rows.shape[1]))[1]
    return f"error {np.sqrt(squared).mean():.4f}"


def batch(rows: Floats, side: int, target: float | None, note: str = "") -> Race:
    """Both get the same widths and the same start, which fastersom is spared from computing."""
    first = 0.3 * side
    start = principal_start(
        principal_axes(rows[draw_order(rows)]), unit_positions((side, side), "rectangular")
    )

    def ours() -> Floats:
        return (
            SOM((side, side), EPOCHS, start_width=first, end_width=END_WIDTH).fit(rows).prototypes_
        )

    def peer() -> Floats:
        import fastersom

        # Its schedule would reach sigma_final one epoch after the last.
        final = first * (END_WIDTH / first) ** (EPOCHS / (EPOCHS - 1))
        som = fastersom.SOM(
            side,
            side,
            n_epochs=EPOCHS,
            sigma_initial=first,
            sigma_final=final,
            init=start,
            device="cpu",
        )
        return np.asarray(som.fit(rows).weights_)

    quality = partial(error, rows)
    size = f"{len(rows):,} x {rows.shape[1]}{note} on {side} x {side}"
    entrants = Entrant("fdacore", ours, quality), Entrant("fastersom", peer, quality)
    return Race(f"batch SOM, {EPOCHS} epochs", size, *entrants, target)


def online(rows: Floats, side: int, steps: int, target: float) -> Race:
    """numbasom's widths are fixed, and end on the winner alone; ours are set to do the same."""

    def ours() -> Floats:
        return (
            SOM((side, side), steps // len(rows), algorithm="online", end_width=0.1)
            .fit(rows)
            .prototypes_
        )

    def peer() -> Floats:
        import numbasom

        return np.asarray(numbasom.SOM((side, side)).train(rows, steps))

    quality = partial(error, rows)
    size = f"{len(rows):,} x {rows.shape[1]} on {side} x {side}"
    entrants = Entrant("fdacore", ours, quality), Entrant("numbasom", peer, quality)
    return Race(f"online SOM, {steps:,} steps", size, *entrants, target)


def races() -> Iterator[Race]:
    yield batch(coordinates(20_000, 50), 10, target=3)
    yield batch(coordinates(200_000, 50), 20, target=5)
    yield batch(coordinates(50_000, 30, decay=0), 15, target=None, note=", equal spreads,")
    yield online(coordinates(20_000, 50), 10, steps=100_000, target=3)
