"""Settle what the user left at auto. docs/choice.md gives the rule in words."""

import numpy as np

from fdacore.choosing.consensus import adjusted_rand, by_consensus, repeatability
from fdacore.choosing.evidence import (
    as_candidate,
    best_at_each_k,
    runners_up,
    second_grouping,
    uncertainty_coefficient,
)
from fdacore.choosing.guided import choose_guided
from fdacore.choosing.score import JUDGES, chance_score, explained_share, whitened
from fdacore.choosing.trials import PLAIN_VIEWS, Bench, Trial, bench_for, best_first, prepared
from fdacore.choosing.verdict import all_apart, intrinsic_dimension, is_skewed
from fdacore.choosing.visits import choose_for_visits, is_for_visits
from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest
from fdacore.compute.threads import one_blas_thread, thread_map
from fdacore.diagnostics.stability import best_overlaps
from fdacore.errors import InputError
from fdacore.methods.base import memberships
from fdacore.reading.curves import axis_values
from fdacore.settings.choice import Choice, Verdict
from fdacore.settings.guide import Guide
from fdacore.settings.methods import METHODS
from fdacore.settings.tree import Recipe
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.smoother import resolve
from fdacore.steps.base import Batch
from fdacore.steps.cholesky import CholeskyStep
from fdacore.steps.smooth import locating_rows

_CLEAR_EIGENGAP = 4
_SEGMENTS = range(3, 7)
# Curves that vary in fewer ways than this score better the thinner they are sliced.
_FEW_DIMENSIONS = 3.5
# Two groupings are much the same from this adjusted Rand index, and this overlap of each cluster.
_SAME_ARI, _SAME_OVERLAP = 0.95, 0.6
_SIMILAR_ARI = 0.8
# A finer grouping has an uncertainty coefficient for the coarser one of at least this.
_REFINES = 0.9


def choose(sample: Batch, asked: Recipe, guide: Guide | None = None) -> Choice:
    """`sample` holds the signal alone, in draw order.

    The smoothing depends on neither view, method nor k, so changing those leaves it cached.
    Only the mixture pools it unasked, so as to assign a later patient who has missed visits.
    """
    given, asked = asked, _resolved(sample, asked, asked.smoothing.fit)
    if is_for_visits(sample, asked, guide):
        if given.smoothing.fit == "auto" and asked.smoothing.fit != "pooled":
            asked = _resolved(sample, given, "pooled")
        return choose_for_visits(sample, asked, guide)
    if guide is None:
        if asked.method == "guided":
            raise InputError("--method guided needs known classes: name their column with --guide.")
        if asked.k == 1:
            return Choice(recipe=_fallback(asked), n_curves=len(sample), verdict="none")
    sample = prepared(sample, asked)
    with one_blas_thread():  # Factorisations round differently on more threads.
        if guide is not None:
            return choose_guided(sample, asked, guide)
        return _decide(bench_for(sample, asked), len(sample.step(CholeskyStep).rare) > 0)


def _resolved(sample: Batch, asked: Recipe, fit: str) -> Recipe:
    wanted = asked.smoothing.model_copy(update={"fit": fit})
    with locating_rows(sample):
        smoothing = resolve(axis_values(sample.data), sample.data["signal"].to_numpy(), wanted)
    return asked.model_copy(update={"smoothing": smoothing})


def _decide(bench: Bench, has_rare_groups: bool) -> Choice:
    asked = bench.asked
    if asked == _fallback(asked) or not bench.cuts:
        return _unscored(bench, _fallback(asked))
    cuts = by_consensus(bench.cuts)
    pool, gaps = _contenders(bench, cuts[0])
    if not pool:
        return _without_evidence(bench, cuts)
    if pool is not bench.cuts:
        cuts = by_consensus(pool)
    if asked.method == "auto":
        # K-means learns from the whole sample, in which it can overlook a rare group.
        ranked = cuts if has_rare_groups else [_plainest(bench, cuts[0], gaps), *cuts[1:]]
    elif pool := _under_method(bench, cuts[0].k):
        ranked = pool
        gaps = gaps and bench.has_gaps(ranked[0].view, ranked[0].clusters)
    else:
        return _unscored(bench, _fallback(asked, cuts[0].k))
    chosen = ranked[0]
    return Choice(
        recipe=as_candidate(bench, chosen).recipe,
        n_curves=len(bench.curves),
        verdict=_verdict(gaps),
        score=chosen.score,
        repeatability=repeatability(chosen, pool),
        runners_up=runners_up(bench, ranked, chosen),
        k_evidence=best_at_each_k(cuts) if asked.k == "auto" else {},
        alternative=second_grouping(bench, chosen),
    )


def _contenders(bench: Bench, best: Trial) -> tuple[list[Trial], bool]:
    """The cuts that may win, and whether gaps part them. Empty if no cut beats chance."""
    beats_chance = best.score > chance_score(best.k)
    is_credible = beats_chance or _is_faithful(bench, best.view)
    if is_credible and bench.has_gaps(best.view, best.clusters):
        return _finer_cuts(bench, best) or bench.cuts, True
    if clear := _clear_cuts(bench):
        return _finer_cuts(bench, by_consensus(clear)[0]) or clear, True
    if not beats_chance:
        return [], False
    dimensions = [intrinsic_dimension(bench.graphs[view].points) for view in JUDGES]
    if np.median(dimensions) < _FEW_DIMENSIONS:
        fewest = _segment_count(bench, best.view, "kmeans") or _SEGMENTS[0]
        return [cut for cut in bench.cuts if fewest <= cut.k <= _SEGMENTS[-1]] or bench.cuts, False
    return bench.cuts, False


