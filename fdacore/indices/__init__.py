"""Epigraph and hypograph indices, band depth, and the outlier flags that follow from them."""

from fdacore.indices.reference import Reference, fit_reference

__all__ = ["Reference", "fit_reference"]
