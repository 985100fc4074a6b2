"""Sampled values to basis coefficients, channel by channel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.compute.threads import thread_map
from fdacore.errors import CurveError, InputError
from fdacore.reading.curves import LARGEST_VALUE, axis_name, axis_values
from fdacore.settings.tree import SmoothPart
from fdacore.smoothing.fitters import UndeterminedFitError
from fdacore.smoothing.functions import Smoothed
from fdacore.smoothing.smoother import PROBLEMS, Smoother, fit_smoother
from fdacore.steps.base import Batch, Step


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

    def apply(self, batch: Batch) -> xr.Dataset:
        axis, signal = axis_values(batch.data), self._own_channels(batch.data)
        with locating_rows(batch):
            fits = [
                smoother.apply(axis, signal[:, channel], self.keep_values)
                for channel, smoother in enumerate(self.smoothers)
            ]

        def stacked(part: str) -> Floats:
            return np.stack([getattr(fit, part) for fit in fits], axis=1)

        variables = {
            "coefficients": (("curve", "channel", "order", "basis"), stacked("coefficients")),
            "residual": (("curve", "channel"), stacked("residual")),
            "coverage": ("curve", stacked("coverage").mean(axis=1)),
            "flat": ("curve", stacked("flat").all(axis=1).astype(np.int8)),
            "problem": ("curve", stacked("problem").max(axis=1)),
        }
        if self.keep_values:
            variables["values"] = (("curve", "channel", "point"), stacked("values"))
        return xr.Dataset(variables)

    def _own_channels(self, curves: xr.Dataset) -> Floats:
        """The signal in the model's order of channels, if it is the model's kind of signal."""
        name = axis_name(curves)
        units = curves[name].attrs.get("units", "")
        for found, own, unknown in ((name, self.axis_name, "x"), (units, self.axis_units, "")):
            if unknown not in (found, own) and found != own:
                raise InputError(
                    f"These curves' axis is in '{found}', but the model's is in '{own}'."
                    " Convert the axis, or train a model on curves like these."
                )
        channels, signal = curves["channel"].to_numpy().tolist(), curves["signal"].to_numpy()
        if channels == list(self.channels) or len(channels) == len(self.channels) == 1:
            return signal
        if len(self.channels) == 1 and self.channels[0] not in channels:
            raise InputError(
                f"The model takes one channel, but these curves have {', '.join(channels)}. Pick"
                " one with --channel."
            )
        if not set(self.channels) <= set(channels):
            raise InputError(
                f"The model needs the channels {', '.join(self.channels)}, but these curves have"
                f" {', '.join(channels)}. Add or rename the channels."
            )
        return signal[:, [channels.index(channel) for channel in self.channels]]


def fit_smooth(sample: Batch, part: SmoothPart) -> SmoothStep:
    axis, signal = axis_values(sample.data), sample.data["signal"].to_numpy()
    if 0 < np.fmax.reduce(np.abs(signal[:100]), axis=None) < 1 / LARGEST_VALUE:
        raise InputError(f"The values lie within ±{1 / LARGEST_VALUE:g}. Rescale them.")
    with locating_rows(sample):
        smoothers = thread_map(
            partial(fit_smoother, axis, resolved=part.smoothing), signal.swapaxes(0, 1)
        )
    name = axis_name(sample.data)
    return SmoothStep(
        tuple(smoothers),
        tuple(sample.data["channel"].to_numpy().tolist()),
        axis,
        name,
        sample.data[name].attrs.get("units", ""),
        part.keep_values,
        sample.data[name].attrs.get("calendar", ""),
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
    except UndeterminedFitError as error:
        raise CurveError(int(batch.data["curve"][error.row]), str(error)) from None
