import io
import re
from functools import reduce

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import cdist

import fdacore
from fdacore.compute import sampling
from fdacore.figures.marks import envelope
from fdacore.results.abscissa import Abscissa
from fdacore.results.centres import quantiles
from fdacore.results.findings import findings_of
from fdacore.results.moments import Moments
from fdacore.results.spreadsheet import csv_bytes
from fdacore.results.text import number, numbers_apart, shortened_apart
from fdacore.results.verdict import meaning
from tasks.summaries import summary

pytestmark = pytest.mark.filterwarnings("error")


def fit(curves, k=2, **options):
    return fdacore.CurveClusterer(k, view="raw", method="kmeans", options=options).fit(curves)


def long_table(curves, labels):
    table = curves.assign_coords(cluster=("curve", labels)).to_dataframe("value").reset_index()
    return table[table["cluster"] >= 0]


def test_centres_are_those_of_the_measured_values(curves):
    random = np.random.default_rng(0)
    two = xr.concat([curves, 1e6 + curves**2], "channel").assign_coords(channel=["a", "b"])
    two = two.where(random.random(two.shape) > 0.05).transpose("curve", ...)
    two[7] = np.nan
    model = fit(two, baseline=True)
    table = long_table(two, model.labels_)
    values = table.groupby(["cluster", "channel", "wavelength"])["value"]
    expected = values.agg(["mean", "median"])
    expected = expected.assign(
        low=values.quantile(0.1), high=values.quantile(0.9), n=values.count()
    )
    pd.testing.assert_frame_equal(
        model.centres_, expected.reset_index(), check_dtype=False, rtol=1e-12
    )
    assert model.cluster_centers_.dims == ("cluster", "channel", "wavelength")
    np.testing.assert_allclose(model.cluster_centers_.values.ravel(), expected["mean"])

    overall = table.groupby(["channel", "wavelength"])["value"].transform("mean")
    squares = table.assign(
        within=(table["value"] - values.transform("mean")) ** 2,
        total=(table["value"] - overall) ** 2,
    ).groupby("channel")
    explained = 1 - squares["within"].sum() / squares["total"].sum()
    assert model.metrics_["explained_variance"] == pytest.approx(explained.to_dict(), abs=1e-4)


def test_means_and_flagged_curves_cover_more_than_the_sample(curves, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_CURVES", 30)
    monkeypatch.setattr(sampling, "CHUNK_CURVES", 7)
    model = fit(curves)
    means = curves.groupby(xr.DataArray(model.labels_, dims="curve", name="cluster")).mean()
    np.testing.assert_allclose(model.cluster_centers_, means)
    assert model.cluster_centers_.attrs["units"] == "AU"
    kept = set(model.findings_.kept["curve"].values)
    assert set(np.flatnonzero(model.assignments_["flags"] != "")) <= kept
    row = max(set(range(60)) - kept)
    line = fdacore.figures.curve(model, f"s{row}").axes[0].collections[-1].get_segments()[0]
    np.testing.assert_array_equal(line[:, 1], curves[row])


def test_centres_keep_to_the_ranges_and_to_dates(curves):
    kept = fit(curves, range=["500:540", "600:700"]).cluster_centers_["wavelength"]
    assert kept.values.tolist() == [*range(500, 541, 4), *range(600, 701, 4)]
    hours = pd.date_range("2024-03-01 00:10", periods=51, freq="h")
    dated = fit(pd.DataFrame(curves.values, columns=hours))
    assert dated.centres_["time"][:51].tolist() == hours.tolist()


def test_medoids_and_the_table_of_clusters(model, curves):
    features, table = model.result_["coordinates"].values, model.clusters_
    for cluster, medoid in enumerate(model.medoids_):
        rows = np.flatnonzero(model.labels_ == cluster)
        best = rows[cdist(features[rows], features[rows]).sum(axis=1).argmin()]
        assert medoid == curves["curve"].values[best] == table["medoid"][cluster]
        assert table["medoid_row"][cluster] == best + 1
        assert table["mean_$fat_$"][cluster] == pytest.approx(curves["$fat_$"][rows].mean().item())
    assert table["size"].tolist() == [40, 20]
    assert table["share"].tolist() == pytest.approx([2 / 3, 1 / 3])


def test_a_gaussian_mixtures_confidence_is_its_posterior():
    curves = fdacore.simulate((1, 3))
    model = fdacore.CurveClusterer(2, view="raw", method="gmm").fit(curves)
    own = model.posterior(curves).max(axis=1)
    assert own.min() < 0.7
    np.testing.assert_allclose(model.result_["confidence"], own)
    expected = [own[model.labels_ == cluster].mean() for cluster in range(2)]
    assert model.metrics_["mean_posterior"] == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["plain", "dates", "channels"])
