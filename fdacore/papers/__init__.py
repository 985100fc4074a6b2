"""The tables of the two papers that fdacore builds on, recomputed with its own steps."""
