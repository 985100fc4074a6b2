"""Patients whose visits are the same, at the same times."""

from hashlib import blake2b

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.visits.sums import FUNCTIONS

# The places, among a channel's sums, of the count, the times, the values and their squares.
_COUNT, _TIMES, _VALUES, _SQUARES = 0, 1, FUNCTIONS, -1
_FEWEST_DISTINCTIVE = 10


def fingerprints(sums: Floats) -> Ints:
    """A number for each patient, equal for equal sums. Saved models hold these."""
    rounded = (sums.round(6) + 0.0).astype("<f8")  # Adding 0 turns -0 into 0.
    digests = b"".join(blake2b(own.tobytes(), digest_size=8).digest() for own in rounded)
    return np.frombuffer(digests, "<i8").astype(np.int64)


def originals(sums: Floats, is_fine: Bools) -> Bools:
    """Which patients are no copy of an earlier one. `is_fine` marks channels that are not coarse.

    Chance also repeats patients: those whose values are coarse or all equal, or add up to another
    patient's total. They are taken to be copied only as often as the usual other patient is.
    """
    keys = pd.Series(fingerprints(sums))
    earlier = keys.groupby(keys).cumcount().to_numpy()
    totals = fingerprints(sums[:, :, [_COUNT, _TIMES, _VALUES]])
    scatter = sums[:, :, _COUNT] * sums[:, :, _SQUARES] - sums[:, :, _VALUES] ** 2
    distinctive = (scatter[:, is_fine] > 1e-6).any(axis=1)
    distinctive &= keys.groupby(totals).transform("nunique").to_numpy() == 1
    counts = keys[distinctive].value_counts()
    usual = int(counts.median()) if len(counts) >= _FEWEST_DISTINCTIVE else 1
    return np.asarray(np.where(distinctive, earlier, earlier % usual) == 0)
