"""Each cluster's most typical curves."""

import numpy as np
from scipy.spatial.distance import cdist

from fdacore.compute.arrays import Floats, Ints

_CANDIDATES = 100
_JUDGES = 1000


def most_central(features: Floats, n_values: Ints) -> Ints:
    """Some rows of one cluster, by rising sum of distances to its members: the medoid first.

    Rows must be in random order. A curve with fewer values than most is no candidate, since its
    fit is shrunk towards the middle.
    """
    rows = np.flatnonzero(n_values >= np.median(n_values))
    judges = features[:_JUDGES]
    off_centre = cdist(np.median(judges, axis=0, keepdims=True), features[rows])[0]
    rows = rows[np.argsort(off_centre, kind="stable")[:_CANDIDATES]]
    return rows[np.argsort(cdist(features[rows], judges).sum(axis=1), kind="stable")]
