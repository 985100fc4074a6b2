"""One channel of the sampled curves, in the forms that figures draw."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.compute.threads import one_blas_thread
from fdacore.figures.scales import Scale, with_units
from fdacore.figures.sheet import Sheet
from fdacore.settings.views import COORDINATE_VIEWS, INDEX_VIEWS
from fdacore.smoothing.functions import Functions, Smoothed
from fdacore.smoothing.smoother import Smoother
from fdacore.steps.base import Batch
from fdacore.steps.smooth import SmoothStep, smoothed
from fdacore.steps.view import ViewStep

COMPONENTS = "main ways of differing"
# Below this share of the variation, a difference in curvature is not worth a look.
_NOTABLE = 0.1
_N_COMPONENTS = 6
_VIEW_LABELS = {
    "centered": "less its own mean",
    "standardized": "standardised",
    "d1": "slope",
    "d2": "curvature",
    "d1-unit": "scaled slope",
    "d2-unit": "scaled curvature",
}


@dataclass(frozen=True)
class Lines:
    """One row of values a curve, with what the two scales mean."""

    x: Floats
    values: Floats
    scale: Scale
    label: str

    def panel(self, sheet: Sheet, title: str) -> Axes:
        axes = sheet.panel(title, self.scale.label, self.label)
        self.scale.draw(axes, self.x)
        return axes


@dataclass(frozen=True)
class Difference:
    """Where along the axis the clusters' means differ."""

    lines: Lines
    offsets: dict[int, Floats]
    """Each cluster's mean less the mean of all."""
    between: Floats
    total: Floats
    """The variance of the curves at each place; `between` is the part due to their clusters."""

    @property
    def share(self) -> float:
        return float(self.between.sum() / (self.total.sum() or 1))

    @property
    def peak(self) -> int:
        return int(self.between.argmax())

    @property
    def place(self) -> str:
        """The peak in words."""
        return self.lines.scale.words(self.lines.x[self.peak], self.lines.x)

    @property
    def strong(self) -> Bools:
        """The places with at least half the difference of the peak."""
        strong: Bools = self.between >= self.between.max() / 2
        return strong


def difference(lines: Lines, clusters: Ints) -> Difference:
    centred = lines.values - lines.values.mean(axis=0)
    numbers, sizes = np.unique(clusters, return_counts=True)
    offsets = {int(number): centred[clusters == number].mean(axis=0) for number in numbers}
    between = np.average(np.square(list(offsets.values())), axis=0, weights=sizes)
    return Difference(lines, offsets, between, np.square(centred).mean(axis=0))


def _components(features: Floats) -> Lines:
    """Features with no order of their own, as their leading principal components."""
    with one_blas_thread():
        mean, _, axes = principal_components(features, _N_COMPONENTS)
    # Figures need two, though curves may differ in only one way.
    axes = np.pad(axes, ((0, 0), (0, max(2 - axes.shape[1], 0))))
    names = tuple(str(number + 1) for number in range(axes.shape[1]))
    scale = Scale(COMPONENTS, ticks=names)
    return Lines(np.arange(float(len(names))), (features - mean) @ axes, scale, "score")