def test_a_loaded_model_has_the_centres_but_no_ids(curves, kind, tmp_path):
    if kind == "dates":
        curves = curves.assign_coords(wavelength=pd.date_range("2020-01-01", periods=51))
    if kind == "channels":
        both = xr.concat([curves, curves**2], pd.Index(["a/b", "油"], name="channel"))
        curves = both.transpose("curve", ...)
    fitted = fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(curves)
    fitted.save(tmp_path / "model.nc")
    loaded = fdacore.load(tmp_path / "model.nc")
    xr.testing.assert_identical(loaded.cluster_centers_, fitted.cluster_centers_)
    np.testing.assert_allclose(
        loaded.cluster_centers_[1], curves[fitted.labels_ == 1].mean("curve")
    )
    for name in ("medoids_", "clusters_"):
        with pytest.raises(AttributeError, match=r"no curves or ids.*clusters\.csv"):
            getattr(loaded, name)


def test_sparse_centres_are_unshrunk_and_end_with_their_visits():
    random, times = np.random.default_rng(0), np.arange(0, 10.01, 0.025)
    group = np.arange(400) % 2
    truth = np.array([10 + times, 30 + 3 * np.sin(times)])
    values = truth[group] + random.normal(0, 1, (400, 1)) + random.normal(0, 0.5, (400, 401))
    seen = (random.random(values.shape) < 0.015) & (times <= np.where(group, 5, 10)[:, None])
    model = fit(pd.DataFrame(np.where(seen, values, np.nan), columns=times))
    for cluster, own in model.centres_.groupby("cluster"):
        kind = round(group[model.labels_ == cluster].mean())
        drawn = own.dropna()
        assert drawn["x"].max() == pytest.approx(5 if kind else 10, abs=0.2)
        assert np.abs(drawn["mean"] - np.interp(drawn["x"], times, truth[kind])).mean() < 0.2
        assert (drawn["high"] - drawn["low"]).mean() == pytest.approx(2.56 * 1.25**0.5, rel=0.2)
        visits = seen[model.labels_ == cluster].sum(axis=1)
        assert own["n"].sum() == visits.sum()
        assert model.clusters_["median_visits"][cluster] == np.median(visits)
        assert seen[model.clusters_["medoid_row"][cluster] - 1].sum() >= np.median(visits)
        line = fdacore.figures.overview(model).axes[0].lines[cluster]
        assert line.get_xdata()[~np.isnan(line.get_ydata())].max() == drawn["x"].max()
        assert line.is_dashed()


