"""The report's figures. Each takes a fitted `CurveClusterer` and returns a matplotlib figure."""

from fdacore.figures.checks import k_evidence, smoothing
from fdacore.figures.curves import clusters, curve, differences, overview
from fdacore.figures.dates import calendar
from fdacore.figures.indices import index_scatter, outliers
from fdacore.figures.maps import unit_curves, unit_distances, unit_targets
from fdacore.figures.principal import components
from fdacore.figures.tree import dendrogram

__all__ = [
    "calendar",
    "clusters",
    "components",
    "curve",
    "dendrogram",
    "differences",
    "index_scatter",
    "k_evidence",
    "outliers",
    "overview",
    "smoothing",
    "unit_curves",
    "unit_distances",
    "unit_targets",
]
