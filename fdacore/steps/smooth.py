"""Sampled values to basis coefficients, channel by channel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.precision import has_single_precision, to_single_precision
from fdacore.compute.sampling import sample_size
from fdacore.compute.threads import thread_map
from fdacore.errors import CurveError, InputError
from fdacore.reading.curves import LARGEST_VALUE, axis_name, axis_values
from fdacore.reading.units import measures_of, refuse_other_measures
from fdacore.settings.tree import SmoothPart
from fdacore.smoothing.faults import RowError, in_channel
from fdacore.smoothing.functions import Smoothed
from fdacore.smoothing.smoother import PROBLEMS, Fit, Smoother, common_channels, fit_smoother
from fdacore.steps.base import Batch, Step
from fdacore.visits.derived import without_derived
from fdacore.visits.scale import likeliest_basis
from fdacore.visits.sums import VisitBasis


@dataclass(frozen=True)
class SmoothStep(Step, tag="smooth-step"):
    name = "smooth"

    smoothers: tuple[Smoother, ...]
    channels: tuple[str, ...]
    axis: Floats
    axis_name: str
    axis_units: str
    keep_values: bool
    axis_calendar: str = ""
    """Set if the axis counts days from a date."""
    left_out: tuple[str, ...] = ()
    """The training data's other channels, which too few curves have."""
    fills_channels: bool = False
    """One usable channel makes a curve usable, and the training sample supplies the others."""
    visit_bases: tuple[VisitBasis, ...] = ()
    """One for each channel, if the method reads the visits themselves."""
    measures: tuple[str, ...] = ()
    """What each channel measures, where the training data said."""
    single_precision: bool = False
    """Whether coefficients, values and coordinates are rounded to it, which halves their files."""

    def rounded(self, values: Floats) -> Floats:
        return to_single_precision(values) if self.single_precision else values

    def apply(self, batch: Batch) -> xr.Dataset:
        batch = Batch(self.narrowed(batch.data))
        axis, signal = axis_values(batch.data), batch.data["signal"].to_numpy()
        fits = [self._fit(batch, channel) for channel in range(len(self.smoothers))]
        lacks = np.column_stack([fit.problem > 0 for fit in fits])
        if self.fills_channels:
            usable = np.any([fit.problem == 0 for fit in fits], axis=0)
            for channel, fit in enumerate(fits):
                if (lacking := usable & (fit.problem > 0)).any():
                    _overwrite(
                        fit, lacking, self._fit(batch.take(lacking), channel, takes_any=True)
                    )

        def stacked(part: str) -> Floats:
            return np.stack([getattr(fit, part) for fit in fits], axis=1)

        variables = {
            "coefficients": (
                ("curve", "channel", "order", "basis"),
                self.rounded(stacked("coefficients")),
            ),
            "residual": (("curve", "channel"), stacked("residual")),
            "misfit": (("curve", "channel"), stacked("misfit")),
            "misfit_at": (("curve", "channel"), stacked("misfit_at")),
            "coverage": ("curve", stacked("coverage").mean(axis=1)),
            "flat": ("curve", stacked("flat").all(axis=1).astype(np.int8)),
            "problem": ("curve", stacked("problem").max(axis=1)),
            **self._visit_counts(axis, signal),
        }
        if self.fills_channels:
            variables["filled"] = (("curve", "channel"), lacks.astype(np.int8))
        if fits[0].shift is not None:
            variables["shift"] = (("curve", "channel"), stacked("shift"))
        if self.visit_bases:
            channels = zip(self.visit_bases, self.smoothers, signal.swapaxes(0, 1), strict=True)
            sums = [basis.sums(*smoother.corrected(axis, own)) for basis, smoother, own in channels]
            variables["visit_sums"] = (("curve", "channel", "product"), np.stack(sums, axis=1))
        if self.keep_values:
            variables["values"] = (("curve", "channel", "point"), self.rounded(stacked("values")))
        return xr.Dataset(variables)

    def _fit(self, batch: Batch, channel: int, takes_any: bool = False) -> Fit:
        axis, values = axis_values(batch.data), batch.data["signal"].to_numpy()[:, channel]
        with locating_rows(batch), in_channel(channel):
            return self.smoothers[channel].apply(axis, values, self.keep_values, takes_any)

    def _visit_counts(self, axis: Floats, signal: Floats) -> dict[str, tuple[str, Floats | Ints]]:
        seen = np.zeros((len(signal), len(axis)), bool)
        for channel, smoother in enumerate(self.smoothers):
            seen |= ~np.isnan(signal[:, channel]) & smoother.domain.holds(axis)
        counts = seen.sum(axis=1, dtype=np.int32)
        first, last = axis[seen.argmax(axis=1)], axis[::-1][seen[:, ::-1].argmax(axis=1)]
        return {
            "visits": ("curve", counts),
            "first_visit": ("curve", np.where(counts > 0, first, np.nan)),
            "last_visit": ("curve", np.where(counts > 0, last, np.nan)),
        }

    def narrowed(self, data: xr.Dataset) -> xr.Dataset:
        """The model's channels in the model's order, if this is the model's kind of signal."""
        name = axis_name(data)
        units = data[name].attrs.get("units", "")
        for found, own, unknown in ((name, self.axis_name, "x"), (units, self.axis_units, "")):
            if unknown not in (found, own) and found != own:
                raise InputError(
                    f"These curves' axis is in '{found}', but the model's is in '{own}'."
                    " Convert the axis, or train a model on curves like these."
                )
        channels = data["channel"].to_numpy().tolist()
        refuse_other_measures(measures_of(data["signal"].attrs, self.channels), self.measures)
        if channels == list(self.channels) or len(channels) == len(self.channels) == 1:
            return data
        if len(self.channels) == 1 and self.channels[0] not in channels:
            raise InputError(
                f"The model takes one channel, but these curves have {', '.join(channels)}. Pick"
                " one with --channel."
            )
        # A channel of an unknown name may be one of the model's, so then none is taken as missing.
        known = set(channels) <= {*self.channels, *self.left_out}
        if self.fills_channels and known and set(channels) & set(self.channels):
            return data.reindex(channel=list(self.channels))
        if not set(self.channels) <= set(channels):
            raise InputError(
                f"The model needs the channels {', '.join(self.channels)}, but these curves have"
                f" {', '.join(channels)}. Add or rename the channels."
            )
        return data.isel(channel=[channels.index(channel) for channel in self.channels])


