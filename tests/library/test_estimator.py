import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import fdacore
from fdacore import CurveClusterer, InputError
from fdacore.settings.methods import METHODS
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.storage.netcdf import seal

X = np.linspace(0, 1, 40)


def waves(n=60, groups=3, seed=0):
    labels = np.arange(n) % groups
    noise = np.random.default_rng(seed).normal(0, 0.1, (n, len(X)))
    return np.sin(2 * np.pi * (labels[:, None] + 1) * X) + noise, labels


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(CurveClusterer(3, view="raw", method="kmeans"))


@pytest.mark.parametrize(
    ("view", "method"),
    [(view, "kmeans") for view in (*COORDINATE_VIEWS, "_dd2.EIHIMEI")]
    + [
        ("values" if method.startswith("test-") else "d1", method)
        for method in METHODS
        if not METHODS[method].fits_step
    ],
)
def test_a_saved_model_treats_a_curve_alone_as_in_training(view, method, tmp_path):
    values, _ = waves()
    model = CurveClusterer(3, view=view, method=method, n_basis=15, penalty=1e-6).fit(values)
    model.save(tmp_path / "model.nc")
    loaded = fdacore.load(tmp_path / "model.nc")

    assert loaded.get_params() == model.get_params()
    pd.testing.assert_frame_equal(loaded.assign(values), model.assignments_)
    alone = pd.concat([loaded.assign(values[[row]]) for row in range(3)], ignore_index=True)
    pd.testing.assert_frame_equal(
        alone.drop(columns="id"), model.assignments_.drop(columns="id")[:3]
    )


@pytest.mark.parametrize("view", ["d2-unit", "dd2.EIHIMEI"])
def test_row_order_and_units_do_not_matter(view):
    values = np.random.default_rng(1).normal(size=(80, len(X))).cumsum(axis=1)
    order = np.random.default_rng(2).permutation(80)
    model = CurveClusterer(4, view=view, method="kmeans")
    labels = model.fit_predict(values)
    moved = xr.DataArray(values[order] * 1e6 + 3e7, {"time": X * 1e3 + 2e6}, ("curve", "time"))
    np.testing.assert_array_equal(model.fit_predict(moved), labels[order])


def test_no_channel_wins_by_its_units():
    values, labels = waves()
    noise = np.random.default_rng(3).normal(size=values.shape)
    both = xr.DataArray(
        np.stack([values * 1e-6, noise * 1e6, np.ones_like(noise)], axis=1),
        {"channel": np.array(["signal", "noise", "stuck"], np.dtypes.StringDType())},
        ("curve", "channel", "x"),
    )
    model = CurveClusterer(3, view="raw", method="kmeans").fit(both)
    assert adjusted_rand_score(labels, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(both.isel(channel=[2, 0, 1])), model.labels_)
    with pytest.raises(InputError, match="needs the channels"):
        model.predict(both.assign_coords(channel=["Signal", "noise", "stuck"]))


def test_a_table_with_labels_and_an_axis_in_any_order_is_read_by_its_headers():
    values, labels = waves()
    table = pd.DataFrame(values, columns=X.round(4)).iloc[:, ::-1].assign(fat=labels * 1e6)
    model = CurveClusterer(3, view="raw", method="kmeans").fit(table)
    assert model.n_features_in_ == len(X)
    np.testing.assert_array_equal(model.predict(values), model.labels_)


def test_curves_on_an_axis_of_another_kind_are_refused():
    curves = xr.DataArray(waves()[0], {"wavelength": X + 900}, ("curve", "wavelength"))
    model = CurveClusterer(3, view="raw", method="kmeans").fit(curves)
    with pytest.raises(InputError, match="wavenumber"):
        model.predict(curves.rename(wavelength="wavenumber"))


def test_odd_curves_are_flagged_and_finite():
    values, _ = waves(150)
    values[0] = 0
    values[3] += 5
    model = CurveClusterer(3, view="standardized", method="kmeans").fit(values)
    flags = model.assignments_["flags"]
    assert "flat" in flags[0]
    assert "magnitude_outlier" in flags[3]
    assert "novel" in flags[3]
    assert np.isfinite(model.result_["coordinates"]).all()


def test_clear_groups_are_stable_and_confident_and_a_cut_cloud_is_not():
    clear = CurveClusterer(3, view="raw", method="kmeans").fit(waves(150)[0])
    cloud = CurveClusterer(3, view="raw", method="kmeans").fit(waves(150, groups=1)[0])
    assert clear.metrics_["stability"] == [1, 1, 1]
    assert clear.assignments_["confidence"].min() == 1
    assert max(cloud.metrics_["stability"]) < 0.8
    assert cloud.assignments_["confidence"].mean() < 0.8


def test_too_few_distinct_curves_are_counted():
    with pytest.raises(InputError, match="only 3 distinct"):
        CurveClusterer(4, view="raw").fit(np.tile(waves(3)[0], (10, 1)))


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"n_clusters": 2.5}, "--k"),
        ({"n_clusters": True}, "--k"),
        ({"penalty": float("nan")}, "penalty"),
        ({"options": {"map_shap": "3x3"}}, "map_shape"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(settings, name):
    with pytest.raises(InputError, match=name):
        CurveClusterer(**settings).fit(waves()[0])


def test_damaged_foreign_and_newer_models_are_refused(tmp_path):
    path = tmp_path / "model.nc"
    model = CurveClusterer(3, view="raw", method="kmeans").fit(waves()[0])

    model.save(path)
    with netCDF4.Dataset(path, "a") as file:
        file["cluster"]["state.numbers"][0] = 2
    with pytest.raises(InputError, match="damaged"):
        fdacore.load(path)

    with netCDF4.Dataset(path, "a") as file:
        file.format_version = 99
    seal(path)
    with pytest.raises(InputError, match="Upgrade fdacore"):
        fdacore.load(path)

    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        fdacore.load(path)

    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc")
    with pytest.raises(InputError, match="no fdacore model"):
        fdacore.load(tmp_path / "other.nc")


@pytest.mark.parametrize("n_basis", [36, 39, 40])
def test_about_as_many_functions_as_points_do_not_swing_between_them(n_basis):
    model = CurveClusterer(3, view="raw", method="kmeans", n_basis=n_basis, penalty=0)
    norms = np.linalg.norm(model.fit(waves()[0]).result_["coordinates"], axis=1)
    # A unit sine on an axis of length 39 has the norm sqrt(39 / 2).
    np.testing.assert_allclose(norms, np.sqrt(39 / 2), rtol=0.15)


def test_a_grouped_map_is_large_enough_for_many_clusters():
    values = np.random.default_rng(0).normal(size=(150, len(X))).cumsum(axis=1)
    assert CurveClusterer(70, view="raw", method="som-ward").fit(values).n_clusters_ == 70


def test_one_wild_value_does_not_hide_the_groups():
    values, labels = waves(groups=2)
    values[0, 5] = 1e7
    model = CurveClusterer().fit(values)
    assert adjusted_rand_score(labels[1:], model.labels_[1:]) == 1
    assert "novel" in model.assignments_["flags"][0]
