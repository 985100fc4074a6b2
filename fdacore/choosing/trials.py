"""Try views, methods and numbers of clusters on a small sample of smoothed curves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fdacore.choosing.score import MOST_AXES, entropy, gap, line_score, score, whitened
from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.compute.threads import thread_map
from fdacore.methods.base import Problem
from fdacore.methods.driver import fit_method
from fdacore.methods.graph import Graph, build_graph
from fdacore.settings.methods import METHODS
from fdacore.settings.tree import Recipe
from fdacore.settings.views import INDEX_VIEWS
from fdacore.steps.base import Batch
from fdacore.steps.order import STAGES
from fdacore.steps.view import view_features

JUDGING_VIEW = "texture"


@dataclass(frozen=True, eq=False)
class Trial:
    view: str
    method: str
    k: int
    clusters: Ints
    score: float


def best_first(trials: Iterable[Trial]) -> list[Trial]:
    """Scores that differ only by rounding keep their order."""
    return sorted(trials, key=lambda trial: -round(trial.score, 6))


def share_told(trial: Trial, other: Trial) -> float:
    """Their mutual information over the entropy of `other`: 1 if `trial` repeats or refines it."""
    both = trial.clusters * other.k + other.clusters
    own, whole, joint = map(entropy, (trial.clusters, other.clusters, both))
    return (own + whole - joint) / whole if whole else 1.0


class Bench:
    """Smoothed curves, and the `graph` method's cut of each view at each k that it allows."""

    def __init__(
        self, curves: Batch, recipe: Recipe, views: Sequence[str], ks: Sequence[int]
    ) -> None:
        self.curves, self.recipe, self.views, self.ks = curves, recipe, views, ks
        self._features: dict[str, Floats] = {}
        self._graphs: dict[str, Graph] = {}
        self._own: dict[str, Floats] = {}
        self._texture = self.white(JUDGING_VIEW)
        self.cuts = [cut for cuts in thread_map(self._cut, views) for cut in cuts]

    def white(self, view: str) -> Floats:
        """The view's leading principal components, at variance 1."""
        features = self._view(view)
        return whitened(features @ principal_components(features, MOST_AXES)[2])

    def with_method(self, cut: Trial, method: str) -> Trial:
        """Any method, at the view and k of a cut."""
        if method == "graph":
            return self._graph_trial(cut.view, cut.k)
        features = self._view(cut.view)
        fitted = fit_method(method, Problem(features, cut.k, self.recipe.seed, self.recipe.tuning))
        return self._trial(cut.view, method, cut.k, fitted.assign(features))

    def gap(self, cut: Trial) -> float:
        return gap(cut.clusters, cut.k, self._graphs[cut.view], self._own[cut.view])

    def _view(self, view: str) -> Floats:
        if view not in self._features:
            curves = self.curves
            for name in ("cholesky", "indices") if view in INDEX_VIEWS else ():
                curves = curves.then(STAGES[name].fit(curves, STAGES[name].part(self.recipe)))
            self._features[view] = view_features(curves, view)
        return self._features[view]

    def _cut(self, view: str) -> list[Trial]:
        graph = self._graphs[view] = build_graph(self._view(view), max(self.ks))
        self._own[view] = whitened(graph.points[graph.node_of])
        return [self._graph_trial(view, k) for k in self.ks if k <= len(graph.points)]

    def _graph_trial(self, view: str, k: int) -> Trial:
        graph = self._graphs[view]
        return self._trial(view, "graph", k, graph.cut(k)[graph.node_of])

    def _trial(self, view: str, method: str, k: int, clusters: Ints) -> Trial:
        graph = self._graphs[view]
        if METHODS[method].line_map:
            found = line_score(clusters, k, graph, self._texture)
        else:
            found = score(clusters, k, graph, self._own[view], self._texture)
        return Trial(view, method, k, clusters, found)
