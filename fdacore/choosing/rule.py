"""Settle what the user left at auto. docs/choice.md gives the rule in words."""

from collections.abc import Callable, Hashable, Iterable
from itertools import product

from fdacore.catalogue.entry import LEARNING_ROWS
from fdacore.choosing.chance import Chance
from fdacore.choosing.choice import Candidate, Choice
from fdacore.choosing.trials import Bench, Trial, best_first
from fdacore.curves import axis_values
from fdacore.parallel import one_blas_thread, thread_map
from fdacore.scores import label_scores
from fdacore.settings.tree import Recipe
from fdacore.smoothing.smoother import resolve
from fdacore.steps.base import Batch
from fdacore.steps.smooth import fit_smooth, fitted_curves, locating_rows

# In both lists the plainest comes first, since the first wins a tie.
VIEWS = (
    "raw",
    "centered",
    "standardized",
    "d2-unit",
    "balanced",
    "whitened",
    "multiscale",
    "slope-ranks",
    "quantiles",
    "texture",
)
METHODS = ("kmeans", "graph")
MOST_CLUSTERS = 20
_LEAST_MEAN_SIZE = 3
_FINALISTS = 3
# Two groupings whose adjusted Rand index is below this are different answers.
_DIFFERENT = 0.3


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
    """The graph's cuts settle k and name the best views; the methods then compete in those."""
    asked, chance = bench.recipe, Chance(bench)
    methods = METHODS if asked.method == "auto" else [asked.method]

    def finished(cuts: Iterable[Trial]) -> list[Trial]:
        """Each cut's view and k under its best method, best first."""
        trials = thread_map(lambda pair: bench.with_method(*pair), product(cuts, methods))
        return _firsts(best_first(map(chance.discounted, trials)), lambda t: (t.view, t.k))

    def offer(trial: Trial) -> Candidate:
        chosen = {"view": trial.view, "method": trial.method, "k": trial.k}
        return Candidate(recipe=asked.model_copy(update=chosen), score=trial.score)

    cuts = best_first(map(chance.discounted, bench.cuts))
    by_k = _firsts(cuts, lambda cut: cut.k)
    winner, *beaten = finished([cut for cut in cuts if cut.k == cuts[0].k][:_FINALISTS])
    others = best_first(beaten + finished(by_k[1:3]))
    bar = chance.bar(cuts[0].view)
    evidence = {1: bar} | {cut.k: cut.score for cut in sorted(by_k, key=lambda cut: cut.k)}
    if asked.k == "auto" and cuts[0].score <= bar:
        return Choice(
            recipe=_plain(asked),
            n_curves=len(bench.curves),
            score=bar,
            runners_up=tuple(map(offer, [winner, *others])),
            k_evidence=evidence,
        )

    def is_second_answer(trial: Trial) -> bool:
        clear = trial.score > chance.bar(trial.view)
        return clear and label_scores(winner.clusters, trial.clusters)["ari"] < _DIFFERENT

    second = list(filter(is_second_answer, finished(list(filter(is_second_answer, cuts))[:1])))
    return Choice(
        recipe=offer(winner).recipe,
        n_curves=len(bench.curves),
        score=winner.score,
        runners_up=tuple(map(offer, others)),
        k_evidence=evidence if asked.k == "auto" else {},
        alternative=offer(second[0]) if second else None,
    )


def _firsts(trials: Iterable[Trial], key: Callable[[Trial], Hashable]) -> list[Trial]:
    """The first trial with each key."""
    firsts: dict[Hashable, Trial] = {}
    for trial in trials:
        firsts.setdefault(key(trial), trial)
    return list(firsts.values())
