from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fdacore.errors import InputError
from fdacore.indices import api
from fdacore.indices.api import epigraph_indices
from fdacore.indices.reference import fit_reference


def levels_and_noise(n, points, seed=0):
    random = np.random.default_rng(seed)
    return 3 * random.normal(size=(n, 1)) + random.normal(size=(n, points))


def brute_force(curves, reference, weights, tolerance=0):
    above = reference >= curves[:, None] - tolerance
    below = reference <= curves[:, None] + tolerance
    return {
        "EI": 1 - above.all(axis=2).mean(axis=1),
        "HI": below.all(axis=2).mean(axis=1),
        "MEI": 1 - above.mean(axis=1) @ weights / weights.sum(),
        "MHI": below.mean(axis=1) @ weights / weights.sum(),
    }


def assert_indices(found, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-14, err_msg=name)


# Sizes at the edges of tree nodes and bit sets.
@pytest.mark.parametrize("n", [1, 2, 15, 16, 17, 64, 255, 256, 511, 512, 513, 1100, 4096])
@pytest.mark.parametrize(("decimals", "tolerance"), [(15, 0), (0, 0), (1, 0.25)])
def test_against_brute_force(n, decimals, tolerance):
    values = levels_and_noise(n + 60, 1 + n % 7, seed=n).round(decimals)
    values[-2:] = [[-99], [99]]
    weights = np.linspace(1, 2, values.shape[1])
    reference, curves = fit_reference(values[:n], weights, tolerance), values[-120:]
    expected = brute_force(curves, values[:n], weights, tolerance)
    assert_indices(reference.indices(curves), expected)
    assert_indices(reference.modified_indices(curves), {"MEI": expected["MEI"]})


def test_band_depth_against_every_pair():
    values, weights = levels_and_noise(30, 6).round(), np.arange(1, 7) / 21
    pairs = np.array(list(combinations(values[:20], 2)))
    inside = (pairs.min(axis=1) <= values[:, None]) & (values[:, None] <= pairs.max(axis=1))
    found = fit_reference(values[:20], weights, 0).modified_indices(values)
    assert_indices(found, {"MBD": inside.mean(axis=1) @ weights})


def test_a_curve_gets_its_training_values_alone_and_after_rounding(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    values = levels_and_noise(5200, 20)
    reference = fit_reference(values, np.ones(20), 1e-11)
    together = reference.indices(values)
    for part in (slice(5100, 5101), slice(3, 40), slice(0)):
        for name, alone in reference.indices(values[part] * (1 + 1e-15)).items():
            np.testing.assert_array_equal(alone, together[name][part])


def test_the_measure_weighs_an_uneven_axis():
    frame = pd.DataFrame([[0, 0, 1], [1, 1, 0]], index=["a", "b"], columns=[0, 1, 4])
    assert epigraph_indices(frame)["MEI"].to_series().to_dict() == {"a": 3 / 16, "b": 5 / 16}
    np.testing.assert_allclose(epigraph_indices(frame, "points")["MEI"], [1 / 6, 1 / 3])


def test_channels_are_indexed_alone_and_labels_kept():
    values = levels_and_noise(40, 5).reshape(20, 2, 5)
    coords = {"channel": ["u", "v"], "site": ("curve", np.arange(20)), "lag": ("time", np.ones(5))}
    found = epigraph_indices(xr.DataArray(values, coords, ("curve", "channel", "time")), "points")
    assert list(found) == ["EI", "HI", "MEI", "MHI"]
    assert set(found.coords) == {"channel", "site"}
    assert_indices(found.sel(channel="v"), brute_force(values[:, 1], values[:, 1], np.ones(5)))


def test_a_large_sample_states_its_reference(monkeypatch):
    monkeypatch.setattr(api, "MAX_REFERENCE", 300)
    values = levels_and_noise(900, 4)
    found, exact = epigraph_indices(values, "points"), brute_force(values, values, np.ones(4))
    assert [found[name].attrs["reference_curves"] for name in found] == [300, 300, 900, 900]
    assert_indices(found, {"MEI": exact["MEI"]})
    np.testing.assert_allclose(found["EI"], exact["EI"], atol=0.08)
    np.testing.assert_array_equal(epigraph_indices(values[::-1])["EI"][::-1], found["EI"])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, "Curve 1 has a missing or infinite value at x 2"),
        (np.ones((0, 3)), {}, "no values"),
        ([[1, 2]], {"measure": "area"}, "measure must be"),
        ([[1, 2]], {"indices": ["mei"]}, "indices must be"),
    ],
)
def test_bad_input_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        epigraph_indices(values, **options)
