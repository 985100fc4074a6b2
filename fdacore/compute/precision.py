"""Single precision, for large samples whose readings have few digits."""

import numpy as np

from fdacore.compute.arrays import Floats

MOST_DECIMALS = 7
_DROPPED_BITS = 29
_PROBED_VALUES = 20_000
# In standard deviations. Rounding then moves a value by under 0.01% of one.
_MOST_LEVEL = 1000


def has_single_precision(values: Floats) -> bool:
    """Whether they came as float32 or with fixed decimals, and vary well above the last digit."""
    probe = values[: 1 + _PROBED_VALUES // values[0].size]
    for channel in (own[np.isfinite(own)] for own in probe.swapaxes(0, 1)):
        roundings = (to_single_precision(channel), channel.round(MOST_DECIMALS))
        is_short = any(np.array_equal(rounded, channel) for rounded in roundings)
        if not (len(channel) and is_short and abs(channel).max() < _MOST_LEVEL * channel.std()):
            return False
    return True


def to_single_precision(values: Floats) -> Floats:
    """Rounded to float32's digits, but still of type float64, so that nothing overflows."""
    bits = np.ascontiguousarray(values, dtype=float).view(np.int64) + (1 << _DROPPED_BITS - 1)
    bits &= -1 << _DROPPED_BITS
    return bits.view(float)
