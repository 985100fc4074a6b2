"""Settle what the user left at auto. docs/choice.md gives the rule in words."""

from sklearn.metrics import adjusted_rand_score

from fdacore.choosing.chance import Chance
from fdacore.choosing.continuum import coarser_cut
from fdacore.choosing.trials import JUDGING_VIEW, Bench, Trial, best_first, share_told
from fdacore.compute.threads import one_blas_thread, thread_map
from fdacore.reading.curves import axis_values
from fdacore.settings.choice import Candidate, Choice
from fdacore.settings.entry import LEARNING_ROWS
from fdacore.settings.tree import Recipe
from fdacore.smoothing.smoother import resolve
from fdacore.steps.base import Batch
from fdacore.steps.smooth import fit_smooth, fitted_curves, locating_rows

# The plainest comes first, since the first wins a tie.
VIEWS = (
    "raw",
    "centered",
    "standardized",
    "d2-unit",
    "balanced",
    "multiscale",
    "slope-ranks",
    "curvature-ranks",
    "quantiles",
    "texture",
)
_VIEWS_OF_VALUES = ("raw", "balanced")
MOST_CLUSTERS = 20
_LEAST_MEAN_SIZE = 3
_SHOWN = 3
# The adjusted Rand index from which two groupings are much the same.
_ALIKE = 0.6
# A different grouping tells less than this share of what there is to know about the chosen one.
# One that is not even the best of its view may be a mere merger of clusters, and must tell less.
_DIFFERENT, _UNRELATED = 0.55, 0.15


def choose(sample: Batch, asked: Recipe) -> Choice:
    """`sample` holds the signal alone, in draw order.

    The smoothing depends on neither view, method nor k, so changing those leaves it cached.
    """
    with locating_rows(sample):
        signal = sample.data["signal"].to_numpy()
        smoothing = resolve(axis_values(sample.data), signal, asked.smoothing)
    asked = asked.model_copy(update={"smoothing": smoothing})
    plain = _plain(asked)
    if asked.k == 1 or asked == plain:
        return Choice(recipe=plain, n_curves=len(sample))

    smooth = fit_smooth(sample, plain.for_smooth())
    curves = fitted_curves(sample.take(slice(4 * LEARNING_ROWS)).then(smooth))
    curves = curves.take(slice(LEARNING_ROWS))
    views = VIEWS if asked.view == "auto" else [asked.view]
    ks = range(2, MOST_CLUSTERS + 1) if asked.k == "auto" else [asked.k]
    possible = [k for k in ks if k * _LEAST_MEAN_SIZE <= len(curves)]
    with one_blas_thread():  # Factorisations round differently on more threads.
        if possible and (bench := Bench(curves, asked, views, possible)).cuts:
            return _decide(bench)
    return Choice(recipe=plain, n_curves=len(curves))


def _plain(asked: Recipe) -> Recipe:
    """The answer where there are no groups, or too few curves to tell."""
    plain = {"view": "raw", "method": "kmeans", "k": 1}
    left = {name: value for name, value in plain.items() if getattr(asked, name) == "auto"}
    return asked.model_copy(update=left)


def _decide(bench: Bench) -> Choice:
    asked, chance = bench.recipe, Chance(bench)
    cuts = best_first(map(chance.discounted, bench.cuts))
    if asked.k != "auto" and chance.is_faint(cuts[0]):
        # The winner's lead is luck, so the curves as they are make the safer answer.
        cuts.sort(key=lambda cut: cut.view not in _VIEWS_OF_VALUES)
    evidence = {}
    if asked.k == "auto":
        evidence = {1: chance.bar(cuts[0].view)} | {cut.k: cut.score for cut in _best(cuts, "k")}
    whole = bool(evidence) and cuts[0].score <= evidence[1]
    coarser = None if whole else coarser_cut(bench, cuts)
    if coarser:
        cuts.sort(key=lambda cut: cut is not coarser)
    ranked = _under_method(bench, chance, cuts)

    def offer(trial: Trial) -> Candidate:
        chosen = {"view": trial.view, "method": trial.method, "k": trial.k}
        return Candidate(recipe=asked.model_copy(update=chosen), score=trial.score)

    if whole:
        chosen, beaten, second = Candidate(recipe=_plain(asked), score=evidence[1]), ranked, None
    else:
        chosen, beaten = offer(ranked[0]), ranked[1:]
        second = _second_grouping(bench, chance, cuts, ranked[0])
    # The best other views, and the best other numbers of clusters.
    shown = [*_best(ranked, "view")[:_SHOWN], *_best(ranked, "k")[:_SHOWN]]
    return Choice(
        recipe=chosen.recipe,
        n_curves=len(bench.curves),
        score=chosen.score,
        runners_up=tuple(offer(trial) for trial in beaten if trial in shown),
        k_evidence=dict(sorted(evidence.items())),
        continuum=coarser is not None,
        alternative=offer(second) if second else None,
    )


def _under_method(bench: Bench, chance: Chance, cuts: list[Trial]) -> list[Trial]:
    """The trials to choose from, best first. The best of `cuts` has settled k."""
    method, leader = bench.recipe.method, cuts[0]
    if method != "auto":
        at_k = [cut for cut in cuts if cut.k == leader.k]
        trials = thread_map(lambda cut: bench.with_method(cut, method), at_k)
        return best_first(map(chance.discounted, trials))
    # K-means is plainer and learns from more curves. But it flatters itself on a score that rewards
    # compact clusters: it may only polish what the graph found, and not in the view that judges.
    if leader.view == JUDGING_VIEW:
        return cuts
    polished = chance.discounted(bench.with_method(leader, "kmeans"))
    if adjusted_rand_score(leader.clusters, polished.clusters) < _ALIKE:
        return cuts
    return [best_first([polished, leader])[0], *cuts[1:]]


def _second_grouping(
    bench: Bench, chance: Chance, cuts: list[Trial], chosen: Trial
) -> Trial | None:
    """The best clear grouping that neither repeats nor refines the chosen one."""
    leaders = _best(cuts, "view")
    for cut in cuts:
        most = _DIFFERENT if cut in leaders else _UNRELATED
        if cut.score > chance.wide_bar(cut.view) and share_told(cut, chosen) < most:
            second = _under_method(bench, chance, [cut])[0]
            return second if share_told(second, chosen) < most else None
    return None


def _best(ranked: list[Trial], field: str) -> list[Trial]:
    """The first trial with each value of the field."""
    firsts: dict[object, Trial] = {}
    for trial in ranked:
        firsts.setdefault(getattr(trial, field), trial)
    return list(firsts.values())
