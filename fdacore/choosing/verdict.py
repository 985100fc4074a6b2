"""Whether gaps part some clusters, or they only slice a continuum."""

from collections.abc import Sequence
from math import comb

import numpy as np
from diptest import diptest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from scipy.special import chdtrc

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.nearest import nearest_few
from fdacore.compute.pca import principal_components

_NEIGHBOURS = 15
_LEAST_APART = 5
_LEVEL = 0.002
_MOST_AXES, _ROWS_AN_AXIS = 10, 12
# A boundary that few links cross, beside a cut through either cluster, is a gap. One that many
# cross is no boundary in that view at all.
_FEW_LINKS, _MANY_LINKS = 0.2, 2.5
# Among fewer curves than this, few links cross by chance, so the gap must be wide too.
_FEW_CURVES, _WIDE_GAP = 12, 1.5
# Of the largest variance. With all axes whitened, a discriminant can make a step of any bend.
_RIDGE = 0.05
# Curves lie along a line if one principal component has this share of their variance.
_LINE_SHARE = 0.99


def has_gaps(clusters: Ints, own: Floats, linear: Sequence[Floats], shapes: Floats) -> bool:
    """Whether most of the neighbouring clusters are parted by a gap.

    `own` holds the curves in the clustered view, `linear` in views that bend nothing (`raw` first),
    and `shapes` standardised.
    """
    parted = []
    for first, second in _neighbouring(clusters, own):
        pair = (clusters == first) | (clusters == second)
        parted.append(
            _is_parted(
                clusters[pair] == first, own[pair], [view[pair] for view in linear], shapes[pair]
            )
        )
    return 2 * sum(parted) > len(parted)


def all_apart(clusters: Ints, points: Floats) -> bool:
    """Whether hardly any links join any two clusters."""
    if np.unique(clusters, return_counts=True)[1].min() < _LEAST_APART:
        return False
    for first, second in _neighbouring(clusters, points):
        pair = (clusters == first) | (clusters == second)
        if _crossing_ratio(clusters[pair] == first, points[pair]) >= _FEW_LINKS / 2:
            return False
    return True


def intrinsic_dimension(points: Floats) -> float:
    """Of distinct points, from how fast the distance to a neighbour grows with its rank.

    It looks at an eighth of the points, since the nearest few show only noise or replicates.
    """
    far = min(int(np.clip(len(points) // 8, _NEIGHBOURS, 100)), len(points) - 1)
    if (near := far // 3) < 1:
        return 0.0
    squared = nearest_few(points, points, far + 1)[1]
    growth = np.log(squared[:, far] / squared[:, near]).mean() / 2
    return float(np.log(far / near) / max(growth, 1e-9))


def _neighbouring(clusters: Ints, own: Floats) -> list[tuple[int, int]]:
    """The spanning tree of the clusters that joins those with most links between them."""
    numbers, codes = np.unique(clusters, return_inverse=True)
    links = np.zeros((len(numbers),) * 2)
    np.add.at(links, (codes[:, None], codes[nearest_few(own, own, _NEIGHBOURS)[0]]), 1)
    apart = squareform(pdist([own[clusters == number].mean(axis=0) for number in numbers]))
    # Ranks, since the tree takes a tiny weight for no edge.
    ranks = (apart / (1 + links + links.T)).argsort(axis=None).argsort().reshape(apart.shape)
    first, second = minimum_spanning_tree(ranks + 1).nonzero()
    return list(zip(numbers[first].tolist(), numbers[second].tolist(), strict=True))


def _is_parted(side: Bools, own: Floats, linear: Sequence[Floats], shapes: Floats) -> bool:
    """Bending a continuum, as a shift along the axis or a view does, piles it up at its ends and
    makes a dip. So a dip counts only near the boundary, or where the curves show no continuum."""
    if min(side.sum(), (~side).sum()) < 3:
        return False
    if _is_cut_of_a_line(side, linear[0]):
        own = linear[0]
    if _crossing_ratio(side, own) < _FEW_LINKS:
        return len(side) >= _FEW_CURVES or _has_wide_gap(side, own)
    showing = [view for view in linear if _crossing_ratio(side, view) <= _MANY_LINKS]
    if not showing:
        # Sizes that vary widely can hide a continuum of shapes.
        hidden = _crossing_ratio(side, shapes) > _MANY_LINKS or _has_dip_at_boundary(side, shapes)
        return hidden and _has_dip(_discriminant(side, own))
    return any(_has_dip_at_boundary(side, view) for view in showing)


def _is_cut_of_a_line(side: Bools, scores: Floats) -> bool:
    """Whether the curves differ in one number alone, and a threshold on it gives the sides.

    Any other view is then a function of that number, and may turn it into a step.
    """
    variances, first, second = scores.var(axis=0), scores[side, 0], scores[~side, 0]
    is_threshold = first.max() < second.min() or second.max() < first.min()
    return bool(is_threshold and variances[0] > _LINE_SHARE * variances.sum())


def _has_wide_gap(side: Bools, points: Floats) -> bool:
    """Whether the sides lie much further apart than any curve does from its nearest neighbour."""
    across = nearest_few(points[side], points[~side], 1)[1].min()
    return bool(across > _WIDE_GAP**2 * nearest_few(points, points, 2)[1].max())


def _has_dip_at_boundary(side: Bools, points: Floats) -> bool:
    near = _facing(side, points) | _facing(~side, points)
    return _has_dip(_discriminant(side[near], points[near]))


def _facing(side: Bools, points: Floats) -> Bools:
    """The half of one side that is nearer to the other."""
    distances = nearest_few(points[side], points[~side], 5)[1].mean(axis=1)
    facing = np.zeros(len(side), bool)
    facing[np.flatnonzero(side)[np.argsort(distances, kind="stable")[: side.sum() // 2]]] = True
    return facing


def _crossing_ratio(side: Bools, points: Floats) -> float:
    """Neighbour links across the boundary, over those across the middle of either cluster."""
    count = int(np.clip(min(side.sum(), (~side).sum()) - 1, 2, _NEIGHBOURS))
    neighbours = nearest_few(points, points, count + 1)[0][:, 1:]

    def crossing(part: Bools, within: Bools) -> float:
        crosses = (part[neighbours] != part[:, None]) & within[neighbours] & within[:, None]
        return float(crosses.sum() / count + 0.3)  # So that 0 over 0 gives 1.

    inner = min(crossing(_facing(own, points), own) for own in (side, ~side))
    return crossing(side, np.ones_like(side)) / inner


def _discriminant(side: Bools, points: Floats) -> Floats:
    """Each point's place on Fisher's discriminant axis, in as many components as rows support."""
    count = int(np.clip(len(points) // _ROWS_AN_AXIS, 1, _MOST_AXES))
    leading = principal_components(points, count)
    variances = leading.deviations**2
    white = leading.scores(points) / np.sqrt(variances + _RIDGE * variances[0]).clip(min=1e-300)
    return np.asarray(white @ (white.T @ (side - side.mean())))


def _has_dip(places: Floats) -> bool:
    """Hartigan's dip test."""
    return len(places) > 3 and bool(diptest(places)[1] < _LEVEL)


def is_skewed(white: Floats) -> bool:
    """Mardia's test of multivariate skewness."""
    rows, axes = white.shape
    statistic = np.mean((white @ white.T) ** 3) * rows / 6
    return bool(chdtrc(comb(axes + 2, 3), statistic) < _LEVEL)
