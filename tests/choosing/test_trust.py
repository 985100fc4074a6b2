"""The answer under bad curves and replicates, the verdict, and the flags."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import fdacore
from fdacore import CurveClusterer
from fdacore.compute.arrays import draw_order, redrawn

T = np.linspace(0, 1, 50)


def peak(centre, width=0.08):
    return np.exp(-(((T - centre) / width) ** 2) / 2)


def overlapping(n=90, seed=0):
    """Three groups so blurred that a small change could move the answer."""
    random = np.random.default_rng(seed)
    centres = 0.3 + 0.2 * (np.arange(n)[:, None] % 3) + random.normal(0, 0.05, (n, 1))
    return 2 + random.normal(1, 0.2, (n, 1)) * peak(centres) + random.normal(0, 0.1, (n, len(T)))


@pytest.fixture(scope="module")
def plain_labels():
    return CurveClusterer().fit(overlapping()).labels_


@pytest.mark.parametrize(
    "factor", [0, 100, np.where(np.arange(len(T)) == 20, 1e4, 1)], ids=["zero", "x100", "cell"]
)
def test_one_bad_curve_is_flagged_and_changes_nothing(factor, plain_labels):
    curves = overlapping()
    model = CurveClusterer().fit(np.vstack([curves, curves[0] * factor]))
    assert ari(plain_labels, model.labels_[:-1]) == 1
    assert model.labels_[-1] in model.labels_[:-1]
    assert model.assignments_["flags"].iloc[-1]


def test_three_scans_of_each_sample_are_no_groups(plain_labels):
    scans = np.tile(overlapping(), (3, 1)) + np.random.default_rng(1).normal(0, 1e-3, (270, len(T)))
    assert ari(np.tile(plain_labels, 3), CurveClusterer().fit(scans).labels_) > 0.9


def test_rows_left_out_leave_the_order_that_the_others_would_have_had():
    rows = np.random.default_rng(0).normal(size=(50, 4))
    drawn, kept = rows[draw_order(rows)], np.arange(50) % 7 > 0
    np.testing.assert_array_equal(drawn[redrawn(kept)], drawn[kept][draw_order(drawn[kept])])


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.lognormal(0, 0.5, (150, 1)) * peak(0.5),
        lambda random: peak(random.normal(0.5, 0.1, (150, 1))),
        lambda random: random.standard_t(3, (150, 2)) @ np.stack([peak(0.3), peak(0.7)]),
        lambda random: random.normal(size=(150, 2)) @ np.stack([3 + 0 * T, T]),
        lambda random: random.poisson(random.lognormal(0, 0.5, (150, 1)) * (1 + 5 * peak(0.5))),
    ],
    ids=["gain", "phase", "heavy tails", "lines", "counts"],
)
def test_one_population_gives_a_few_segments_at_most(draw):
    random = np.random.default_rng(0)
    model = CurveClusterer().fit(draw(random) + random.normal(0, 0.02, (150, len(T))))
    assert model.metrics_["verdict"] != "groups"
    assert model.n_clusters_ <= 6


@pytest.mark.parametrize(("apart", "verdict"), [(0, "segments"), (8, "groups")])
def test_a_recipe_given_in_full_gets_a_verdict(apart, verdict):
    random = np.random.default_rng(0)
    heights = random.normal(size=(200, 1)) + apart * (np.arange(200)[:, None] % 2)
    curves = heights * peak(0.5) + random.normal(0, 0.1, (200, len(T)))
    assert CurveClusterer(2, view="raw", method="kmeans").fit(curves).metrics_["verdict"] == verdict


def test_many_far_apart_groups_get_the_plainest_recipe():
    random, groups = np.random.default_rng(0), np.arange(270) % 45
    means = random.normal(size=(45, len(T))).cumsum(axis=1)
    model = CurveClusterer().fit(means[groups] + random.normal(0, 0.1, (270, len(T))))
    assert (model.view_, model.method_, ari(groups, model.labels_)) == ("raw", "kmeans", 1)


def test_shapes_are_found_under_sizes_that_span_orders_of_magnitude():
    random, shapes = np.random.default_rng(0), np.arange(90) % 3
    curves = (0.2 + peak(0.25 + 0.25 * shapes[:, None])) * random.normal(1, 0.03, (90, len(T)))
    model = CurveClusterer().fit(curves * 10 ** random.uniform(0, 4, (90, 1)))
    assert (ari(shapes, model.labels_), model.metrics_["verdict"]) == (1, "groups")


@pytest.mark.parametrize("sizes", [(20,) * 8, (60, 60, 60, 10)])
def test_groups_that_differ_in_level_alone_are_not_joined(sizes):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    levels = 2 * groups + random.normal(0, 0.1, len(groups))
    curves = levels[:, None] + np.sin(6 * T) + random.normal(0, 0.1, (len(groups), len(T)))
    assert ari(groups, CurveClusterer().fit(curves).labels_) == 1


def test_a_rare_far_off_group_is_found():
    groups = np.where(np.arange(10_000) < 20, 2, np.arange(10_000) % 2)
    means = peak(np.array([[0.3], [0.5], [0.8]]))
    curves = means[groups] + np.random.default_rng(0).normal(0, 0.05, (10_000, len(T)))
    assert ari(groups, CurveClusterer().fit(curves).labels_) == 1


def test_flags_say_where_and_which_way_however_many_curves_are_bad():
    random = np.random.default_rng(0)
    curves = np.sin(6 * T) + random.normal(0, 0.1, (200, 3, len(T)))
    places, signs = np.linspace(0.1, 0.9, 16), (-1) ** np.arange(16)
    curves[:16, 1] += signs[:, None] * peak(places[:, None], 0.04)
    result = CurveClusterer(1).fit(curves).result_
    assert (result["flags"][:16] > 0).all() and (result["flags"][16:] > 0).mean() <= 0.03
    assert (result["deviation_channel"][:16] == 1).all()
    assert np.array_equal(np.sign(result["deviation"][:16]), signs)
    np.testing.assert_allclose(result["deviation_at"][:16], 1 + 49 * places, atol=2)


def test_household_days_get_useful_segments(public_data):
    curves = fdacore.read(public_data.parent / "cases" / "households.csv", cut="day")
    metrics = CurveClusterer().fit(curves).metrics_
    assert metrics["verdict"] == "segments"
    assert metrics["k"] >= 3 and max(metrics["sizes"]) <= 0.7 * metrics["n_curves"]


def test_the_accuracy_on_some_small_public_sets_holds(public_data):
    scores = []
    for name in ("Coffee", "Trace", "wheat", "FaceFour", "DodgerLoopWeekend", "growth", "Car"):
        table = pd.read_csv(public_data / "labelled" / f"{name}.csv")
        curves = table.iloc[:, 2:].rename(columns=float)
        scores.append(ari(table["label"], CurveClusterer().fit(curves).labels_))
    assert np.mean(scores) >= 0.75


def lines(random, n=120):
    return random.normal(size=(n, 2)) @ np.stack([1 + 0 * T, T]) + random.normal(0, 0.2, (n, 50))


@pytest.mark.parametrize("lacking", [T > 0.5, np.arange(50) % 5 > 0], ids=["late", "coarse"])
@pytest.mark.parametrize("apart", [0, 2])
def test_missing_values_make_no_groups_and_hide_none(lacking, apart):
    groups, has_gap = np.arange(120) % 2, np.arange(120) % 4 < 2
    curves = lines(np.random.default_rng(0)) + apart * groups[:, None] * peak(0.25)
    curves[np.ix_(has_gap, lacking)] = np.nan
    model = CurveClusterer().fit(curves)
    assert ari(has_gap, model.labels_) < 0.2
    if apart:
        assert ari(groups, model.labels_) > 0.9
    else:
        assert model.metrics_["verdict"] != "groups"


def test_a_group_whose_curves_end_early_is_still_found():
    groups = np.arange(120) % 2
    curves = lines(np.random.default_rng(0)) + 4 * groups[:, None] * peak(0.25, 0.15)
    curves[np.ix_(groups == 1, T > 0.7)] = np.nan
    assert ari(groups, CurveClusterer().fit(curves).labels_) == 1


@pytest.mark.parametrize(
    "axis",
    [np.logspace(-6, 6, 50), np.append(T[:-1], 1e6), T + 1e4 * (T > 0.5)],
    ids=["logarithmic", "one far point", "two clumps"],
)
def test_a_few_long_steps_of_the_axis_do_not_decide(axis):
    groups = np.arange(80) % 2
    curves = np.sin(2 * np.pi * (1 + groups[:, None]) * T)
    curves += np.random.default_rng(0).normal(0, 0.2, curves.shape)
    assert ari(groups, CurveClusterer().fit(pd.DataFrame(curves, columns=axis)).labels_) == 1


def test_scans_whose_noise_grows_with_their_size_are_no_groups():
    random = np.random.default_rng(0)
    specimens = np.exp(random.uniform(0, 9, (32, 1)) + 0.3 * lines(random, 32))
    scans = specimens.repeat(4, axis=0) * random.lognormal(0, 0.02, (128, 1))
    model = CurveClusterer().fit(scans)
    assert len(model.model_.steps["cholesky"].replicates) >= 80
    assert model.n_clusters_ <= 6


def test_a_spike_that_smoothing_removes_is_flagged_with_its_place():
    random = np.random.default_rng(0)
    model = CurveClusterer(1).fit(pd.DataFrame(lines(random), columns=T))
    new = lines(random, 200)
    points, signs = np.arange(5, 45, 4), (-1) ** np.arange(10)
    new[np.arange(10), points] += 3 * signs
    found = model.assign(pd.DataFrame(new, columns=T))
    assert (found["flags"][:10] != "").all() and (found["flags"][10:] != "").mean() <= 0.05
    words = found["reason"][:10].str.extract(r"^(higher|lower) .* near x = ([\d.]+)$")
    assert words[0].tolist() == ["higher", "lower"] * 5
    np.testing.assert_allclose(words[1].astype(float), T[points], atol=0.03)


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_flat_curves_at_evenly_spread_levels_are_no_groups(seed):
    curves = np.random.default_rng(seed).uniform(size=(100, 1)) + np.zeros(60)
    assert CurveClusterer().fit(curves).metrics_["verdict"] == "segments"


def test_flat_curves_at_two_levels_are_groups():
    levels = np.repeat([0, 3], 50)
    curves = np.random.default_rng(0).uniform(size=(100, 1)) + levels[:, None] + np.zeros(60)
    model = CurveClusterer().fit(curves)
    assert model.metrics_["verdict"] == "groups"
    assert len(set(zip(levels, model.labels_, strict=True))) == model.n_clusters_ == 2


@pytest.mark.parametrize(("n_curves", "seed"), [(6, 15), (6, 23), (8, 27)])
def test_a_handful_of_curves_are_groups_only_if_the_gap_is_wide(n_curves, seed):
    noise = np.random.default_rng(seed).normal(size=(n_curves, 60))
    assert CurveClusterer().fit(noise).metrics_["verdict"] != "groups"
    noise[::2] += 3 * np.sin(np.linspace(0, 6, 60))
    assert CurveClusterer().fit(noise).metrics_["verdict"] == "groups"