def fit_smooth(sample: Batch, part: SmoothPart) -> SmoothStep:
    axis, signal = axis_values(sample.data), sample.data["signal"].to_numpy()
    if 0 < np.fmax.reduce(np.abs(signal[:100]), axis=None) < 1 / LARGEST_VALUE:
        raise InputError(f"The values lie within ±{1 / LARGEST_VALUE:g}. Rescale them.")

    def learn(channel: int) -> tuple[Smoother, VisitBasis | None]:
        with locating_rows(sample), in_channel(channel):
            smoother = fit_smoother(axis, signal[:, channel], part.smoothing)
            smoother = smoother.with_jump(axis, signal[:, channel])
            if not part.keep_visits:
                return smoother, None
            visits = smoother.corrected(axis, signal[:, channel])[1]
            return smoother, likeliest_basis(smoother.domain, visits)

    used, channels = common_channels(signal), sample.data["channel"].to_numpy().tolist()
    name, names = axis_name(sample.data), tuple(channels[channel] for channel in used)
    smoothers, bases = zip(*thread_map(learn, used), strict=True)
    if part.keep_visits:
        bases = without_derived(bases, smoothers, axis, [signal[:, channel] for channel in used])
    return SmoothStep(
        smoothers,
        names,
        axis,
        name,
        sample.data[name].attrs.get("units", ""),
        part.keep_values,
        sample.data[name].attrs.get("calendar", ""),
        left_out=tuple(name for channel, name in enumerate(channels) if channel not in used),
        fills_channels=len(used) > 1,
        visit_bases=bases if part.keep_visits else (),
        measures=measures_of(sample.data["signal"].attrs, names),
        single_precision=len(signal) >= sample_size(signal[0].size)
        and has_single_precision(signal),
    )


def smoothed(batch: Batch) -> list[Smoothed]:
    """The batch's curves as functions, one entry a channel."""
    coefficients = batch.data["coefficients"].to_numpy()
    values = batch.data["values"].to_numpy() if "values" in batch.data else None
    return [
        smoother.restore(coefficients[:, channel], None if values is None else values[:, channel])
        for channel, smoother in enumerate(batch.step(SmoothStep).smoothers)
    ]


def fitted_curves(sample: Batch) -> Batch:
    """The curves that later fits can learn from."""
    if not sample.fitted.any():
        reason = PROBLEMS[sample.data["problem"].to_numpy()[0]]
        raise InputError(f"No curve can be used: {reason}. Check the input with `fdacore inspect`.")
    return sample if sample.fitted.all() else sample.take(sample.fitted)


@contextmanager
def locating_rows(batch: Batch) -> Iterator[None]:
    """Turn a faulty curve's place in the batch into its row of the input."""
    try:
        yield
    except RowError as error:
        channels = batch.data["channel"].to_numpy()
        where = f"in channel {channels[error.channel]} " if len(channels) > 1 else ""
        raise CurveError(int(batch.data["curve"][error.row]), f"{where}{error}") from None


def _overwrite(fit: Fit, rows: Bools, other: Fit) -> None:
    for field in fields(Fit):
        if (column := getattr(fit, field.name)) is not None:
            column[rows] = getattr(other, field.name)
