import html
import re
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from sklearn.base import clone

import fdacore
from fdacore import figures
from fdacore.report import pictures
from fdacore.report.provenance import Origin
from fdacore.report.run import run_report
from fdacore.results import findings, scan
from fdacore.results.metrics import count_curves, describe_fit
from fdacore.settings.choice import Candidate
from fdacore.tasks.summaries import summary

pytestmark = pytest.mark.filterwarnings("error")


def words(markup):
    markup = re.sub(r"(?s)<(script|style).*?</\1>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def report_words(model):
    return words(run_report(findings.findings_of(model)).html.decode())


def test_the_answer_and_the_confusion_table(page):
    text = words(page.read_text(encoding="utf-8"))
    assert re.search("2 (clusters|groups) in 60 curves", text)
    assert "The clusters hold 40 and 20 curves" in text
    assert "differ most near 620 nm" in text
    assert "Label 0 1 <b>lean</b> 40 · 油 · 20" in text


def test_the_page_is_the_same_each_time(model, page):
    assert run_report(findings.findings_of(model)).html == page.read_bytes()


def test_the_evidence_and_the_runners_up(model):
    found = findings.findings_of(model)
    other = Candidate(
        recipe=found.model.choice.recipe.model_copy(update={"view": "d2"}), score=0.25
    )
    evidence = {1: 0.0, 2: 0.8, 3: 0.4}
    update = {"score": 0.8, "runners_up": (other,), "alternative": other, "k_evidence": evidence}
    chosen = replace(found.model, choice=found.model.choice.model_copy(update=update))
    found = replace(found, model=chosen, metrics=found.metrics | describe_fit(chosen, found.sample))
    assert [bar.get_height() for bar in figures.k_evidence(found).axes[0].patches] == [0, 0.8, 0.4]
    assert re.search(
        r"Runners-up .* 0\.8 their curvature .* --view d2 .* 0\.25", report_words(found)
    )


@pytest.mark.parametrize("values", [np.ones((12, 9)), np.arange(9.0)[None]], ids=["flat", "alone"])
def test_one_cluster_claims_no_difference(values):
    text = report_words(fdacore.CurveClusterer(1, view="balanced", method="kmeans").fit(values))
    assert "One cluster" in text
    assert "Where they differ" not in text


def test_sparse_and_unusable_curves_are_explained(curves):
    sparse = curves.where(np.random.default_rng(0).random(curves.shape) < 0.2)
    sparse[0] = np.nan
    text = report_words(fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(sparse))
    assert "The curves are sparse" in text
    assert " in 59 curves" in text or " of 59 curves" in text
    assert "1 curve could not be used (cluster -1): s0." in text
    assert re.search(r"Each curve has \d+ to \d+ visits", text)


def test_a_sample_is_called_one_and_counts_stay_whole(model, curves, monkeypatch):
    monkeypatch.setattr(scan, "SHOWN_CURVES", 10)
    text = report_words(clone(model).fit(curves))
    assert "a random sample of 40; counts, means and targets cover all 60" in text
    assert re.search(r"This page holds 4\d of the 60 curves: a random sample, and every flag", text)
    assert "<b>lean</b> 40" in text


def test_pictures_shrink_to_fit_the_page(model):
    panels = pictures.pictures({"all": figures.clusters(model)}, 20_000)["all"]
    assert len(panels) == 2
    assert 5_000 < sum(len(panel.webp) for panel in panels) <= 20_000


@pytest.mark.parametrize("verdict", ["groups", "segments"])
def test_the_words_follow_the_verdict(model, verdict):
    found = findings.findings_of(model)
    metrics = {**found.metrics, "verdict": verdict, "stability": [1.0, 1.0], "silhouette": 0.9}
    page = report_words(replace(found, metrics=metrics))
    terminal = list(summary(metrics | {"read": [], "out": "", "earlier_result": None}))
    assert terminal[0].startswith(f"2 {verdict} ")
    assert f"fdacore report 2 {verdict} " in page
    claims = re.search(r"\bstable\b|apart|distinct groups, not", " ".join([page, *terminal]))
    assert bool(claims) == (verdict == "groups")


def test_groups_of_another_kind_are_not_called_more_segments(model):
    found = findings.findings_of(model)
    other = {"k": 3, "view_in_words": "their slope", "options": "--view d1"}
    metrics = {**found.metrics, "verdict": "segments"}
    metrics["choice"] = metrics["choice"] | {"alternative": other}
    page = report_words(replace(found, metrics=metrics))
    assert "do fall into groups" in page.split("The difference.")[0]
    assert "also group well" not in page


@pytest.mark.parametrize("n_curves", [4, 100])
def test_one_cluster_claims_only_the_search_that_was_made(n_curves):
    page = report_words(fdacore.CurveClusterer().fit(fdacore.simulate((1,), n_curves)))
    for claim in ("No clear groups", "We searched for clusters", "what chance reaches"):
        assert (claim in page) == (n_curves == 100)
    assert ("too few" in page) == (n_curves == 4)
    assert "also a fair answer" not in page


def test_a_prediction_passes_no_verdict_on_the_new_curves(model):
    metrics = count_curves(model.model_, model.findings_.assigned[:3])
    first = next(summary(metrics | {"verdict": "groups"}))
    assert first.startswith("Assigned 3 curves to the model's 2 groups. The new curves were not")


def test_the_opening_gives_labels_and_targets(page):
    opening = words(page.read_text(encoding="utf-8").split("<figure>")[0])
    assert "match your labels closely" in opening
    assert re.search(r"Mean \$fat_\$ runs from 0\.\d+ in cluster 0 to 10\.\d in cluster 1", opening)


def test_a_page_of_many_long_texts_stays_under_5_mb():
    random = np.random.default_rng(0)
    notes = {f"c{n}": ("curve", [f"{row} " + "油" * 200 for row in range(1500)]) for n in range(25)}
    curves = xr.DataArray(random.normal(size=(1500, 12)), notes, ("curve", "x"))
    found = findings.findings_of(fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(curves))
    page = run_report(found).html
    assert len(page) < 5_000_000
    assert re.search(r"This page holds \d+ of the 1,500 curves", page.decode())


def test_a_mixtures_page_has_what_a_paper_reports(curves):
    sparse = curves.where(np.random.default_rng(0).random(curves.shape) < 0.15)
    model = fdacore.CurveClusterer(2, method="mixed-effects").fit(sparse)
    corrected = clone(model).set_params(options={"baseline": True}).fit(sparse)
    assert "We applied baseline removal" in corrected.metrics_["methods"]
    text, fit = report_words(model), model.metrics_["mixture"]
    assert f"2 {fit['log_likelihood']:,.1f} {fit['n_parameters']} {fit['bic']:,.1f}" in text
    assert "James GM" in text
    own = model.posterior(sparse).max(axis=1)
    expected = [own[model.labels_ == cluster].mean() for cluster in range(2)]
    assert model.clusters_["mean_posterior"].tolist() == pytest.approx(expected)


def test_a_page_names_files_from_their_folder(tmp_path):
    files = [tmp_path / "a" / "x.csv", tmp_path / "b" / "y.csv"]
    origin = Origin.of("t", files, {str(files[0]): "1", "kept.csv": "2"}, [f"from {files[1]}"])
    first, second = (str(file.relative_to(tmp_path)) for file in files)
    assert origin.hashes == {first: "1", "kept.csv": "2"}
    assert origin.read == (f"from {second}",)


def test_a_guided_run_names_its_clusters_and_scores_only_the_other_curves(curves):
    guide = np.full(60, None)
    guide[[2, 4, 5, 9]], guide[[0, 3, 6]] = "<i>flat", "bump"  # Curve 9 has a bump.
    model = fdacore.CurveClusterer(options={"label": "kind"}).fit(curves, guide=guide)
    assert model.clusters_["name"].tolist() == ["<i>flat", "bump"]
    assert model.assignments_["name"][[12, 13]].tolist() == ["bump", "<i>flat"]
    text = report_words(model)
    assert "guided by the known classes of 7 curves" in text
    assert "Curve Given as Looks like s9 <i>flat bump" in text
    assert "<b>lean</b> 37 · 油 · 16" in text
    first = curves["curve"].values[model.metrics_["guide"]["to_name"][0]]
    assert f"worth naming next: {first} " in text
