"""The table of methods. Each fit takes a `Problem` and returns an `Assigner`."""

from dataclasses import dataclass

from fdacore.catalogue.entry import Entry


@dataclass(frozen=True)
class MethodEntry(Entry):
    """Its fit is given k >= 2 and at least k distinct rows, and may number clusters as it likes."""

    max_rows: int | None = None
    """The fit uses this many rows of a larger sample; its rule then assigns the rest."""
    line_map: bool = False
    """The map is a line of k units, and clusters are numbered along it."""


def _linkage(name: str, description: str) -> MethodEntry:
    return MethodEntry(description, "fdacore.methods.linkage:fit_linkage", {"linkage": name}, 4000)


METHODS: dict[str, MethodEntry] = {
    "som": MethodEntry(
        "a self-organising line with one unit for each cluster",
        "fdacore.methods.maps:fit_line",
        line_map=True,
    ),
    "som-ward": MethodEntry(
        "a self-organising map whose units are grouped by Ward's method",
        "fdacore.methods.maps:fit_grouped_map",
    ),
    "kmeans": MethodEntry("k-means", "fdacore.methods.kmeans:fit_kmeans"),
    "ward": _linkage("ward", "Ward's method"),
    "single": _linkage("single", "single linkage"),
    "complete": _linkage("complete", "complete linkage"),
    "average": _linkage("average", "average linkage"),
    "centroid": _linkage("centroid", "centroid linkage"),
}
