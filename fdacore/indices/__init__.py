"""Epigraph and hypograph indices, band depth, and the outlier flags that follow from them."""
