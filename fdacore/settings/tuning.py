"""Options of single clustering methods."""

from typing import Annotated

from pydantic import Field

from fdacore.settings.base import Auto, Section


class Tuning(Section):
    """Options of single clustering methods."""

    starts: Annotated[int, Field(ge=1, le=1000)] = 10
    """Random starts of each k-means; the best is kept."""
    components: Annotated[int, Field(ge=1, le=1000)] = 3
    """Principal components that kmeans-dk and gmm use."""
    rho: Auto | Annotated[float, Field(gt=0)] = "auto"
    """For kmeans-drho: components with a variance above 1/rho, in the view's units squared, count
    about equally. auto sets 1/rho to a tenth of the total variance."""
