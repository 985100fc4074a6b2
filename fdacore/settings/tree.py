"""The whole tree of settings, and each step's own part of it."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from fdacore.settings.base import Auto, Section
from fdacore.settings.guide import Guidance
from fdacore.settings.methods import METHODS, Tuning
from fdacore.settings.reading import Reading
from fdacore.settings.smoothing import Smoothing
from fdacore.settings.som import MapSettings
from fdacore.settings.views import COORDINATE_VIEWS, INDEX_VIEWS

MAX_CLUSTERS = 200

Measure = Literal["lebesgue", "points"]
if TYPE_CHECKING:
    ViewName = str
    MethodName = str
else:
    ViewName = Literal["auto", *COORDINATE_VIEWS, *INDEX_VIEWS]
    MethodName = Literal["auto", *METHODS]


class SmoothPart(Section):
    smoothing: Smoothing
    keep_values: bool
    keep_visits: bool = False


class CholeskyPart(Section):
    """The step has no settings."""


class ViewPart(Section):
    view: str


class IndicesPart(Section):
    measure: Measure


class SomPart(Section):
    map: MapSettings
    seed: int


class ClusterPart(Section):
    method: str
    k: int
    seed: int
    tuning: Tuning
    map: MapSettings
    """For the methods that group a map's units."""
    guidance: Guidance | None = None


class Recipe(Section):
    """How curves are clustered. The `choose` step settles what is left at auto."""

    view: ViewName = "auto"
    """What is compared: the curves, their shape, a derivative, or their indices."""
    method: MethodName = "auto"
    """How the curves are grouped."""
    k: Auto | Annotated[int, Field(ge=1, le=MAX_CLUSTERS)] = "auto"
    """Number of clusters."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Seed of the random starts."""
    measure: Measure = "lebesgue"
    """For the indices: weigh each grid point by the length it stands for, or all alike."""
    smoothing: Smoothing = Smoothing()
    map: MapSettings = MapSettings()
    tuning: Tuning = Tuning()

    # A step is cached on its own part, so a change elsewhere in the recipe leaves it alone.

    def for_smooth(self) -> SmoothPart:
        keep_values = self.view in COORDINATE_VIEWS and COORDINATE_VIEWS[self.view].needs_values
        keep_visits = self.method == "mixed-effects"
        return SmoothPart(
            smoothing=self.smoothing, keep_values=keep_values, keep_visits=keep_visits
        )

    def for_cholesky(self) -> CholeskyPart:
        return CholeskyPart()

    def for_indices(self) -> IndicesPart:
        return IndicesPart(measure=self.measure)

    def for_view(self) -> ViewPart:
        return ViewPart(view=self.view)

    def for_som(self) -> SomPart:
        method, k, shape = METHODS[self.method], int(self.k), self.map.shape
        if method.line_map:
            shape = f"1x{k}"
        elif method.uses_map and shape == "auto" and k > 12:
            # A map sized from the number of curves alone may have too few units to group.
            side = max(20, math.ceil(2 * math.sqrt(k)))
            shape = f"{side}x{side}"
        return SomPart(map=self.map.model_copy(update={"shape": shape}), seed=self.seed)

    def for_cluster(self) -> ClusterPart:
        settings = self.for_som().map if METHODS[self.method].uses_map else MapSettings()
        return ClusterPart(
            method=self.method, k=int(self.k), seed=self.seed, tuning=self.tuning, map=settings
        )


class Settings(Recipe):
    """Everything that decides a run's result, but for its input."""

    reading: Reading = Reading()

    def recipe(self) -> Recipe:
        return Recipe(**{name: getattr(self, name) for name in Recipe.model_fields})