def test_other_columns_follow_the_assignment_and_tell_repeated_ids_apart(curves):
    wells = curves.drop_vars("$fat_$").assign_coords(
        curve=["KT"] * 59 + ["blank"],
        cluster=("curve", ["x"] * 60),
        dose=("curve", np.arange(60.0) // 3),
    )
    model = fit(wells)
    assert list(model.assignments_)[5:] == ["reason", "kind", "input_cluster", "dose"]
    assert model.assignments_["dose"].dtype == int
    assert list(model.assign(wells)) == list(model.assignments_)
    names = dict(zip(model.findings_.kept["curve"].values, model.findings_.names, strict=True))
    assert len(set(names.values())) == 60
    assert names[3] == "KT · 油 · dose=1"
    assert names[4] == "KT · <b>lean</b> · dose=1 · row 5"
    assert names[59] == "blank"
    assert fdacore.figures.curve(model, "KT", kind="油", dose=1).titles == [names[3]]
    with pytest.raises(fdacore.InputError, match=r"59 curves have the id 'KT'.*dose='0'"):
        fdacore.figures.curve(model, "KT")
    with pytest.raises(fdacore.InputError, match="No curve has the id 'KU'"):
        fdacore.figures.curve(model, "KU")


def test_the_methods_paragraph_says_that_curves_were_stretched():
    ragged = [np.sin(np.linspace(0, 3, length)) * length for length in range(20, 40)]
    model = fdacore.CurveClusterer(2, view="raw", method="kmeans", options={"lengths": "stretch"})
    assert "normalised to run from 0 to 100%" in model.fit(ragged).metrics_["methods"]


def test_the_methods_paragraph_gives_the_penalty_of_the_derivatives(curves):
    text = fit(curves, derivative_penalty=0.002).metrics_["methods"]
    assert "a second fit, with a penalty of 0.002." in text
    assert "a second fit" not in fit(curves).metrics_["methods"]


def test_the_methods_paragraph_cites_what_was_used(curves):
    model = fdacore.CurveClusterer(2, view="standardized", method="ward", n_basis=12).fit(curves)
    text = model.metrics_["methods"]
    assert "60 curves (51 points)" in text
    assert "12 cubic B-splines" in text
    assert "We selected" not in text
    authors = [reference.split()[0] for reference in model.metrics_["references"]]
    assert {"Barnes", "Hennig", "Ramsay", "Ward"} <= set(authors)
    assert all(author in text for author in authors)


@pytest.mark.parametrize("seed", range(5))
def test_moments_and_quantiles_match_numpy_with_gaps(seed):
    random = np.random.default_rng(seed)
    values, clusters = 1e8 + random.normal(size=(200, 2, 5)), random.choice([-1, 0, 4], 200)
    values[random.random(values.shape) < 0.1 * seed] = np.nan
    chunks = np.split(np.arange(200), np.sort(random.integers(0, 200, 6)))
    parts = (Moments.of(values[rows], clusters[rows], np.array([0, 4])) for rows in chunks)
    moments = reduce(Moments.merged, parts)
    own = values[clusters == 4]
    mean, variance, count = (part[1] for part in moments.by_cluster())
    np.testing.assert_allclose(mean, np.nanmean(own, axis=0), rtol=1e-14)
    np.testing.assert_allclose(variance, np.nanvar(own, axis=0), rtol=1e-6)
    np.testing.assert_array_equal(count, (~np.isnan(own)).sum(axis=0))
    expected = np.nanquantile(own, [0, 0.1, 0.5], axis=0)
    np.testing.assert_allclose(quantiles(own, (0, 0.1, 0.5)), expected, rtol=1e-14)


def test_an_envelope_keeps_each_spike_near_its_place():
    x, rows = np.arange(5000.0), np.eye(5000)[::397] * 9
    places, few = envelope(x, rows, 200)
    assert few.shape == (len(rows), 200)
    assert (few.max(axis=1) == 9).all()
    np.testing.assert_allclose(places[few.argmax(axis=1)], x[::397], atol=50)


@pytest.mark.parametrize("seed", range(3))
def test_csv_reads_back_as_it_was(seed):
    random = np.random.default_rng(seed)
    text = ["a" + "".join(random.choice([*'x ,"\r\n油='], 4)) for _ in range(50)]
    sizes = random.normal(size=50) * 10.0 ** random.integers(-20, 20, 50)
    table = pd.DataFrame({'a,"b"': text, "size": sizes, "whole": 1.0, "count": np.arange(50)})
    table.loc[3, "size"] = np.nan
    again = pd.read_csv(io.BytesIO(csv_bytes(table)))
    pd.testing.assert_frame_equal(again, table, rtol=1e-9, atol=0)


def test_formulas_in_cells_and_names_stay_text():
    table = pd.DataFrame({"=a": ["=1+1", " @x", "-1.5", "-2e-05", "-2e-05+A1", None], "b": -1})
    assert csv_bytes(table).split(b"\r\n")[:7] == [
        b"'=a,b",
        b"'=1+1,-1",
        b"' @x,-1",
        b"-1.5,-1",
        b"-2e-05,-1",
        b"'-2e-05+A1,-1",
        b",-1",
    ]


def test_numbers_and_names_as_people_read_them():
    values = (120.0, 99.96, -0.012345, 1234567.8, 0.5, 2e-9)
    written = ["120", "100", "-0.0123", "1,234,568", "0.5", "2\N{MULTIPLICATION SIGN}10⁻⁹"]
    assert [number(value) for value in values] == written
    assert numbers_apart(1.00012, 1.00034) == ("1.0001", "1.0003")
    names = ["Load [MWh] as first resolved", "Load with pumps [MWh] as first resolved"]
    assert len(set(shortened_apart(names, 12))) == 2
    assert len(set(shortened_apart(["a" * 20 + mark + "a" * 20 for mark in "xy"], 12))) == 2


@pytest.mark.parametrize(
    ("options", "amount"),
    [
        ({}, r" by (1\.[5-9]|2)"),
        ({"transform": "log"}, r" by a factor of 1\.2\d"),
        ({"scatter": True}, ""),
    ],
)
def test_a_flags_reason_says_where_which_way_and_in_which_channel(curves, options, amount):
    x = curves["wavelength"]
    both = xr.concat([curves, curves], "channel").assign_coords(channel=["a", "b"])
    both = both + 10 + np.sin(x / 30)
    both[1, 9] -= 2 * np.exp(-(((x - 540) / 10) ** 2))
    table = fit(both, **options).assignments_
    reason = f"lower than similar curves in b{amount} near (539|540|541) nm"
    assert re.fullmatch(reason, table["reason"][9])
    assert (table["reason"] == "").equals(table["flags"] == "")


def scans(levels, name, **columns):
    """Four close curves at each level, which share a value of the column `name`."""
    noise = np.random.default_rng(0).normal(0, 0.01, (4 * len(levels), 12))
    sources = np.repeat([f"s{place}" for place in range(len(levels))], 4)
    beside = {title: ("curve", own) for title, own in {name: sources, **columns}.items()}
    return xr.DataArray(np.repeat(levels, 4)[:, None] + noise, beside, ("curve", "x"))


def test_clusters_that_are_sets_of_replicates_are_called_so():
    metrics = fit(scans(np.arange(8), "Sample name"), 8).metrics_
    assert metrics["follows"] == {"column": "Sample name", "n_values": 8, "together": 1}
    assert "--average 'Sample name'" in meaning(metrics)
    assert "follows" not in fit(scans(np.arange(8) % 2, "Sample name"), 2).metrics_
    assert "follows" not in fit(scans(np.arange(8), "variety"), 8).metrics_


@pytest.mark.parametrize(("size", "follows"), [(10, True), (0, False)])
def test_days_that_cluster_by_meter_are_called_so(size, follows):
    times = pd.date_range("2024-01-01", periods=8 * 24, freq="h")
    load = times.day.to_numpy() % 2 + np.random.default_rng(0).normal(0, 0.05, (2, len(times)))
    table = pd.concat(
        pd.DataFrame({"meter": name, "time": times, "kWh": load[n] + n * size})
        for n, name in enumerate("AB")
    )
    metrics = fit(fdacore.read(table, cut="day")).metrics_
    assert ("--average series" in meaning(metrics)) == follows


def test_pure_clusters_are_no_weak_match_for_fewer_labels(tmp_path):
    curves = scans(np.arange(8), "lot", arm=np.repeat(["A", "P"], 16))
    fit(curves, 8, label="arm").write_report(tmp_path / "report.html")
    assert "split them further: 100%" in (tmp_path / "report.html").read_text()


def test_the_report_opens_by_saying_that_curves_are_means(tmp_path):
    table = scans(np.arange(8), "lot").to_pandas().assign(sample=np.repeat(list("abcdefgh"), 4))
    curves = fdacore.read(table, layout="rows", average="sample")
    fit(curves).write_report(tmp_path / "report.html")
    opening = (tmp_path / "report.html").read_text().partition("</section>")[0]
    assert "the curves were averaged by <bdi>sample" in opening


def test_curves_divided_by_their_area_are_not_said_to_keep_their_level():
    curves = scans(np.arange(1, 9), "lot")
    assert "level included" in fit(curves).metrics_["view_in_words"]
    words = fit(curves, transform="area").metrics_["view_in_words"]
    assert words == "their smoothed values, each curve divided by its area"


@pytest.mark.parametrize("start", [0, 1])
def test_visits_with_a_long_tail_keep_their_early_course(start):
    """A dip in the first weeks of a follow-up of thirty years."""
    random = np.random.default_rng(0)

    def course(days):
        return 50 - 20 * np.exp(-(np.log((days + 1) / 30) ** 2))

    days = np.append(start, np.exp(random.uniform(0, np.log(11_000), 899)).round())
    ids = np.arange(900) // 3
    visits = pd.DataFrame({"id": ids, "days": days, "score": course(days) + 40 * (ids % 2)})
    model = fit(fdacore.read(visits.drop_duplicates(["id", "days"]), id="id", time="days"))
    means = model.cluster_centers_.sortby(model.cluster_centers_.mean("time"))[0].dropna("time")
    assert abs(means - course(means["time"])).max() < 3

    axes = fdacore.figures.overview(model).axes[0]
    ten, hundred, thousand = axes.transData.transform([[10, 0], [100, 0], [1000, 0]])[:, 0]
    assert thousand - hundred == pytest.approx(hundred - ten, rel=0.05)
    assert axes.get_xlabel() == "days, log scale"
    assert {10, 100, 1000} < set(axes.get_xticks())


@pytest.mark.parametrize(
    "x", [np.arange(100.0), np.array([0, 0.25, 0.5, 1, 2, 4, 8, 12, 24]), np.arange(-50.0, 50)]
)
def test_an_ordinary_axis_stays_linear(x):
    abscissa = Abscissa.along(x, "time", "weeks", "")
    np.testing.assert_array_equal(abscissa.scaled(x), x)
    assert abscissa.label == "time (weeks)"
    assert (abscissa.words(1), abscissa.words(2)) == ("1 week", "2 weeks")


@pytest.mark.parametrize(
    ("single", "words"), [(101.1, "only 1.1 higher"), (96, "4.0 lower"), (120, None)]
)
def test_the_verdict_says_when_one_population_fits_as_well(model, single, words):
    mixture = {"bic": 100, "by_k": [{"k": 1, "bic": single}, {"k": 2, "bic": 100}]}
    text = meaning(model.metrics_ | {"verdict": "segments", "mixture": mixture})
    assert words in text if words else "single population" not in text


def test_the_terminal_names_unusable_curves_once_and_scales_a_targets_error(curves):
    curves = curves.copy()
    curves[0] = np.nan
    metrics = findings_of(fit(curves), targets=["$fat_$"]).metrics
    text = "\n".join(summary({**metrics, "read": [], "earlier_result": None, "out": "out"}))
    assert text.count("cluster -1") == 1
    assert "s0.\nThe reason: no values in the model's range." in text
    assert f"({curves['$fat_$'][1:].std():.3g} without clusters)" in text


@pytest.mark.parametrize(
    ("size", "shift", "floor", "options", "is_said"),
    [
        (3, 0, 0.3, {}, True),
        (1, 6, 0.3, {}, False),
        (3, 6, 0.3, {}, False),
        (3, 0, -0.5, {}, False),
        (3, 0, 0.3, {"transform": "area"}, False),
    ],
)
def test_clusters_of_large_and_small_loads_are_called_so(size, shift, floor, options, is_said):
    hours, second = np.arange(24), np.arange(40)[:, None] % 2
    loads = (floor + np.exp(-(((hours - 12 - shift * second) / 3) ** 2))) * size**second
    loads = loads + np.random.default_rng(0).normal(0, 0.02, loads.shape)
    assert ("differ mainly in size" in meaning(fit(loads, **options).metrics_)) == is_said


def test_a_frequency_sweep_keeps_its_name_and_its_low_end():
    x = np.geomspace(1, 1e6, 900)
    values = np.sin(3 * np.log(x)) + np.random.default_rng(0).normal(0, 0.1, (12, 1))
    sweep = xr.DataArray(values, {"f": ("f", x, {"units": "Hz"})}, ("curve", "f"))
    axes = fdacore.figures.clusters(fit(sweep)).axes[0]
    assert axes.get_xlabel() == "f (Hz), log scale"
    assert axes.get_xticklabels()[-1].get_text() == "10⁶"
    drawn = axes.collections[0].get_segments()[0][:, 0]
    assert np.mean(drawn < 1000) == pytest.approx(0.5, abs=0.02)
