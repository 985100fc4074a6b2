"""The table of methods, and their options. Each fit takes a `Problem` and returns an `Assigner`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from fdacore.settings.base import Auto, Section
from fdacore.settings.entry import CHOICE_ROWS, Entry


class Tuning(Section):
    """Options of single clustering methods."""

    starts: Annotated[int, Field(ge=1, le=1000)] = 10
    """Random starts of each k-means; the best is kept."""
    components: Annotated[int, Field(ge=1, le=1000)] = 3
    """Principal components that kmeans-dk and gmm use."""
    rho: Auto | Annotated[float, Field(gt=0)] = "auto"
    """For kmeans-drho: components with a variance above 1/rho, in the view's units squared, count
    about equally. auto sets 1/rho to a tenth of the total variance."""


@dataclass(frozen=True)
class MethodEntry(Entry):
    """Its fit is given k >= 2 and at least k distinct rows, and may number clusters as it likes."""

    max_rows: int | None = None
    """The fit uses this many rows of a larger sample; its rule then assigns the rest."""
    uses_map: bool = False
    line_map: bool = False
    """The map is a line of k units, and clusters are numbered along it."""
    has_posterior: bool = False
    """The rule gives probabilities."""
    fits_step: bool = False
    """It reads more than a view: its fit takes a `Batch` and a `ClusterPart`, for the step."""


def _linkage(name: str, description: str) -> MethodEntry:
    return MethodEntry(description, "fdacore.methods.linkage:fit_linkage", {"linkage": name}, 4000)


def _kernel(description: str, fit: str, **options: str) -> MethodEntry:
    return MethodEntry(description, f"fdacore.methods.kernel_centres:{fit}", options, 1000)


def _test_based(start: str, words: str) -> MethodEntry:
    return MethodEntry(
        f"test-based k-means, started from {words}",
        "fdacore.methods.hypotheses:fit_test_based",
        {"start": start},
        4000,
    )


METHODS: dict[str, MethodEntry] = {
    "som": MethodEntry(
        "a self-organising line with one unit for each cluster",
        "fdacore.methods.maps:fit_line",
        uses_map=True,
        line_map=True,
    ),
    "som-ward": MethodEntry(
        "a self-organising map whose units are grouped by Ward's method",
        "fdacore.methods.maps:fit_grouped_map",
        uses_map=True,
    ),
    "kmeans": MethodEntry("k-means", "fdacore.methods.kmeans:fit_kmeans"),
    "ward": _linkage("ward", "Ward's method"),
    "single": _linkage("single", "single linkage"),
    "complete": _linkage("complete", "complete linkage"),
    "average": _linkage("average", "average linkage"),
    "centroid": _linkage("centroid", "centroid linkage"),
    "kmeans-mahalanobis": MethodEntry(
        "k-means under the Mahalanobis distance", "fdacore.methods.components:fit_mahalanobis"
    ),
    "kmeans-drho": MethodEntry(
        "k-means under the generalised Mahalanobis distance",
        "fdacore.methods.components:fit_generalised",
    ),
    "kmeans-dk": MethodEntry(
        "k-means on the leading principal components, whitened",
        "fdacore.methods.components:fit_truncated",
    ),
    "kernel-gaussian": _kernel(
        "k-means with a Gaussian kernel", "fit_kernel_kmeans", name="gaussian"
    ),
    "kernel-polynomial": _kernel(
        "k-means with a polynomial kernel", "fit_kernel_kmeans", name="polynomial"
    ),
    "svc-kmeans": _kernel(
        "support vector clustering, started from k-means", "fit_support_vectors", start="kmeans"
    ),
    "svc-kernel": _kernel(
        "support vector clustering, started from kernel k-means",
        "fit_support_vectors",
        start="kernel",
    ),
    "spectral": MethodEntry(
        "spectral clustering of the graph of nearest neighbours",
        "fdacore.methods.spectral:fit_spectral",
        max_rows=2000,
    ),
    "graph": MethodEntry(
        "a cut of the graph that links curves which are each other's neighbours",
        "fdacore.methods.graph:fit_graph",
        max_rows=CHOICE_ROWS,
    ),
    "gmm": MethodEntry(
        "a Gaussian mixture on the leading principal components",
        "fdacore.methods.mixture:fit_mixture",
        has_posterior=True,
    ),
    "mixed-effects": MethodEntry(
        "a mixture of mixed-effects splines, fitted to the visits themselves",
        "fdacore.steps.visits:fit_visit_clusters",
        has_posterior=True,
        fits_step=True,
    ),
    "guided": MethodEntry(
        "spreading the known classes to the curves that are like them",
        "fdacore.steps.guided:fit_guided",
        fits_step=True,
    ),
    "test-based-random": _test_based("random", "random curves"),
    "test-based-kmeans": _test_based("kmeans", "k-means"),
    "test-based-ward": _test_based("ward", "Ward's method"),
    "test-based-plusplus": _test_based("plusplus", "k-means++ seeds"),
}
