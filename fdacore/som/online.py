"""The online rule: after each curve y, a prototype moves by rate x neighbourhood x (y - p)."""

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.simd import as_panels
from fdacore.som.kernels import online_steps
from fdacore.som.schedule import Schedule, falling

_RATES = 0.5, 0.01


def train_online(
    features: Floats, start: Floats, positions: Floats, schedule: Schedule, seed: int
) -> Floats:
    """The prototypes after showing every curve once an epoch, in a seeded order."""
    # The kernel works in float32, whose digits an offset would use up; a median ignores wild rows.
    centre = np.median(features[:100], axis=0)
    centred = features - centre
    scale = max(centred.max(), -centred.min()) or 1.0
    rows = np.divide(centred, scale, out=np.empty(centred.shape, np.float32))
    panels = as_panels((start - centre) / scale)
    places = as_panels(np.pad(positions, [(0, 0), (0, 1)]), padding=np.array([0, 0, np.inf]))

    random, n = np.random.default_rng(seed), len(rows)
    for epoch in range(schedule.epochs):
        steps = np.arange(epoch * n, (epoch + 1) * n)
        rates, widths = (
            falling(ends, steps, schedule.epochs * n) for ends in (_RATES, schedule.widths)
        )
        online_steps(panels, places, rows.take(random.permutation(n), axis=0), rates, widths)
    moved = panels.transpose(0, 2, 1).reshape(-1, len(centre))[: len(start)]
    prototypes: Floats = moved.astype(float) * scale + centre
    return prototypes
