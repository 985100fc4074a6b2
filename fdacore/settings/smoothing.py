"""How sampled values become functions."""

from typing import Annotated, Literal

from pydantic import Field

from fdacore.settings.base import Auto, Section


class Smoothing(Section):
    """How sampled values become functions."""

    n_basis: Auto | Annotated[int, Field(ge=4, le=1000)] = "auto"
    """Number of basis functions."""
    penalty: Auto | Annotated[float, Field(ge=0)] = "auto"
    """Weight of the roughness penalty, on the axis rescaled to [0, 1]."""
    derivatives: Literal["spline", "differences"] = "spline"
    """Take derivatives from the fitted function, or by finite differences of the values."""