@dataclass(frozen=True)
class Channel:
    sample: Batch
    index: int
    view: str

    @property
    def name(self) -> str:
        return self.sample.step(SmoothStep).channels[self.index]

    @property
    def smoother(self) -> Smoother:
        return self.sample.step(SmoothStep).smoothers[self.index]

    @cached_property
    def curves(self) -> Smoothed:
        return smoothed(self.sample)[self.index]

    def titled(self, title: str) -> str:
        several = len(self.sample.step(SmoothStep).channels) > 1
        return f"{title} · {self.name}" if several else title

    @cached_property
    def measured(self) -> Lines:
        """The values as they were read, with NaN for gaps."""
        signal = self.sample.data["signal"]
        axis, pieces = signal[signal.dims[-1]], self.smoother.domain.pieces
        scale = Scale(
            axis.attrs.get("long_name", str(axis.name)),
            axis.attrs.get("units", ""),
            axis.attrs.get("calendar"),
            tuple((pieces[i][-1], piece[0]) for i, piece in enumerate(pieces[1:])),
        )
        name = self.name if signal.sizes["channel"] > 1 else signal.attrs.get("long_name", "value")
        x, values = self.smoother.domain.cut(axis.to_numpy(), signal.to_numpy()[:, self.index])
        return Lines(x, values, scale, with_units(name, signal.attrs.get("units", "")))

    @cached_property
    def fits(self) -> Functions:
        """The smoothed curves before any correction, so in the input's units."""
        if not self.smoother.corrections:
            return self.curves.derivative(0)
        plain = replace(self.smoother, corrections=())
        return plain.restore(
            plain.apply(self.measured.x, self.measured.values).coefficients
        ).derivative(0)

    @cached_property
    def original(self) -> Lines:
        return replace(self.measured, x=self.curves.grid, values=self.fits.at(self.curves.grid))

    @cached_property
    def is_sparse(self) -> bool:
        return bool(np.isnan(self.measured.values).mean() > 0.5)

    @cached_property
    def traces(self) -> Lines:
        """What stands for a single curve: if it is sparse, its own points and no borrowed shape."""
        return self.measured if self.is_sparse else self.original

    @cached_property
    def viewed(self) -> Lines:
        """What the method compared."""
        if self.view in INDEX_VIEWS:
            columns, data = INDEX_VIEWS[self.view], self.sample.data
            ranks = [data[name].to_numpy()[:, self.index, order] for order, name in columns]
            names = tuple(
                f"{name}\n{('level', 'slope', 'curv.')[order]}" for order, name in columns
            )
            places = np.arange(float(len(names)))
            return Lines(
                places, np.column_stack(ranks), Scale("", ticks=names), "rank among all curves"
            )
        view = self.sample.step(ViewStep).views[self.index]
        values = view.along_axis(self.curves)
        if values is None:
            return _components(view.apply(self.curves))
        x = self.smoother.axis if COORDINATE_VIEWS[self.view].needs_values else self.curves.grid
        return Lines(x, values, self.measured.scale, self._label(self.view))

    @property
    def is_transformed(self) -> bool:
        return self.view != "raw" or bool(self.smoother.corrections)

    @property
    def view_is_on_axis(self) -> bool:
        return self.viewed.scale is self.measured.scale

    @cached_property
    def difference(self) -> Difference:
        """In the view; or, if that has no place on the axis, in the form that shows it best."""
        if self.view_is_on_axis:
            return difference(self.viewed, self.sample.data["cluster"].to_numpy())
        return max(map(self._difference_in, range(3)), key=lambda found: found.share)

    @cached_property
    def fine_difference(self) -> Difference | None:
        """In curvature, which finds narrow peaks under broad trends; None if it adds nothing."""
        if self.is_sparse or "curvature" in self.difference.lines.label:
            return None
        fine = self._difference_in(2)
        # A spline's curvature is least sure at its ends.
        inside = 0.05 < fine.peak / len(fine.total) < 0.95
        return fine if inside and fine.share >= _NOTABLE else None

    def _difference_in(self, order: int) -> Difference:
        label = self._label(("raw", "d1", "d2")[order])
        lines = replace(self.original, values=self.curves.on_grid(order), label=label)
        return difference(lines, self.sample.data["cluster"].to_numpy())

    def _label(self, view: str) -> str:
        if view in ("raw", "values"):
            corrected = "corrected " if self.smoother.corrections else ""
            return corrected + self.measured.label
        if view not in _VIEW_LABELS:
            return view
        if view not in ("d1", "d2"):
            return _VIEW_LABELS[view]
        scale, units = self.measured.scale, self.sample.data["signal"].attrs.get("units", "")
        step = "day" if scale.calendar else scale.units
        per = f"{units} per {step}{'²' * (view == 'd2')}".strip() if step else ""
        return with_units(_VIEW_LABELS[view], per)
