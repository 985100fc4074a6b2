"""How the self-organising map is trained."""

from fdacore.settings.base import Section


class MapSettings(Section):
    """How the self-organising map is trained."""
