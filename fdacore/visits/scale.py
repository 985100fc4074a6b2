"""Whether a channel's values are normal as they are, or lognormal, as titres are."""

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.smoothing.domain import Domain
from fdacore.visits.search import Search
from fdacore.visits.selection import STRONG
from fdacore.visits.sums import VisitBasis, as_grams, learn_visit_basis

_PATIENTS = 600
# Over a narrower ratio of values the logarithm is nearly a line.
_LEAST_RATIO = 2


def likeliest_basis(domain: Domain, values: Floats) -> VisitBasis:
    """For the values or their logarithms, whichever one population fits better (Box and Cox)."""
    plain = learn_visit_basis(domain, values)
    seen = values[np.isfinite(values)]
    low, high = np.quantile(seen, [0.05, 0.95])
    # The likelihood of coarse scores is that of intervals, which the logarithm would stretch.
    if seen.min() < 0 or high <= _LEAST_RATIO * low or plain.rounding:
        return plain
    # The larger offset suits values whose noise does not vanish near 0, or that have a floor.
    offsets = np.quantile(seen[seen > 0], [0, 0.25]) * [0.5, 1]
    logged = [learn_visit_basis(domain, values, float(offset)) for offset in offsets]
    first = values[~np.isinf(values).any(axis=1) & np.isfinite(values).any(axis=1)][:_PATIENTS]

    def bic(basis: VisitBasis) -> float:
        margin = STRONG if basis.log_offset else 0
        grams = as_grams(basis.sums(domain.axis, first)[:, None])
        return Search(grams, 0).one.bic - 2 * basis.log_jacobian(grams[0]) + margin

    return min([plain, *logged], key=bic) if len(first) else plain
