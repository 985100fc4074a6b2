"""How files become curves."""

from fdacore.settings.base import Section


class Reading(Section):
    """How files become curves. An ordinary file needs none of these."""

    label: str | None = None
    """Column of known classes, for scoring only."""
    target: tuple[str, ...] = ()
    """Column of known numbers, for scoring only; may be repeated."""
