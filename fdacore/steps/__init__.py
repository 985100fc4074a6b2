"""The pipeline's steps. Each is a fit on a bounded sample, whose state treats each curve alone."""
