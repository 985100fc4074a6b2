"""The choice where the classes of a few curves are known: they weigh the views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdacore.choosing.trials import Bench, bench_for
from fdacore.compute.arrays import Ints
from fdacore.compute.nearest import nearest_few
from fdacore.compute.threads import thread_map
from fdacore.errors import InputError, listed
from fdacore.methods.spreading import Spread, class_kernel, log_evidence, spread
from fdacore.settings.choice import Choice
from fdacore.settings.entry import CHOICE_ROWS
from fdacore.settings.guide import Doubt, Guidance, Guide
from fdacore.settings.tree import MAX_CLUSTERS, Recipe
from fdacore.steps.base import Batch
from fdacore.steps.smooth import fitted_curves

# Of a view's label-free score, beside 1 for the log-likelihood of the known classes.
_SCORE_WEIGHT = 3.0
# A plainer view places new curves if it misses at most this share more of the sample.
_PLAIN_SLACK = 0.005
_TO_NAME = 10


def guide_of(values: Sequence[Any] | pd.Series, column: str | None = None) -> Guide:
    """From one value for each curve, where None, NaN and blank text are unknown."""
    known = pd.Series(list(values), dtype=object).dropna().map(_class_name)
    known = known[known != ""]
    names, where = sorted(set(known)), f"The guide column {column!r}" if column else "The guide"
    if not 2 <= len(names) <= MAX_CLUSTERS:
        raise InputError(
            f"{where} has {len(names):,} different classes ({listed(names) or 'it is empty'})."
            f" Give 2 to {MAX_CLUSTERS} classes, each for at least one curve."
        )
    spellings = pd.Series(names).groupby(lambda row: names[row].casefold()).agg(list)
    if alike := [group for group in spellings if len(group) > 1]:
        raise InputError(
            f"{where} has classes that differ only in capitals: {listed(alike[0])}. Spell them"
            " alike if they are one class, and rename one if they are not."
        )
    return Guide(column=column, rows=tuple(known.index), classes=tuple(known))


def _class_name(value: Any) -> str:
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole else " ".join(str(value).split())


def choose_guided(sample: Batch, asked: Recipe, guide: Guide) -> Choice:
    """`sample` is smoothed."""
    if asked.method not in ("auto", "guided"):
        raise InputError(f"--guide has a method of its own: leave out --method {asked.method}.")
    usable = fitted_curves(sample).data["curve"].to_numpy()
    given = pd.Series(guide.classes, guide.rows)
    given = given[usable[np.isin(usable, given.index)]]
    if lost := sorted(set(guide.classes) - set(given)):
        raise InputError(f"No usable curve has the class {listed(lost)}. Give it to another curve.")
    names = sorted(set(given), key=lambda name: (len(name), name) if name.isdigit() else (99, name))
    if asked.k not in ("auto", len(names)):
        raise InputError(f"The guide has {len(names)} classes: leave out --k {asked.k}.")
    # Class by class, so that the first rows hold some of each.
    given = given.iloc[np.argsort(given.groupby(given).cumcount().to_numpy(), kind="stable")]
    codes = pd.Index(names).get_indexer(pd.Index(given))
    known = codes[: CHOICE_ROWS // 2]
    # A recipe that names both says where new curves are placed, and still learns from all views.
    tried = {"k": len(names)} | ({"view": "auto"} if asked.method == "guided" else {})
    bench = bench_for(sample, asked.model_copy(update=tried), given.index[: len(known)].to_numpy())
    found = _spread_in_views(bench, known)
    view = _placing_view(bench, found.clusters) if asked.view == "auto" else asked.view
    rows = bench.curves.data["curve"].to_numpy()
    others = np.flatnonzero(~np.isin(rows, given.index))
    # A class's only curve cannot be checked against the others.
    checked = np.bincount(known)[known] > 1
    wrong = np.flatnonzero(checked & (found.left_out != known))
    guidance = Guidance(
        column=guide.column,
        names=tuple(names),
        rows=(*given.index, *rows[others].tolist()),
        clusters=(*codes.tolist(), *found.clusters[others].tolist()),
        n_guided=len(given),
        to_name=tuple(rows[others[np.argsort(found.margins[others])[:_TO_NAME]]].tolist()),
        doubtful=tuple(
            Doubt(row=rows[row], given=names[known[row]], looks_like=names[found.left_out[row]])
            for row in wrong
        ),
    )
    return Choice(
        recipe=asked.model_copy(update={"view": view, "method": "guided", "k": len(names)}),
        n_curves=len(rows),
        verdict="groups" if bench.has_gaps(view, found.clusters) else "segments",
        repeatability=1 - len(wrong) / max(checked.sum(), 1),
        guidance=guidance,
    )


def _spread_in_views(bench: Bench, known: Ints) -> Spread:
    scores = {cut.view: cut.score for cut in bench.cuts}
    graphs = bench.graphs
    kernels = thread_map(lambda view: class_kernel(graphs[view]), bench.views)
    log_weights = [
        log_evidence(kernel, known) + _SCORE_WEIGHT * scores.get(view, 0)
        for view, kernel in zip(bench.views, kernels, strict=True)
    ]
    return spread(kernels, np.array(log_weights), known)


def _placing_view(bench: Bench, clusters: Ints) -> str:
    """The view in which a curve's nearest others most often share its class."""
    agreements = {}
    for view in bench.views:
        nearest = nearest_few(bench.features(view), bench.features(view), 4)[0][:, 1:]
        agreements[view] = np.mean(clusters[nearest] == clusters[:, None])
    best = max(agreements.values())
    return next(view for view, share in agreements.items() if share >= best - _PLAIN_SLACK)
