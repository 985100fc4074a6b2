from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import fdacore
from fdacore import figures
from fdacore.examples import TECATOR
from fdacore.figures.style import COLOURS, colour
from fdacore.report import wording
from fdacore.results.findings import findings_of
from fdacore.results.scan import scan_in_memory
from fdacore.settings.views import COORDINATE_VIEWS


def fit(curves, k=2, view="raw", method="kmeans", **options):
    return fdacore.CurveClusterer(k, view=view, method=method, options=options).fit(curves)


def texts(axes):
    return [text.get_text() for text in axes.texts]


@pytest.mark.parametrize(
    "name", sorted(set(figures.__all__) - {"k_evidence", "calendar", "dendrogram"})
)
def test_each_figure_shows_in_a_notebook_and_changes_no_setting(model, name):
    before = matplotlib.rcParams.find_all("^(?!backend)")
    figure = getattr(figures, name)(model, *["s0"] * (name == "curve"))
    assert isinstance(figure, Figure)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert matplotlib.rcParams.find_all("^(?!backend)") == before
    assert all(axes.get_xlabel() and axes.get_ylabel() for axes in figure.axes if axes.axison)


def test_overview_draws_each_median_in_its_colour_with_units(model, curves):
    axes = figures.overview(model).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("wavelength (nm)", "absorbance (AU)")
    for cluster, line in enumerate(axes.lines[:2]):
        median = np.median(curves.values[model.labels_ == cluster], axis=0)
        np.testing.assert_allclose(line.get_ydata(), median)
        assert to_hex(line.get_color()) == COLOURS[cluster]


def test_original_units_are_those_before_any_correction(curves):
    found = findings_of(fit(curves + 50, baseline=True))
    rows = found.variable("curve")
    np.testing.assert_array_equal(found.channels[0].measured.values, curves[rows] + 50)


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("centered", lambda x: np.sin(x)),
        ("d1", lambda x: np.cos(x)),
        ("d2", lambda x: -np.sin(x)),
        ("values-centered", lambda x: np.sin(x)),
    ],
)
def test_a_view_as_curves_matches_its_closed_form(view, expected):
    x, sizes = np.linspace(0, 2 * np.pi, 200), np.arange(1.0, 13)[:, None]
    found = findings_of(fit(pd.DataFrame(5 + sizes * np.sin(x), columns=x), view=view))
    lines = found.channels[0].compared
    np.testing.assert_allclose(
        lines.values / sizes[found.variable("curve")], [expected(lines.x)] * 12, atol=0.02
    )


@pytest.mark.parametrize("view", [*COORDINATE_VIEWS, "dd2.MEI"])
def test_a_view_is_drawn_along_the_axis_or_as_dots(curves, view):
    axes = figures.overview(fit(curves, view=view)).axes[1]
    if axes.get_xlabel() != "wavelength (nm)":
        assert axes.get_xlabel().startswith("PC 1")
        assert {line.get_linestyle() for line in axes.lines} == {"None"}


def test_difference_is_the_analysis_of_variance_and_finds_the_bump(model):
    found = findings_of(model)
    channel = found.channels[0]
    for lines, gaps in (
        (channel.measured, channel.measured_difference),
        (channel.compared, channel.compared_difference),
    ):
        frame = pd.DataFrame(lines.values)
        means = frame.groupby(found.variable("cluster")).transform("mean")
        np.testing.assert_allclose(gaps.between, means.var(ddof=0), atol=1e-12)
        np.testing.assert_allclose(gaps.total, frame.var(ddof=0), atol=1e-12)
    assert "620 nm" in texts(figures.differences(model).axes[0])


@pytest.mark.parametrize("view", ["standardized", "d1", "d2"])
def test_tecator_points_at_the_fat_band(view):
    sentence = " ".join(wording.where(findings_of(fit(fdacore.read(TECATOR), 3, view))))
    assert any(f"near {place} nm" in sentence for place in range(925, 936))


def test_targets_by_unit_match_a_plain_count(curves):
    line = fit(curves, 4, method="som")
    axes = figures.unit_targets(line, "$fat_$").axes[0]
    fat, units = curves["$fat_$"].values, line.result_["unit"].values
    for bar, (unit, mean) in zip(
        axes.collections[0].get_segments(), axes.collections[1].get_offsets(), strict=True
    ):
        own = fat[units == unit]
        np.testing.assert_allclose([*bar[:, 1], mean], [own.min(), own.max(), own.mean()])


def test_the_wild_curve_is_named_as_plain_text(model, curves):
    boxplot = figures.outliers(model).axes[1]
    assert curves["curve"].values[1] in texts(boxplot)
    assert not any(text.get_parse_math() for text in boxplot.texts)


def test_cluster_numbers_with_holes_keep_their_colours(model):
    found, numbers = findings_of(model), np.array([4, 1])
    steps = {**found.model.steps, "cluster": replace(found.model.clusters, numbers=numbers)}
    result = model.result_[[name for name in found.kept.data_vars if name != "signal"]]
    result = result.reset_coords(drop=True).assign(cluster=("curve", numbers[model.labels_]))
    rows = found.variable("curve")
    renumbered = scan_in_memory(replace(found.model, steps=steps), model.signal_, result, rows)
    lines = figures.overview(renumbered).axes[0].lines[:2]
    assert [to_hex(line.get_color()) for line in lines] == [colour(1), colour(4)]
    assert r"$\x$<img src=x>" in texts(figures.outliers(renumbered).axes[2])


def test_the_channel_that_separates_comes_first(curves):
    noise = curves.copy(data=np.random.default_rng(1).normal(size=curves.shape))
    both = fit(xr.concat([noise, curves], "channel").assign_coords(channel=["noise", "bump"]))
    assert figures.overview(both).titles == [
        "As measured · bump",
        "As compared",
        "As measured · noise",
    ]
    assert figures.index_scatter(both, "noise").titles[0].endswith("noise")
    with pytest.raises(fdacore.InputError, match="noise, bump"):
        figures.unit_curves(both, "other")


def test_what_cannot_be_drawn_is_refused_with_the_reason(model, tmp_path):
    with pytest.raises(fdacore.InputError, match="no column 'salt'"):
        figures.unit_targets(model, "salt")
    with pytest.raises(fdacore.InputError, match="holds text"):
        figures.unit_targets(model, "kind")
    with pytest.raises(fdacore.InputError, match="was given"):
        figures.k_evidence(model)
    model.save(tmp_path / "model.nc")
    with pytest.raises(fdacore.InputError, match="after `fit`"):
        figures.overview(fdacore.load(tmp_path / "model.nc"))
