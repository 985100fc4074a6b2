import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from fdacore.som.estimator import SOM
from fdacore.som.grouping import group_units
from fdacore.som.map import Map
from fdacore.storage.state import read_record


def map_of(prototypes, shape, topology="rectangular"):
    return Map(prototypes, shape, topology, np.ones(len(prototypes), int))


@pytest.mark.parametrize(
    ("shape", "topology", "unit", "touching"),
    [
        ((11, 7), "hexagonal", 10, {3, 4, 9, 11, 17, 18}),
        ((11, 7), "hexagonal", 17, {9, 10, 16, 18, 23, 24}),
        ((11, 7), "hexagonal", 6, {5, 12, 13}),
        ((3, 4), "rectangular", 4, {0, 1, 5, 8, 9}),
        ((1, 10), "rectangular", 4, {3, 5}),
    ],
)
def test_topographic_error_knows_the_neighbours(shape, topology, unit, touching):
    corners = np.eye(shape[0] * shape[1])
    trained = map_of(corners, shape, topology)
    for other in set(range(len(corners))) - {unit}:
        errors = trained.errors(corners[[unit]] + 0.5 * corners[other])
        assert errors == (0.5, other not in touching)


def test_u_matrix():
    trained = map_of(np.array([[0.0], [1], [4], [10]]), (2, 2))
    np.testing.assert_allclose(trained.u_matrix(), [2.5, 5, 5, 7.5])
    assert map_of(np.ones((1, 2)), (1, 1)).u_matrix() == [0]


def test_a_map_survives_saving():
    trained = map_of(np.eye(6), (2, 3), "hexagonal")
    restored = Map.from_record(read_record(trained.to_dataset()))
    np.testing.assert_array_equal(restored.positions, trained.positions)
    assert restored.winners(np.eye(6))[0].tolist() == list(range(6))


@pytest.mark.parametrize("seed", range(10))
def test_grouping_is_ward_on_prototypes_repeated_by_hits(seed):
    random = np.random.default_rng(seed)
    prototypes, hits, k = random.normal(size=(60, 3)), random.integers(6, size=60), seed + 1
    groups = group_units(Map(prototypes, (6, 10), "rectangular", hits), k)
    expected = fcluster(linkage(prototypes.repeat(hits, axis=0), "ward"), k, "maxclust")
    assert adjusted_rand_score(groups.repeat(hits), expected) == 1
    sizes = np.bincount(groups, hits)
    assert len(sizes) == k
    assert sizes[-1] > 0
    assert (np.diff(sizes) <= 0).all()


@pytest.mark.parametrize("k", range(1, 26))
def test_grouping_with_tied_costs_gives_k_clusters(k):
    lattice = np.indices((5, 5)).reshape(2, -1).T * 0.1
    assert set(group_units(map_of(lattice, (5, 5)), k)) == set(range(k))


def test_empty_units_join_a_cluster_that_has_curves():
    rows = np.eye(3).repeat([5, 4, 3], axis=0)
    som = SOM((3, 3)).fit(rows)
    for k in (3, 4):
        groups = group_units(som.map_, k)
        assert set(groups) == {0, 1, 2}
        np.testing.assert_array_equal(groups[som.labels_], rows.argmax(axis=1))