def _clear_cuts(bench: Bench) -> list[Trial]:
    """Groups go before slices: one wide continuum, such as size, can outscore plain groups."""
    return [
        cut
        for cut in bench.cuts
        if _is_faithful(bench, cut.view)
        and bench.graphs[cut.view].eigengap(cut.k) >= _CLEAR_EIGENGAP
        and bench.has_gaps(cut.view, cut.clusters)
    ]


def _is_faithful(bench: Bench, view: str) -> bool:
    """Other views can make groups out of noise that has been smoothed to a line."""
    return view in ("raw", bench.asked.view) or COORDINATE_VIEWS[view].needs_values


def _finer_cuts(bench: Bench, best: Trial) -> list[Trial]:
    """The score may join groups that are plainly apart, if they are small or differ in level."""
    finer = [
        cut
        for cut in bench.cuts
        if cut.view in ("raw", "centered", bench.asked.view)
        and cut.k > best.k
        and uncertainty_coefficient(cut.clusters, best.clusters) >= _REFINES
        and all_apart(cut.clusters, bench.scores(cut.view))
    ]
    return [cut for cut in finer if cut.k == max(other.k for other in finer)]


def _fallback(asked: Recipe, k: int = 1) -> Recipe:
    """The answer where nothing speaks for another."""
    fallback = {"view": "raw", "method": "kmeans", "k": k}
    left = {name: value for name, value in fallback.items() if getattr(asked, name) == "auto"}
    return asked.model_copy(update=left)


def _unscored(bench: Bench, recipe: Recipe) -> Choice:
    clusters = bench.clusters(recipe.view, recipe.method, int(recipe.k))
    verdict: Verdict = "none" if recipe.k == 1 else "segments"
    return Choice(
        recipe=recipe,
        n_curves=len(bench.curves),
        verdict=verdict if clusters is None else _verdict(bench.has_gaps(recipe.view, clusters)),
    )


def _without_evidence(bench: Bench, cuts: list[Trial]) -> Choice:
    """One cluster if the curves may be one Gaussian's; else the segments that explain most."""
    asked = bench.asked
    recipe = _fallback(asked)
    if asked.k != "auto":
        return _unscored(bench, recipe)
    if is_skewed(whitened(bench.scores(recipe.view))) and (
        k := _segment_count(bench, recipe.view, recipe.method)
    ):
        return _unscored(bench, _fallback(asked, k))
    evidence = {1: chance_score(cuts[0].k)} | best_at_each_k(cuts)
    return Choice(
        recipe=recipe,
        n_curves=len(bench.curves),
        verdict="none",
        score=evidence[1],
        runners_up=runners_up(bench, cuts, None),
        k_evidence=evidence,
    )


def _segment_count(bench: Bench, view: str, method: str) -> int:
    """The fewest segments that explain nine tenths of what the most do; 0 if that is little."""
    explained = {
        k: explained_share(clusters, bench.features(view))
        for k in _SEGMENTS
        if k <= max(cut.k for cut in bench.cuts)
        and (clusters := bench.clusters(view, method, k)) is not None
    }
    most = max(explained.values(), default=0)
    return next((k for k, share in explained.items() if share >= 0.9 * most >= 0.1), 0)


def _under_method(bench: Bench, k: int) -> list[Trial]:
    method, views = bench.asked.method, bench.views
    if METHODS[method].line_map and bench.asked.view == "auto":  # The paper's map, of functions.
        views = tuple(view for view in views if not COORDINATE_VIEWS[view].needs_values)
    trials = thread_map(lambda view: bench.trial(view, method, k), views)
    return best_first(trial for trial in trials if trial)


def _plainest(bench: Bench, best: Trial, gaps: bool) -> Trial:
    """K-means in a plain view, if it gives much the same clusters. It inherits their score."""
    named = bench.asked.view != "auto"
    # Segments of a view that the user named should explain that view.
    takes_any = named and not gaps
    for view in bench.views if named else (*PLAIN_VIEWS, "_dd2.MEI"):
        if takes_any or _kmeans_could_find(best.clusters, bench.features(view)):
            clusters = bench.clusters(view, "kmeans", best.k)
            if clusters is not None and (takes_any or _same(best.clusters, clusters)):
                return Trial(view, "kmeans", best.k, clusters, best.score)
    return best


def _kmeans_could_find(clusters: Ints, features: Floats) -> bool:
    """A quick test: k-means ends only where one more of its steps changes little."""
    members = memberships(clusters)
    moved = nearest(features, members @ features / members.sum(axis=1, keepdims=True))[0]
    return bool(adjusted_rand(clusters[None], moved)[0] >= _SIMILAR_ARI)


def _same(clusters: Ints, others: Ints) -> bool:
    alike = adjusted_rand(clusters[None], others)[0] >= _SAME_ARI
    return bool(alike and best_overlaps(clusters, others).min() >= _SAME_OVERLAP)


def _verdict(gaps: bool) -> Verdict:
    return "groups" if gaps else "segments"
