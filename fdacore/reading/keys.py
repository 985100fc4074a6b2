"""Which columns of a long table tell its curves apart."""

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Ints
from fdacore.reading import names
from fdacore.reading.tall import Column, leading

MAX_REPEATS = 0.1
"""The share of rows that may repeat a time of their curve, as when clocks go back."""


def combine(first: Ints, second: Ints) -> Ints:
    """One code for each pair of codes, numbered in order of appearance."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]


def count_pairs(first: Ints, second: Ints) -> int:
    """How many different pairs of codes there are."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    if pairs.max() > 8 * len(pairs):
        return len(pd.unique(pairs))
    seen = np.zeros(pairs.max() + 1, dtype=bool)
    seen[pairs] = True
    return int(seen.sum())


def guess_keys(
    columns: dict[int, Column], time_place: int, times: Ints, in_order: bool
) -> list[int]:
    """The fewest columns under which times do not repeat; none if the table is one series.

    `times` also tells channels apart, and `in_order` says that all rows run one way in time.
    """
    n_rows = len(times)
    n_seen = count_pairs(np.zeros_like(times), times)
    candidates = {}
    for place, column in leading(columns).items():
        is_named = column.name in names.ID and column.texts is not None
        if not is_named and (in_order or not _may_be_key(column, place < time_place, columns)):
            continue
        codes = column.coded()[0]
        n_codes = int(np.count_nonzero(np.bincount(codes)))
        # A column that differs in every row numbers the rows, unless they form no one series.
        are_single_visits = is_named and (n_rows == 1 or (not in_order and len(columns) < 3))
        if n_codes < n_rows * (1 if is_named else 0.67) or are_single_visits:
            candidates[place] = (is_named, column.texts is not None, n_codes), codes
    keys: list[int] = []
    series: Ints = np.zeros(n_rows, dtype=np.int32)
    for place in sorted(candidates, key=lambda place: candidates[place][0], reverse=True):
        (is_named, _, n_codes), codes = candidates[place]
        if keys and n_seen == n_rows:
            break
        joined = combine(series, codes) if keys else codes
        n_now = count_pairs(joined, times)
        is_first = not keys and (is_named or (n_seen > 0.8 * n_rows and _in_runs(codes, n_codes)))
        is_factor = is_named or columns[place].name in names.GROUP
        if is_first or n_now >= 1.2 * n_seen or (is_factor and n_seen < n_now == n_rows):
            keys, series, n_seen = [*keys, place], joined, n_now
    return sorted(keys)


def _may_be_key(column: Column, precedes_time: bool, columns: dict[int, Column]) -> bool:
    if column.name in names.BOOKKEEPING:
        return False
    if column.texts is not None or column.name in names.GROUP:
        return True
    if precedes_time and column.name not in names.QUANTITY:
        return True
    is_last = column is next(reversed(columns.values()))
    return not is_last and np.sum(column.data[1:] == column.data[:-1]) > 0.6 * len(column.data)


def _in_runs(codes: Ints, n_codes: int) -> bool:
    """Whether each of several codes keeps to one run of rows."""
    return 1 < n_codes == np.count_nonzero(np.diff(codes)) + 1
