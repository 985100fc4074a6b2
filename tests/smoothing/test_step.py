import numpy as np
import pytest
import xarray as xr

from fdacore import CurveClusterer
from fdacore.errors import CurveError, InputError
from fdacore.settings.smoothing import Smoothing
from fdacore.settings.tree import SmoothPart
from fdacore.smoothing.smoother import resolve
from fdacore.steps.base import Batch
from fdacore.steps.smooth import SmoothStep, fit_smooth
from fdacore.storage.state import read_record

AXIS = np.arange(24.0)


def batch_of(signal):
    coords = {"curve": np.arange(len(signal)), "channel": list("abc"), "time": AXIS}
    return Batch(xr.Dataset({"signal": (tuple(coords), signal)}, coords))


def learn(signal, **options):
    smoothing = resolve(AXIS, signal, Smoothing(**options))
    step = fit_smooth(batch_of(signal), SmoothPart(smoothing=smoothing, keep_values=True))
    return SmoothStep.from_record(read_record(step.to_dataset()))


@pytest.fixture
def signal():
    return np.random.default_rng(0).normal(3 + np.sin(AXIS / 4), 0.05, (60, 3, 24))


@pytest.mark.parametrize("fit", ["separate", "pooled"])
def test_a_curve_needs_only_one_of_its_channels(signal, fit):
    signal[0, 1] = signal[1, 2, 8:] = signal[2] = np.nan
    computed = learn(signal, fit=fit).apply(batch_of(signal))
    assert list(np.flatnonzero(computed["problem"])) == [2]
    assert abs(computed["values"][:2] - 3 - np.sin(AXIS / 4)).max() < 0.2


def test_a_channel_that_few_curves_have_is_left_out_and_named(signal):
    signal[20:, 1] = np.nan
    step = learn(signal)
    assert (step.channels, step.left_out) == (("a", "c"), ("b",))
    np.testing.assert_array_equal(step.apply(batch_of(signal))["values"], signal[:, [0, 2]])


def test_new_curves_may_lack_a_channel_but_not_misname_one(signal):
    step, fewer = learn(signal), batch_of(signal).data.isel(channel=[2, 0])
    signal[:, 1] = np.nan
    assert step.apply(Batch(fewer)).identical(step.apply(batch_of(signal)))
    with pytest.raises(InputError, match="needs the channels a, b, c"):
        step.apply(Batch(fewer.assign_coords(channel=["c", "A"])))


def test_visits_count_the_times_with_a_value_in_the_range(signal):
    signal[0, :, :5] = signal[0, :, 9:] = signal[0, 0] = signal[1] = np.nan
    computed = learn(signal, range=("2:20",)).apply(batch_of(signal)).isel(curve=slice(3))
    np.testing.assert_array_equal(computed["visits"], [4, 0, 19])
    np.testing.assert_array_equal(computed["first_visit"], [5, np.nan, 2])
    np.testing.assert_array_equal(computed["last_visit"], [8, np.nan, 20])


def test_a_saved_step_takes_logarithms_and_names_a_value_that_has_none(signal):
    step = learn(signal, transform="log")
    np.testing.assert_allclose(step.apply(batch_of(signal))["values"], np.log(signal))
    signal[7, 2, 4] = 0
    with pytest.raises(CurveError, match="number 8 of the input in channel c is 0 at 4"):
        step.apply(batch_of(signal))


def test_an_array_with_an_empty_channel_is_predicted_as_it_was_fitted():
    values = np.random.default_rng(0).normal(size=(20, 3, 30))
    values[:, 1] = np.nan
    model = CurveClusterer(2, view="raw", method="kmeans").fit(values)
    np.testing.assert_array_equal(model.predict(values), model.labels_)
