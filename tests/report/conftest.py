import numpy as np
import pytest
import xarray as xr

import fdacore


def bump_curves(n=60):
    """Two groups that differ only by a bump at 620 nm, one wild curve, and awkward names."""
    random, x = np.random.default_rng(0), np.linspace(500, 700, 51)
    group = (np.arange(n) % 3 == 0).astype(int)
    values = group[:, None] * 3 * np.exp(-(((x - 620) / 12) ** 2))
    values += random.normal(0, 0.2, (n, 1)) + random.normal(0, 0.03, values.shape)
    values[1] += 2
    ids = [f"s{row}" for row in range(n)]
    ids[1] = r"$\x$<img src=x>"
    return xr.DataArray(
        values,
        {
            "curve": ids,
            "wavelength": ("wavelength", x, {"units": "nm"}),
            "kind": ("curve", np.array(["<b>lean</b>", "油"])[group]),
            "$fat_$": ("curve", 10.0 * group + random.random(n)),
        },
        ("curve", "wavelength"),
        attrs={"long_name": "absorbance", "units": "AU"},
    )


@pytest.fixture(scope="session")
def curves():
    return bump_curves()


@pytest.fixture(scope="session")
def model(curves):
    options = {"label": "kind", "target": "$fat_$"}
    return fdacore.CurveClusterer(2, view="centered", method="kmeans", options=options).fit(curves)


@pytest.fixture(scope="session")
def page(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    model.write_report(path)
    return path
