"""Options of single clustering methods."""

from fdacore.settings.base import Section


class Tuning(Section):
    """Options of single clustering methods."""
