"""The tables of Pulido, Franco-Pereira and Lillo's slides on clustering by indices (2021)."""

from dataclasses import replace
from typing import Any

from fdacore.papers.cases import LABEL_SCORES, Case, Data, PaperTable, data_name

# Basis sizes for the three studies. The slides give none, and no one size gives all their figures.
_FOR_INDICES = 4, 30, 4
# The slides run functional k-means on unsmoothed curves, so these bases follow the values closely.
_FOR_DISTANCES = 15, 100, 50


def _case(name: str, published: tuple[float, ...], **options: Any) -> Case:
    """`published` is purity, F-measure and Rand index, or the last alone."""
    figures = dict(zip(LABEL_SCORES[::-1], published[::-1], strict=False))
    return Case(name, {"starts": 20, **options}, figures)


def _indices(method: str, view: str, n_basis: int, *published: float, **more: Any) -> Case:
    options = {"method": method, "view": view, "n_basis": n_basis, "measure": "points"} | more
    return _case(f"`{method}` on `{view}`", published, **options)


def _l2(n_basis: int, *published: float) -> Case:
    return _case("L2", published, method="kmeans", view="raw", n_basis=n_basis)


def _d_rho(rho: float, n_basis: int, *published: float) -> Case:
    options = {"method": "kmeans-drho", "view": "raw", "n_basis": n_basis, "rho": rho}
    return _case(f"d_rho, rho = {rho:g}", published, **options)


def _d_k(components: int, n_basis: int, *published: float) -> Case:
    options = {"method": "kmeans-dk", "view": "raw", "n_basis": n_basis, "starts": 100}
    return _case(f"d_K, K = {components}", published, components=components, **options)


def _test_based(start: str, *published: float) -> Case:
    method = f"test-based-{start}"
    return _case(f"`{method}`", published, method=method, view="values", n_basis=10)


def _simulated(models: Data, family: str, *cases: Case, note: str = "") -> PaperTable:
    return PaperTable(f"{data_name(models)}: {family}", (models,), cases, note=note)


def _others(study: int, *scenarios: Data) -> PaperTable:
    """The slides define these models but give no figures for them."""
    views = "_.EIHI", "dd2.MEI", "_dd2.MEI"
    cases = (
        *(_indices("kmeans", view, _FOR_INDICES[study]) for view in views),
        _l2(_FOR_DISTANCES[study]),
        _test_based("kmeans"),
    )
    title = f"Study {study + 1}, scenarios without published figures: Rand index"
    return PaperTable(title, scenarios, cases, ("rand",))


_LARGE_RHO = (
    "With a large rho, d_rho whitens nearly every component, which hides the groups. The published"
    " gain comes from the R package gmfd, which pairs unweighted eigenvectors with trapezoid inner"
    " products and so lets the curves' end points into the distance. That is not imitated here."
)
_RECONSTRUCTED = (
    "Test-based k-means is a reconstruction, made without its paper. It matches the simulations but"
    " not this set, and the cause is not known."
)

