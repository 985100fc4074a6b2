"""One channel of the sampled curves: as measured, as compared, and where its clusters differ."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.results.abscissa import Abscissa
from fdacore.results.centres import variance_parts
from fdacore.results.moments import Moments, analysis_of_variance
from fdacore.results.text import CHANNEL_LETTERS, shortened_apart, with_units
from fdacore.results.traits import Trait, strongest_trait
from fdacore.settings.tree import Recipe
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.functions import Smoothed
from fdacore.smoothing.smoother import Smoother
from fdacore.steps.base import Batch
from fdacore.steps.smooth import SmoothStep, smoothed
from fdacore.steps.view import ViewStep

# Below this share of the variance, a difference in a derivative is not worth a look.
_NOTABLE = 0.1
# Above this share, a difference is a fair account of the clusters.
_TELLING = 0.4
_VIEW_QUANTITIES = {
    "centered": "centred value",
    "standardized": "standardised value",
    "d1": "slope",
    "d2": "curvature",
    "d1-unit": "scaled slope",
    "d2-unit": "scaled curvature",
}


@dataclass(frozen=True)
class Lines:
    """Rows of values along the axis, with NaN for gaps."""

    x: Floats
    values: Floats
    abscissa: Abscissa
    quantity: str
    units: str = ""

    @property
    def label(self) -> str:
        return with_units(self.quantity, self.units)


@dataclass(frozen=True)
class Difference:
    """The analysis of variance at each place of the axis."""

    means: Lines
    """A row for each of `clusters`."""
    clusters: Ints
    overall: Floats
    between: Floats
    total: Floats
    """The variance of the curves; `between` is the part due to their clusters."""

    @property
    def share(self) -> float:
        return float(np.nansum(self.between) / (np.nansum(self.total) or 1))

    @property
    def peak(self) -> int:
        return int(np.nan_to_num(self.between, nan=-1).argmax())

    @property
    def peak_share(self) -> float:
        return float(self.between[self.peak] / (self.total[self.peak] or 1))

    @property
    def place(self) -> str:
        """The peak in words."""
        return self.means.abscissa.words(self.means.x[self.peak])

    @property
    def strong(self) -> Bools:
        """The places with at least half the difference of the peak."""
        return np.asarray(self.between >= self.between[self.peak] / 2)


@dataclass(frozen=True)
class SampledChannel:
    index: int
    sample: Batch
    signal: xr.DataArray
    """The sample's measured values, in all channels like `centres`."""
    centres: xr.Dataset
    recipe: Recipe

    @property
    def name(self) -> str:
        return self._names[self.index]

    @property
    def short_name(self) -> str:
        """Empty for a lone channel."""
        names = shortened_apart(self._names, CHANNEL_LETTERS)
        return names[self.index] if len(names) > 1 else ""

    @property
    def is_sparse(self) -> bool:
        return bool(self.centres.attrs["estimated"])

    def titled(self, title: str) -> str:
        return f"{title} · {self.short_name}" if self.short_name else title

    @property
    def smoother(self) -> Smoother:
        return self.sample.step(SmoothStep).smoothers[self.index]

    @cached_property
    def curves(self) -> Smoothed:
        return smoothed(self.sample)[self.index]

    @cached_property
    def measured(self) -> Lines:
        pieces, about = self.smoother.domain.pieces, self.signal.attrs
        holes = tuple((pieces[i][-1], piece[0]) for i, piece in enumerate(pieces[1:]))
        axis = self.signal[self.signal.dims[-1]]
        return Lines(
            axis.to_numpy(),
            self.signal.to_numpy()[:, self.index],
            Abscissa.of(axis, holes),
            self.name if self.short_name else about.get("long_name", "value"),
            about.get("units", "") or self._own_units,
        )

    @cached_property
    def has_values(self) -> Bools:
        """Which curves have this channel. The fits of the others are only the sample's mean."""
        return np.asarray(~np.isnan(self.measured.values).all(axis=1))

    def centre(self, statistic: str) -> Lines:
        """A variable of the centres, with a row a cluster."""
        x = self.centres[self.signal.dims[-1]].to_numpy()
        values = self.centres[statistic].to_numpy()[:, self.index]
        return replace(self.measured, x=x[self._points], values=values[:, self._points])

    @cached_property
    def compared(self) -> Lines | None:
        """The view as curves. None if it has no place on the axis, or is the measured values."""
        view = self.recipe.view
        plain = view in ("raw", "values") and not self._is_corrected
        if plain or view not in COORDINATE_VIEWS or self.is_sparse:
            return None
        values = self.sample.step(ViewStep).views[self.index].along_axis(self.curves)
        if values is None:
            return None
        x = self.smoother.axis if COORDINATE_VIEWS[view].needs_values else self.curves.grid
        return self._where_measured(x, values, view.removeprefix("values-"))

    def smoothed(self, order: int = 0) -> Lines:
        """The curves, their slope or their curvature, after any corrections."""
        view = ("raw", "d1", "d2")[order]
        return self._where_measured(self.curves.grid, self.curves.on_grid(order), view)

    @cached_property
    def measured_difference(self) -> Difference:
        parts = (part[self.index, self._points] for part in variance_parts(self.centres))
        overall, between, within = parts
        clusters = self.centres["cluster"].to_numpy()
        return Difference(self.centre("mean"), clusters, overall, between, between + within)

    @cached_property
    def compared_difference(self) -> Difference | None:
        return None if self.compared is None else self._difference(self.compared)

    @cached_property
    def curvature_difference(self) -> Difference | None:
        """Curvature finds narrow peaks under broad trends. None if it adds nothing."""
        if self.is_sparse or self.recipe.view.startswith("d2"):
            return None
        measured = self.measured_difference
        if measured.share > _TELLING and measured.strong.mean() < 0.5:  # No trend hides anything.
            return None
        found = self._difference(self.smoothed(2))
        # A spline's curvature is least sure at its ends.
        inside = 0.05 < found.peak / len(found.total) < 0.95
        return found if inside and found.share >= _NOTABLE else None

    @cached_property
    def trait(self) -> Trait | None:
        """What tells the clusters apart if their means do not, as with curves out of phase."""
        difference = self.measured_difference
        if self.compared or self.is_sparse or difference.share > _TELLING:
            return None
        clusters = self.sample.data["cluster"].to_numpy()
        trait = strongest_trait(self.measured.x, self.measured.values, clusters)
        return trait if trait and trait.share > max(difference.peak_share, _TELLING) else None

    @property
    def _own_units(self) -> str:
        """Of one channel among several, unless its name gives them."""
        units = json.loads(self.signal.attrs.get("channel_units", "{}")).get(self.name, "")
        return "" if self.name.endswith((")", "]")) or units in self.name else str(units)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.sample.step(SmoothStep).channels

    @cached_property
    def _points(self) -> Bools:
        """The points of the centres that belong to this channel; others may be read more often."""
        count = self.centres["n"].to_numpy()[:, self.index].sum(axis=0)
        return np.asarray((count > 0) | self.is_sparse)

    @property
    def _is_corrected(self) -> bool:
        return bool(self.smoother.corrections) or self.smoother.logarithm

    def _where_measured(self, x: Floats, values: Floats, view: str) -> Lines:
        """Smoothed values, with NaN before each curve's first measurement and after its last."""
        own, seen = self.measured, ~np.isnan(self.measured.values)
        if not seen[:, [0, -1]].all():
            first = np.where(seen, own.x, np.inf).min(axis=1, keepdims=True)
            last = np.where(seen, own.x, -np.inf).max(axis=1, keepdims=True)
            values = np.where((first <= x) & (x <= last), values, np.nan)
        quantity, units = _VIEW_QUANTITIES.get(view, "smoothed value"), ""
        step = "day" if own.abscissa.calendar else own.abscissa.units
        if self._is_corrected:
            quantity += " (log scale)" if self.smoother.logarithm else " (corrected)"
        elif view in ("d1", "d2") and step:
            units = f"{own.units} per {step}{'²' * (view == 'd2')}".strip()
        return Lines(x, values, own.abscissa, quantity, units)

    def _difference(self, lines: Lines) -> Difference:
        assigned = self.sample.data["cluster"].to_numpy()
        moments = Moments.of(lines.values, assigned, self.centres["cluster"].to_numpy())
        mean, variance, count = moments.by_cluster()
        overall, between, within = analysis_of_variance(mean, variance, count)
        means = replace(lines, values=mean)
        return Difference(means, moments.clusters, overall, between, between + within)
