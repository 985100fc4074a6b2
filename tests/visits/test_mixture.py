"""The method `mixed-effects`, from a table of visits to the answer."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from benchmarks.studies import DESIGNS, simulate
from fdacore import CurveClusterer
from fdacore.errors import InputError
from fdacore.visits.selection import Selection


def curves_of(table, decimals=1):
    cells = table.assign(time=table["time"].round(decimals)).groupby(["id", "time"]).mean()
    return cells.to_xarray().to_dataarray("channel").rename(id="curve").transpose("curve", ...)


def fit(table, k="auto", **options):
    return CurveClusterer(k, n_basis=6, penalty=1e-4, **options).fit(curves_of(table))


@pytest.fixture(scope="module")
def three():
    study = simulate(3, "half-once", seed=1)
    return study, fit(study.table)


@pytest.mark.parametrize("design", DESIGNS)
def test_groups_are_found_nearly_as_the_true_model_finds_them(design):
    study = simulate(3, design)
    model = fit(study.table)
    assert (model.method_, model.n_clusters_) == ("mixed-effects", 3)
    assert model.metrics_["verdict"] == "groups"
    possible = adjusted_rand_score(study.groups, study.posterior.argmax(axis=1))
    assert adjusted_rand_score(study.groups, model.labels_) > 0.9 * possible


@pytest.mark.parametrize("effects", ["gaussian", "curved", "exponential", "lognormal"])
def test_one_population_stays_whole_and_its_slices_are_segments(effects):
    table = simulate(1, "dropout", effects).table
    assert fit(table).metrics_["verdict"] == "none"
    assert fit(table, 3).metrics_["verdict"] == "segments"


def test_skew_within_groups_adds_no_clusters():
    assert fit(simulate(2, "random", "exponential").table).n_clusters_ == 2


def test_confidence_is_the_posterior_and_the_table_favours_the_answer(three):
    study, model = three
    posterior = model.posterior(curves_of(study.table))
    np.testing.assert_allclose(model.assignments_["confidence"], posterior.max(axis=1), atol=1e-3)
    assert abs(posterior.max(axis=1) - study.posterior.max(axis=1)).mean() < 0.03
    table = pd.DataFrame(model.metrics_["mixture"]["by_k"]).set_index("k")
    assert table["bic"].idxmin() == 3
    assert table.loc[3, "bic"] == model.metrics_["mixture"]["bic"]


def test_a_saved_model_assigns_new_patients_at_new_times(three, tmp_path):
    study, model = three
    model.save(tmp_path / "model.nc")
    loaded = CurveClusterer.load(tmp_path / "model.nc")
    np.testing.assert_array_equal(loaded.predict(curves_of(study.table)), model.labels_)
    few = curves_of(study.table[study.table["id"] < 40], decimals=4)
    assert np.mean(loaded.predict(few) == model.labels_[:40]) > 0.9


def test_units_and_the_order_of_patients_change_nothing(three):
    study, model = three
    other = study.table.assign(id=299 - study.table["id"], marker1=1e4 * study.table["marker1"] + 7)
    again = fit(other)
    np.testing.assert_array_equal(again.labels_[::-1], model.labels_)
    visits = int(curves_of(other).count())
    fall = model.metrics_["mixture"]["log_likelihood"] - again.metrics_["mixture"]["log_likelihood"]
    assert fall == pytest.approx(visits * np.log(1e4))


def test_one_wild_value_makes_no_cluster(three):
    study, model = three
    table = study.table.copy()
    table.loc[0, "marker1"] = 1e9
    assert adjusted_rand_score(model.labels_[1:], fit(table).labels_[1:]) > 0.95


def test_a_few_channels_part_the_groups_among_noisy_and_missing_ones():
    study = simulate(2, channels=6, patients=200)
    study.table.loc[study.table["id"] < 60, "marker3"] = np.nan
    model = fit(study.table)
    possible = adjusted_rand_score(study.groups, study.posterior.argmax(axis=1))
    assert adjusted_rand_score(study.groups, model.labels_) > 0.9 * possible
    apart = model.metrics_["mixture"]["channel_separation"]
    assert [name for name in apart if apart[name] > 0] == ["marker1"]


def test_channels_that_move_together_are_no_groups():
    table = simulate(1, channels=4, patients=200).table
    table.iloc[:, 2:] += np.random.default_rng(0).normal(0, 1.5, (200, 1))[table["id"]]
    assert fit(table).n_clusters_ == 1


@pytest.mark.parametrize(
    "options",
    [
        {"transform": "log"},
        {"transform": "area"},
        {"basis": "fourier"},
        {"range": ("0:4", "5:9")},
        {"registration": True},
    ],
    ids=str,
)
def test_smoothing_options_reach_the_mixture(options):
    table = simulate(2, patients=80).table
    curves = curves_of(table.assign(marker1=table["marker1"] + 20))
    model = CurveClusterer(2, n_basis=9, penalty=1e-4, options=options).fit(curves)
    assert (model.method_, model.n_clusters_) == ("mixed-effects", 2)


@pytest.mark.parametrize("patients", [1, 3, 9])
@pytest.mark.parametrize("scale", [0, 1])
def test_tiny_and_constant_studies_are_one_cluster(patients, scale):
    table = simulate(1, patients=patients).table
    model = fit(table.assign(marker1=scale * table["marker1"]), method="mixed-effects")
    assert model.n_clusters_ == 1


@pytest.mark.parametrize(("asked", "words"), [({"k": 21}, "at most 20"), ({"view": "d1"}, "d1")])
def test_what_the_method_cannot_do_is_refused(three, asked, words):
    with pytest.raises(InputError, match=words):
        fit(three[0].table, method="mixed-effects", **asked)


def test_gmm_reports_the_likelihood_of_its_components():
    random = np.random.default_rng(0)
    groups = [random.normal(centre, 1, (100, 3)) for centre in (0, 8)]
    model = CurveClusterer(2, view="values", method="gmm").fit(xr.DataArray(np.vstack(groups)))
    laws = [multivariate_normal(rows.mean(axis=0), np.cov(rows.T, bias=True)) for rows in groups]
    expected = sum(law.logpdf(rows).sum() for law, rows in zip(laws, groups, strict=True))
    facts = model.metrics_["mixture"]
    assert facts["log_likelihood"] == pytest.approx(expected + 200 * np.log(0.5), abs=0.1)
    assert (facts["n_parameters"], facts["entropy"]) == (19, pytest.approx(1))


def test_flags_follow_the_visits_and_not_their_number(three):
    study, model = three
    assert (model.assignments_["flags"] != "").mean() < 0.03
    curves = curves_of(study.table).isel(curve=slice(30))
    assert model.assign(curves + 12)["flags"].str.contains("novel").all()
    scores = fit(
        study.table.assign(time=study.table["time"].round(), marker1=study.table["marker1"].round())
    )
    assert (scores.assignments_["flags"] != "").mean() < 0.03


def test_a_group_that_varies_more_is_still_one_group():
    table, random = simulate(1).table, np.random.default_rng(0)
    wide, (level, slope) = table["id"] % 2, random.normal(size=(2, 300))[:, table["id"]]
    own = random.normal(level + slope * table["time"] / 10, 0.5)
    model = fit(table.assign(marker1=wide * table["time"] / 2 + (0.4 + 0.6 * wide) * own))
    assert model.metrics_["mixture"]["unequal_variances"]
    assert adjusted_rand_score(np.arange(300) % 2, model.labels_) > 0.9


def test_channels_with_one_curve_and_errors_of_their_own_are_kept():
    table, random = simulate(1, patients=80).table, np.random.default_rng(0)
    table = table.assign(time=table["time"].round(1))
    first, second = random.normal(table["time"] ** 2, 0.05, (2, len(table)))
    model = fit(table.assign(marker1=first, marker2=second))
    assert model.metrics_["mixture"]["derived_channels"] == []


@pytest.mark.parametrize("k", [1, 2])
def test_yes_or_no_answers_make_no_classes_of_their_own(k):
    table = simulate(k, patients=150).table.round({"time": 1}).drop_duplicates(["id", "time"])
    answers = 1.0 * (table["marker1"] > table["marker1"].mean())
    assert fit(table.assign(marker1=answers)).n_clusters_ == k


@pytest.mark.parametrize("k", [1, 3])
def test_channels_that_others_determine_are_left_out_and_named(k):
    study = simulate(k, patients=150, channels=2)
    table = study.table.assign(marker1=70 + 4 * study.table["marker1"])
    heights = np.random.default_rng(0).normal(1.7, 0.09, 150)[table["id"]]
    bmi = (table["marker1"] / heights**2).round(1)
    model = fit(table.assign(bmi=bmi, total=table["marker1"] + table["marker2"]))
    assert model.metrics_["mixture"]["derived_channels"] == ["bmi", "total"]
    assert model.n_clusters_ == k
    assert adjusted_rand_score(model.labels_, fit(table).labels_) > 0.95


def test_clusters_that_win_no_patient_are_no_segments():
    model = fit(simulate(1, patients=30).table.assign(marker1=3.0), 2)
    assert (model.n_clusters_, model.metrics_["verdict"]) == (1, "none")


@pytest.mark.parametrize(
    ("design", "copied"), [("random", 100), ("half-once", 100), ("random", 20)]
)
def test_copies_of_patients_count_once(design, copied):
    table = simulate(1, design, patients=100).table
    some = table[table["id"] < copied]
    copies = [some.assign(id=some["id"] + 100 * turn) for turn in range(1, 5)]
    metrics = fit(pd.concat([table, *copies])).metrics_
    assert (metrics["verdict"], metrics["mixture"]["n_curves"]) == ("none", 100)


@pytest.mark.parametrize("step", [0.25, 4])
def test_patients_who_are_alike_by_chance_all_count(step):
    scores = np.random.default_rng(0).normal(size=(600, 3)).clip(-0.5)
    model = CurveClusterer(1).fit(np.round(scores / step))
    assert model.metrics_["mixture"]["n_curves"] == 600


def titres(k, seed):
    study = simulate(k, patients=150, seed=seed)
    return study, study.table.assign(marker1=np.exp(5 + 1.5 * study.table["marker1"]))


@pytest.mark.parametrize("seed", range(3))
def test_one_lognormal_population_stays_whole(seed):
    model = fit(titres(1, seed)[1])
    assert model.n_clusters_ == 1
    assert model.metrics_["mixture"]["log_channels"] == ["marker1"]


def test_the_log_scale_gives_the_clusters_and_the_likelihood_of_the_logarithms():
    study, table = titres(2, 0)
    model = fit(table)
    offset = model.model_.smooth.visit_bases[0].log_offset
    logged = np.log(curves_of(table) + offset) - 100
    by_hand = CurveClusterer(n_basis=6, penalty=1e-4).fit(logged)
    assert adjusted_rand_score(study.groups, model.labels_) > 0.9
    np.testing.assert_array_equal(model.labels_, by_hand.labels_)
    own, other = (found.metrics_["mixture"]["log_likelihood"] for found in (model, by_hand))
    assert own == pytest.approx(other - float((logged + 100).sum()))
    assert (model.predict(curves_of(table.assign(marker1=-1.0))) >= 0).all()


def test_a_slightly_lower_bic_is_no_reason_for_clusters():
    def mixture(k, bic):
        return SimpleNamespace(sizes=np.full(k, 50), bic=bic)

    assert Selection(None, (mixture(1, 100), mixture(2, 99))).best_k == 1
    assert Selection(None, (mixture(1, 100), mixture(2, 90), mixture(3, 89))).best_k == 3