TABLES = {
    "S1-4-indices": _simulated(
        (1, 4),
        "indices",
        _indices("svc-kernel", "_.EIHI", 4, 0.924, 0.859, 0.860),
        _indices("svc-kmeans", "_.EIHI", 4, 0.924, 0.859, 0.860),
        _indices("kernel-polynomial", "_.EIHI", 4, 0.924, 0.859, 0.860),
        _indices("kmeans", "_.EIHI", 4, 0.923, 0.857, 0.858),
        note="4 B-splines. The authors' script gives both groups the same noise, which adds about"
        " 0.01; here all curves are independent. The slides give neither degree nor scale for"
        " the polynomial kernel; here it is quadratic.",
    ),
    "S1-4-functional": _simulated(
        (1, 4),
        "functional k-means",
        _l2(15, 0.917, 0.846, 0.847),
        _d_rho(0.02, 15, 0.916, 0.845, 0.846),
        _d_rho(1, 15, 0.916, 0.844, 0.846),
        _d_rho(0.001, 15, 0.914, 0.842, 0.843),
    ),
    "S1-4-test-based": _simulated(
        (1, 4),
        "test-based k-means",
        _test_based("plusplus", 0.500, 0.507, 0.495),
        _test_based("ward", 0.500, 0.498, 0.495),
        _test_based("kmeans", 0.500, 0.498, 0.495),
        _test_based("random", 0.500, 0.502, 0.495),
        note="Both are at chance. The published purity of exactly 0.5 points to the shared noise.",
    ),
    "S10-12-indices": _simulated(
        (10, 12),
        "indices",
        _indices("kernel-gaussian", "dd2.MEI", 30, 0.957, 0.918, 0.919),
        _indices("kernel-gaussian", "dd2.EIHIMEI", 30, 0.957, 0.918, 0.918),
        _indices("svc-kmeans", "dd2.EIHIMEI", 30, 0.956, 0.916, 0.917),
        _indices("svc-kmeans", "dd2.MEI", 30, 0.956, 0.916, 0.917),
        _indices("kmeans", "dd2.MEI", 30),
        note="30 B-splines. The slides name neither the kernel nor the start of these rows.",
    ),
    "S10-12-functional": _simulated(
        (10, 12),
        "functional k-means",
        _d_rho(1e8, 100, 0.831, 0.718, 0.718),
        _d_rho(100, 100, 0.637, 0.554, 0.548),
        _d_rho(0.02, 100, 0.551, 0.504, 0.502),
        _d_rho(1, 100, 0.549, 0.503, 0.502),
        note=_LARGE_RHO,
    ),
    "S10-12-test-based": _simulated(
        (10, 12),
        "test-based k-means",
        _test_based("kmeans", 0.545, 0.502, 0.501),
        _test_based("ward", 0.542, 0.502, 0.500),
        _test_based("random", 0.539, 0.501, 0.499),
        _test_based("plusplus", 0.536, 0.503, 0.499),
    ),
    "S13-15-indices": _simulated(
        (13, 14, 15),
        "indices",
        _indices("kmeans", "_dd2.MEI", 4, 0.987, 0.974, 0.983),
        _indices("kmeans-mahalanobis", "_dd2.MEI", 4, 0.987, 0.974, 0.983),
        _indices("svc-kmeans", "_d.MEI", 4, 0.986, 0.974, 0.982),
        _indices("kmeans", "_d.MEI", 4, 0.986, 0.973, 0.982),
        _indices("svc-kmeans", "_dd2.MEI", 4),
        note='4 B-splines. The slides head this table "S 10-12", and list k-means on `_dd2.MEI`'
        " twice with equal figures, perhaps once for each distance. The Mahalanobis distance does"
        " not give them: it weighs the direction that holds only noise as much as the others.",
    ),
    "S13-15-functional": _simulated(
        (13, 14, 15),
        "functional k-means",
        _d_rho(0.001, 50, 0.936, 0.894, 0.928),
        _d_rho(0.02, 50, 0.934, 0.890, 0.925),
        _l2(50, 0.934, 0.887, 0.923),
        _d_rho(1, 50, 0.927, 0.885, 0.921),
    ),
    "S13-15-test-based": _simulated(
        (13, 14, 15),
        "test-based k-means",
        _test_based("plusplus", 0.955, 0.915, 0.944),
        _test_based("kmeans", 0.953, 0.912, 0.942),
        _test_based("random", 0.952, 0.910, 0.940),
        _test_based("ward", 0.947, 0.903, 0.936),
    ),
    "growth": PaperTable(
        "Berkeley growth study",
        ("growth",),
        (
            _indices("kmeans", "dd2.MEI", 4, 0.936),
            replace(
                _indices("kmeans", "dd2.MEI", 4, measure="lebesgue"),
                name="the same, weighing points by length",
            ),
            _d_rho(1e8, 20, 0.742),
            _d_k(2, 20),
            _test_based("kmeans", 0.698),
        ),
        ("rand",),
        f"4 B-splines for the indices. d_rho fails as in S10-12. {_RECONSTRUCTED}",
    ),
    "canadian-weather": PaperTable(
        "Canadian weather",
        ("canadian_weather",),
        (
            replace(_indices("svc-kernel", "dd2.MEI", 4, 0.722), vary=("n_basis", range(4, 41))),
            replace(_indices("kmeans", "dd2.MEI", 4), vary=("n_basis", range(4, 41))),
            _d_k(3, 65, 0.784),
            _test_based("ward", 0.764),
        ),
        ("rand",),
        "The index rows give the median and range over 4 to 40 B-splines: the published figure lies"
        f" inside the range, and the slides do not say which size gave it. {_RECONSTRUCTED}",
    ),
    "study-1-others": _others(0, *((1, model) for model in (2, 3, 5, 6, 7, 8, 9))),
    "study-2-others": _others(1, (10, 11)),
    "study-3-others": _others(2, (16, 17, 18), (19, 20, 21)),
}
