"""Colours and lettering that all figures and pages share."""

from functools import cache
from typing import Any

from matplotlib.font_manager import fontManager

INK = "#1f2933"
MUTED = "#5c6773"
FAINT = "#c9cfd6"
WASH = "#eef0f3"
HIGHLIGHT = "#fdf3d0"

# Okabe and Ito's six; then, in turn, the colour furthest from all before it under normal sight and
# three kinds of colour blindness. Twenty are still hard to tell apart, so figures number them too.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#553311"),
    *("#770044", "#99bb66", "#223399", "#9988ff", "#886633", "#553377", "#ddaaaa"),
    *("#994477", "#aa0044", "#6655cc", "#ee4466", "#774400", "#999933"),
)
# For the scripts that matplotlib's own font lacks.
_OTHER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


def colour(cluster: int) -> str:
    """By the cluster's number, so it is the same in every figure and after retraining."""
    return COLOURS[cluster % len(COLOURS)] if cluster >= 0 else FAINT


def ink_on(background: str) -> str:
    red, green, blue = bytes.fromhex(background[1:])
    return "#000000" if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else "#ffffff"


def lettering(size: float = 9, color: str = INK) -> dict[str, Any]:
    """Text properties under which a user's `$` or backslash is drawn as it is."""
    return {"size": size, "color": color, "family": _fonts(), "parse_math": False, "usetex": False}


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(font for font in _OTHER_FONTS if font in installed)]
