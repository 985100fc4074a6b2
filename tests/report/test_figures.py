import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from sklearn.decomposition import PCA

import fdacore
from fdacore import figures
from fdacore.examples import TECATOR
from fdacore.figures.style import COLOURS, colour
from fdacore.report import tables, wording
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
    assert r"$\x$<img src=x>" in texts(figures.outliers(renumbered).axes[1])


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
    with pytest.raises(fdacore.InputError, match="one of the methods ward"):
        figures.dendrogram(model)
    with pytest.raises(fdacore.InputError, match="cut='day'"):
        figures.calendar(model)
    with pytest.raises(fdacore.InputError, match="was given"):
        figures.k_evidence(model)
    model.save(tmp_path / "model.nc")
    with pytest.raises(fdacore.InputError, match="after `fit`"):
        figures.overview(fdacore.load(tmp_path / "model.nc"))


def test_components_match_scikit_learn(model):
    pca = PCA(3).fit(findings_of(model).channels[0].compared.values)
    _, loadings, shares = figures.components(model).axes
    for line, expected in zip(loadings.lines[1:], pca.components_, strict=True):
        assert abs(line.get_ydata() @ expected) == pytest.approx(1)
    heights = [bar.get_height() for bar in shares.patches[:3]]
    np.testing.assert_allclose(heights, 100 * pca.explained_variance_ratio_)


def test_the_dendrogram_is_scipys_with_each_cluster_in_its_colour(curves):
    model = fit(curves, 3, method="average")
    axes = figures.dendrogram(model).axes[0]
    forks = axes.collections[0]
    heights = hierarchy.linkage(model.result_["coordinates"], "average")[:, 2]
    np.testing.assert_allclose([fork[1, 1] for fork in forks.get_segments()], heights)
    inks = [to_hex(ink) for ink in forks.get_colors()]
    assert [inks.count(colour(n)) + 1 for n in range(3)] == model.metrics_["sizes"]
    assert {label.get_text() for label in axes.get_xticklabels()} == set(curves["curve"].values)


def meters(count):
    hours = pd.date_range("2024-01-01", periods=24 * 28, freq="h")
    load = 1 + (hours.day_of_week < 5) * np.sin(np.pi * hours.hour / 24)
    noise = np.random.default_rng(0).normal(0, 0.02, (count, len(hours)))
    tables = [
        pd.DataFrame({"id": f"m{n}", "time": hours, "kw": load + own})
        for n, own in enumerate(noise)
    ]
    return fit(fdacore.read(pd.concat(tables), cut="day"))


def test_the_calendar_puts_weekends_in_the_last_rows():
    model = meters(1)
    days = figures.calendar(model).axes[0].collections[1]
    corners = np.array([path.vertices[0] for path in days.get_paths()])
    assert corners.tolist() == [[week, day] for week in range(4) for day in range(7)]
    assert [to_hex(fill) for fill in days.get_facecolors()] == (
        [colour(0)] * 5 + [colour(1)] * 2
    ) * 4
    assert tables.weekdays(findings_of(model)).loc[["Friday", "Sunday"]].values.tolist() == [
        [4, 0],
        [0, 4],
    ]


def test_the_calendar_of_several_series_has_shares_and_a_row_each():
    shares, rows = figures.calendar(meters(3)).axes
    assert shares.patches[-1].get_data().values.tolist() == [1, 1, 1, 1, 1, 0, 0] * 4
    assert [label.get_text() for label in rows.get_yticklabels()] == ["m0", "m1", "m2"]
    assert len(rows.collections[0].get_paths()) == 84


def test_the_difference_names_what_differs_and_the_higher_cluster():
    x, random = np.linspace(0, 12, 121), np.random.default_rng(0)
    rise = np.arange(30)[:, None] % 3 == 0
    values = rise * 5 / (1 + np.exp(-3 * (x - 6))) * np.exp(-((x - 8) ** 2) / 40)
    curves = pd.DataFrame(values + random.normal(0, 0.002, values.shape), columns=x)
    level, slope, *_ = wording.where(findings_of(fit(curves, view="d1")))
    assert re.search(r"measured values differ .*near x = 8\S*, where cluster 1 is highest", level)
    assert re.search(r"In slope, which was compared, .* near x = 6\b.*cluster 1 is highest", slope)


def test_curves_out_of_phase_are_told_apart_by_amplitude():
    x, random = np.linspace(0, 30, 100), np.random.default_rng(0)
    sizes = np.where(np.arange(60) % 3, 1, 4)[:, None]
    model = fit(sizes * np.sin(x + random.uniform(0, 2 * np.pi, (60, 1))), view="quantiles")
    sentence = wording.where(findings_of(model))[0]
    assert re.search(r"more in amplitude .* 0\.7\d* in cluster 0 to 2\.8\d* in cluster 1", sentence)


def test_long_labels_stay_apart_and_inside_their_panel(curves):
    names = [
        f"Grid load {extra}in megawatt hours at the original resolution" for extra in ("", "net ")
    ]
    both = xr.concat([curves, 1e9 * curves], "channel").assign_coords(channel=names)
    sheet = figures.overview(fit(both))
    sheet.draw_without_rendering()
    assert len({title[-30:] for title in sheet.titles}) == 3
    for title, axes in zip(sheet.texts, sheet.axes, strict=True):
        label = axes.yaxis.label.get_window_extent()
        assert label.y1 < title.get_window_extent().y0
        assert label.x0 >= title.get_window_extent().x0 - 0.06 * sheet.dpi
        assert "e" not in axes.yaxis.get_offset_text().get_text()
