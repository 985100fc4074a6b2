"""Agglomerative clustering."""

import numpy as np
from scipy.cluster import hierarchy

from fdacore.methods.base import NearestPoint, Problem


def fit_linkage(problem: Problem, linkage: str) -> NearestPoint:
    tree = hierarchy.linkage(problem.features, linkage)
    # Cut by the order of the merges: heights can tie, and under centroid linkage even fall.
    tree[:, 2] = np.arange(len(tree))
    clusters = hierarchy.fcluster(tree, len(tree) - problem.k + 0.5, "distance") - 1
    return NearestPoint(problem.features, clusters)
