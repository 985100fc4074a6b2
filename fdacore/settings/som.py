"""How the self-organising map is trained."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from fdacore.settings.base import Auto, Section

MAX_UNITS = 2500

Topology = Literal["rectangular", "hexagonal"]
Algorithm = Literal["batch", "online"]
Width = Auto | Annotated[float, Field(ge=0.01, le=MAX_UNITS)]


class MapSettings(Section):
    """How the self-organising map is trained."""

    shape: str = "auto"
    """Rows x columns, such as 10x10, or 1x8 for a line; at most 2,500 units. By default a square
    sized from the number of curves."""
    topology: Topology = "rectangular"
    """Whether a unit has four neighbours or six."""
    algorithm: Algorithm = "batch"
    """Move the prototypes once an epoch, or after each curve."""
    epochs: Auto | Annotated[int, Field(ge=1, le=10_000)] = "auto"
    """Passes over the curves. By default 100 for a line and 20 for a grid."""
    start_width: Width = "auto"
    """Width of the neighbourhood at the start, in units. By default 0.3 of the longer side."""
    end_width: Width = "auto"
    """Width of the neighbourhood at the end, in units. By default 0.5."""

    @field_validator("shape")
    @classmethod
    def _check_shape(cls, shape: str) -> str:
        if shape == "auto":
            return shape
        sides = re.fullmatch(r"\s*(\d{1,9})\s*[xX]\s*(\d{1,9})\s*", shape)
        if not sides:
            raise ValueError("give auto, or rows x columns such as 10x10")
        rows, columns = map(int, sides.groups())
        if not 1 <= rows * columns <= MAX_UNITS:
            raise ValueError(f"a map has 1 to {MAX_UNITS:,} units, not {rows * columns:,}")
        return f"{rows}x{columns}"
