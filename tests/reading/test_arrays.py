"""Arrays, lists and DataFrames that are given straight to the estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fdacore import CurveClusterer, InputError, load, read
from fdacore.reading.curves import as_curves

X = np.linspace(0, 1, 30)
GROUPS = np.arange(12) % 2
VALUES = np.sin(6 * X + 2 * GROUPS[:, None]) + np.random.default_rng(0).normal(0, 0.02, (12, 30))


def clusterer(**options):
    return CurveClusterer(2, view="raw", method="kmeans", options=options)


def finds_groups(labels):
    return (labels != labels[0]).tolist() == GROUPS.tolist()


@pytest.mark.parametrize("form", ["{}", "X{}", "{} nm"])
def test_a_data_frame_gives_fit_what_it_gives_read(form):
    frame = pd.DataFrame(VALUES, columns=[form.format(n) for n in range(850, 880)])
    frame = frame.assign(fat=np.arange(12) % 5 * 1e3)
    given, through = as_curves(frame)["signal"], read(frame)["signal"]
    assert_allclose(given, VALUES)
    assert given.dims == through.dims
    assert_array_equal(given[given.dims[-1]], through[given.dims[-1]])


def test_arrays_in_tslearns_order():
    both = np.stack([VALUES, -VALUES], axis=1)
    assert_allclose(as_curves(VALUES[..., None])["signal"][:, 0], VALUES)
    with pytest.raises(InputError, match=r"swapaxes\(1, 2\)"):
        clusterer().fit(both.swapaxes(1, 2))
    model = clusterer().fit(both)
    assert_array_equal(model.predict(both.swapaxes(1, 2)), model.labels_)


def test_an_extra_channel_in_predict_is_refused():
    model = clusterer().fit(VALUES)
    assert_array_equal(model.predict(VALUES[..., None]), model.labels_)
    with pytest.raises(InputError, match=r"\(curves, 1, 30\)"):
        model.predict(np.stack([VALUES, VALUES], axis=1))


def test_a_ragged_list_lies_on_its_own_axis():
    curves = [row[: 30 - n % 5] for n, row in enumerate(VALUES)]
    assert_allclose(as_curves(curves)["signal"][1], [*VALUES[1, :29], np.nan])
    model = clusterer().fit(curves)
    assert finds_groups(model.labels_)
    assert_array_equal(model.predict(curves[1:4]), model.labels_[1:4])


def test_a_ragged_list_is_stretched_and_the_model_remembers(tmp_path):
    curves = [np.sin(np.linspace(0, 6, 20 + 15 * n) + 2 * group) for n, group in enumerate(GROUPS)]
    model = clusterer(lengths="stretch").fit(curves)
    assert finds_groups(model.labels_)
    model.save(tmp_path / "model.nc")
    assert load(tmp_path / "model.nc").predict([np.sin(np.linspace(2, 8, 900))]) == model.labels_[1]


def test_a_model_refuses_curves_that_measure_something_else(write):
    def spectra(quantity):
        return read(
            *(
                write([["nm", quantity], *zip(400 + 100 * X, row, strict=True)], f"{n}.csv")
                for n, row in enumerate(VALUES)
            )
        )

    model = clusterer().fit(spectra("Absorbance"))
    assert_array_equal(model.predict(spectra("Abs")), model.labels_)
    with pytest.raises(InputError, match=r"transmittance.*absorbance"):
        model.predict(spectra("%T"))
