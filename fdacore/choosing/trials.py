"""Try views, methods and numbers of clusters on a small sample of smoothed curves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdacore.choosing.missing import follows, unrelated_patterns
from fdacore.choosing.score import JUDGES, Judges
from fdacore.choosing.verdict import has_gaps
from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.compute.threads import thread_map
from fdacore.errors import InputError
from fdacore.methods.graph import Graph, build_graph
from fdacore.settings.entry import CHOICE_ROWS, LEARNING_ROWS
from fdacore.settings.methods import METHODS
from fdacore.settings.tree import Recipe, SmoothPart
from fdacore.settings.views import INDEX_VIEWS
from fdacore.smoothing.resolution import dithered
from fdacore.steps.base import Batch
from fdacore.steps.cholesky import LEAST_MEAN_SIZE, fit_cholesky, learning_order
from fdacore.steps.cluster import cluster_features
from fdacore.steps.order import STAGES
from fdacore.steps.smooth import SmoothStep, fit_smooth
from fdacore.steps.view import view_features

# The plainest comes first, since the first wins a tie.
PLAIN_VIEWS = ("raw", "centered", "standardized", "d1", "d2-unit")
VIEWS = (*PLAIN_VIEWS, "balanced", *JUDGES[::-1])
_TRIED_KS = (*range(2, 13), 14, 16, 18, 20, 24, 28, 34, 40, 50, 60)
# A cluster among many must be larger, or near-copies would pass for clusters.
_MANY, _LEAST_MEAN_SIZE_OF_MANY = 6, 5
_COMPONENTS = 20


@dataclass(frozen=True, eq=False)
class Trial:
    view: str
    method: str
    k: int
    clusters: Ints
    score: float


def best_first(trials: Iterable[Trial]) -> list[Trial]:
    """Scores that differ only by rounding keep their order."""
    return sorted(trials, key=lambda trial: -round(trial.score, 4))


class Bench:
    """Smoothed curves, on which the parts that a recipe leaves open are tried."""

    def __init__(self, curves: Batch, asked: Recipe, dithers: bool = True) -> None:
        self.curves, self.asked, self._dithers = curves, asked, dithers
        self.views = VIEWS if asked.view == "auto" else (asked.view,)
        if asked.k == "auto":
            most = max(len(curves) // _LEAST_MEAN_SIZE_OF_MANY, _MANY)
            self._most = min(most, len(curves) // LEAST_MEAN_SIZE, _TRIED_KS[-1])
        else:
            self._most = asked.k if asked.k * LEAST_MEAN_SIZE <= len(curves) else 0
        self._features: dict[str, Floats] = {}
        self._scores: dict[str, Floats] = {}

    def features(self, view: str) -> Floats:
        if view not in self._features:
            curves = self.curves
            if view in INDEX_VIEWS:
                curves = curves.then(STAGES["indices"].fit(curves, self.asked.for_indices()))
            self._features[view] = view_features(curves, view)
        return self._features[view]

    @cached_property
    def graphs(self) -> dict[str, Graph]:
        def build(view: str) -> Graph:
            return build_graph(self.features(view), self._most if view in self.views else 1)

        # The slowest first, so that the threads end together.
        views = list(dict.fromkeys((*JUDGES, *self.views)))
        return dict(zip(views, thread_map(build, views), strict=True))

    @cached_property
    def judges(self) -> Judges:
        if self._dithered:
            return self._dithered.judges
        graphs = self.graphs
        return Judges(self._features, graphs, () if self.asked.view == "auto" else self.views)

    @cached_property
    def cuts(self) -> list[Trial]:
        """The `graph` method's clusters in each view at each k, best first."""
        if self._most < 2:
            return []
        judges, graphs = self.judges, self.graphs
        patterns = unrelated_patterns(self.curves.data["signal"].to_numpy())

        def cut(view: str) -> list[Trial]:
            graph = graphs[view]
            found = ((k, graph.cut(k)[graph.node_of]) for k in self._ks(graph))
            return [
                Trial(view, "graph", k, clusters, judges.score(clusters))
                for k, clusters in found
                if clusters.any() and not follows(clusters, patterns)
            ]

        return best_first(trial for trials in thread_map(cut, self.views) for trial in trials)

    def clusters(self, view: str, method: str, k: int) -> Ints | None:
        """None if the method cannot run in this view, or finds a single cluster."""
        features = self.features(view)
        recipe = self.asked.model_copy(update={"method": method, "k": k})
        try:
            clusters = cluster_features(features, recipe)
        except InputError:
            return None
        return clusters if clusters.any() else None

    def trial(self, view: str, method: str, k: int) -> Trial | None:
        if (clusters := self.clusters(view, method, k)) is None:
            return None
        is_line, judges = METHODS[method].line_map, self.judges
        score = (
            judges.line_score(clusters, self.graphs[view]) if is_line else judges.score(clusters)
        )
        return Trial(view, method, k, clusters, score)

    def has_gaps(self, view: str, clusters: Ints) -> bool:
        return has_gaps(
            clusters,
            self.scores(view),
            [self.scores("raw"), self.scores("centered")],
            self.scores("standardized"),
        )

    def scores(self, view: str) -> Floats:
        """The view's leading principal components, of the curves in which gaps are sought."""
        if view not in self._scores:
            features = (self._dithered or self).features(view)
            leading = principal_components(features[:LEARNING_ROWS], _COMPONENTS)
            self._scores[view] = leading.scores(features)
        return self._scores[view]

    @cached_property
    def _dithered(self) -> "Bench | None":
        """Curves that move in whole jumps lie on a lattice, whose gaps part no groups."""
        signal = self.curves.data["signal"]
        if not self._dithers or (noisy := dithered(signal.to_numpy())) is None:
            return None
        curves = Batch(self.curves.data.assign(signal=signal.copy(data=noisy)))
        return Bench(curves.then(self.curves.step(SmoothStep)), self.asked, dithers=False)

    def _ks(self, graph: Graph) -> list[int]:
        most = min(self._most, len(graph.points))
        if self.asked.k != "auto":
            return [k for k in (self.asked.k,) if k <= most]
        # The widest eigengap finds a number of far-apart groups that the ladder steps over.
        steps = np.diff(np.append(graph.eigenvalues, 1.0))[1:most]
        widest = [int(steps.argmax()) + 2] if len(steps) else []
        return sorted({k for k in (*_TRIED_KS, *widest) if k <= most})


def prepared(sample: Batch, asked: Recipe) -> Batch:
    """The signal smoothed and screened. `asked` has its smoothing settled."""
    sample = sample.then(
        fit_smooth(sample, SmoothPart(smoothing=asked.smoothing, keep_values=False))
    )
    return sample.then(fit_cholesky(sample, asked.for_cholesky()))


def bench_for(sample: Batch, asked: Recipe, first_rows: Ints | None = None) -> Bench:
    """On the curves that the steps will see first, after any given rows of the input."""
    order = learning_order(sample, 0 if asked.k == "auto" else asked.k)
    rows = sample.data["curve"].to_numpy()[order]
    if first_rows is not None:
        rows = np.concatenate([first_rows, rows[~np.isin(rows, first_rows)]])
    # Without the Cholesky step, which would put them in order a second time.
    curves = Batch(sample.data.sel(curve=rows[:CHOICE_ROWS]))
    return Bench(curves.then(replace(sample.step(SmoothStep), keep_values=True)), asked)
