"""Sizes past which an input is refused at once, and the size of a chunk."""

from fdacore.compute import sampling
from fdacore.errors import InputError

CHUNK_VALUES = sampling.CHUNK_VALUES
PARTITION_VALUES = 12_000_000
"""About how many cells of a file a cluster's worker reads at a time."""
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_JUDGED_BYTES = 256_000_000
"""Judging a text's encoding takes up to five times its size in memory."""
MAX_SHEET_CELLS = 50_000_000
MAX_POINTS = 10_000_000
MAX_CURVES = 100_000_000
MAX_GRID_CELLS = 1_000_000_000
MAX_EXACT_CELLS = 10_000_000
"""Past this many curves x distinct times, sparse curves are moved to a bounded grid."""
GRID_POINTS = 400
SPILLED_ROWS = 2_000_000
"""A long table of over twice as many rows is cut into days this many rows at a time."""


def check_grid(n_curves: int, n_times: int) -> None:
    """Refuse curves whose times are so many and so different that their union is huge."""
    if n_curves * n_times > MAX_GRID_CELLS:
        raise InputError(
            f"{n_curves:,} curves at {n_times:,} distinct times pass the limit of "
            f"{MAX_GRID_CELLS:,} cells. Round the times so that curves share them, "
            "or split the input."
        )


def curves_per_chunk(values_per_curve: int) -> int:
    return max(1, CHUNK_VALUES // max(1, values_per_curve))
