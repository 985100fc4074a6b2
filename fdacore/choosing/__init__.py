"""The label-free choice of smoothing, view, method and k."""
