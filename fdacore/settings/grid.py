"""The views and methods of a comparison."""

from typing import Annotated

from pydantic import Field, field_validator

from fdacore.settings.base import Section
from fdacore.settings.methods import METHODS
from fdacore.settings.options import typed_options
from fdacore.settings.tree import MethodName, Recipe, ViewName
from fdacore.settings.views import COORDINATE_VIEWS, INDEX_VIEWS

_VIEWS = (*(name for name, view in COORDINATE_VIEWS.items() if not view.needs_values), *INDEX_VIEWS)
# Test-based k-means reads its features as a sampled curve, which those views are not.
_METHODS = tuple(
    name for name in METHODS if not name.startswith("test-based") and not METHODS[name].fits_step
)


class ComparisonGrid(Section):
    """Every view is tried with every method, under one smoothing and one k."""

    views: Annotated[tuple[ViewName, ...], Field(min_length=1)] = _VIEWS
    """The views to try."""
    methods: Annotated[tuple[MethodName, ...], Field(min_length=1)] = _METHODS
    """The methods to try with each."""

    @field_validator("views", "methods")
    @classmethod
    def _named_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if "auto" in names:
            raise ValueError("a comparison needs names, not auto; `fdacore run` chooses by itself")
        return tuple(dict.fromkeys(names))

    def to_settle(self, asked: Recipe) -> Recipe:
        """What `choose` is asked. An automatic k is the one that a plain run would find."""
        if asked.k == "auto":
            return asked
        return asked.model_copy(update={"view": "raw", "method": "kmeans"})

    def by_view(self, shared: Recipe) -> list[Recipe]:
        return [shared.model_copy(update={"view": view, "method": "auto"}) for view in self.views]

    def typed_in_common(self, shared: Recipe) -> str:
        return typed_options(shared.model_copy(update={"view": "auto", "method": "auto"}))

    def most_demanding(self, shared: Recipe) -> Recipe:
        """The recipe whose smoothing serves every view."""
        return max(self.by_view(shared), key=lambda recipe: recipe.for_smooth().keep_values)
