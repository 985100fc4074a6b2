"""The choice where the classes of a few curves are known: they weigh the views."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.choosing.trials import Bench, bench_for
from fdacore.compute.arrays import Ints
from fdacore.compute.nearest import nearest_few
from fdacore.compute.threads import thread_map
from fdacore.errors import InputError, counted, listed
from fdacore.methods.spreading import SpreadClasses, class_kernel, log_evidence, spread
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
TO_NAME = 10
# Classes are no groups if more than this share of the guided curves look like another class.
MOST_CONTRADICTED = 0.25
_UNKNOWN = ("", "?", "na", "n/a", "#n/a", "nan", "null", "unknown", "unlabelled", "unlabeled")
# These mean unknown to some users, and are a class to others.
_PLACEHOLDERS = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "-1")
_FEW_CLASSES = 10
_COUNTERS = re.compile(r"[^a-zA-Z\u00c0-\u024f]|\b(\w\w?|[IVX]+)\b|(?<=[a-z_])[A-Z]+$")


def guide_for(curves: xr.Dataset, given: Any) -> Guide:
    """From a column's name, a class for each curve, or classes by id."""
    if isinstance(given, str):
        columns = [str(name) for name in curves.coords if curves[name].dims == ("curve",)]
        if given not in columns:
            known = listed([name for name in columns if name != "curve"]) or "none"
            raise InputError(f"The curves have no column {given!r}; their columns are: {known}.")
        return guide_of(curves[given].to_numpy().tolist(), given)
    ids = curves["curve"].to_numpy().astype(str).tolist()
    # An index of numbers may count rows, so only one of text is taken for ids.
    has_ids = isinstance(given, pd.Series) and given.index.is_unique and given.index.isin(ids).all()
    if has_ids or isinstance(given, Mapping):
        by_id = {str(key): value for key, value in given.items()}
        if strangers := sorted(by_id.keys() - set(ids)):
            raise InputError(f"The guide has ids that no curve has: {listed(strangers)}.")
        return guide_of([by_id.get(own) for own in ids])
    values = np.asarray(given, dtype=object)
    if values.shape not in ((len(ids),), (len(ids), 1)):
        size = f"{len(values):,} entries" if values.ndim == 1 else f"the shape {values.shape}"
        raise InputError(
            f"The guide has {size} for {counted(len(ids), 'curve')}. Give one for each curve, with"
            " None where its class is unknown, or a dict of classes by id."
        )
    return guide_of(values.ravel().tolist())


def guide_of(values: Sequence[Any] | pd.Series, column: str | None = None) -> Guide:
    """From one value for each curve, where None, NaN, blank text and the like are unknown."""
    known = pd.Series(list(values), dtype=object).dropna().map(_class_name)
    known = known[~known.map(str.casefold).isin(_UNKNOWN)]
    if fault := _fault(Counter(known), len(values)):
        where = f"The guide column {column!r}" if column else "The guide"
        raise InputError(f"{where} {fault}")
    return Guide(column=column, rows=tuple(known.index), classes=tuple(known))


def _fault(counts: Counter[str], n_curves: int) -> str | None:
    names = sorted(counts)
    if len(names) < 2:
        found = f"has only the class {names[0]!r}" if names else "is empty"
        return f"{found}. Give 2 to {MAX_CLUSTERS} classes, each for at least one curve."
    measured = any(re.fullmatch(r"-?\d*\.\d+", name) for name in names)
    among = counts.total() if measured else n_curves
    if len(names) > min(MAX_CLUSTERS, max(_FEW_CLASSES, among / 2)):
        return (
            f"has {len(names):,} different values ({listed(names, 3)}), as ids or measurements do."
            f" Give at most {MAX_CLUSTERS} classes that curves share; --target scores measurements."
        )
    commonest, count = counts.most_common(1)[0]
    if commonest in _PLACEHOLDERS and len(names) > 2 and counts.total() == n_curves < 2 * count:
        return (
            f"has {commonest!r} for most curves, and is blank for none. Leave it blank if it means"
            " unknown, and rename it if it is a class."
        )
    for one, other in permutations(names, 2):
        if one.casefold() == other.casefold():
            return (
                f"has classes that differ only in capitals: {one}, {other}. Spell them alike if"
                " they are one class, and rename one if they are not."
            )
        if counts[one] == 1 < counts[other] and _is_typo(one, other):
            return (
                f"has {one!r} for one curve, which may be a slip for {other!r}. Correct it or, if"
                " it is a class of its own, give it to a second curve."
            )
    return None


def _is_typo(*names: str) -> bool:
    """Whether the names are one keystroke apart, outside any counter: `stage II`, `typeB`, `m2`."""
    first, second = (_COUNTERS.sub("", name).casefold() for name in names)

    def shortened(word: str) -> set[str]:
        return {word[:place] + word[place + 1 :] for place in range(len(word) + 1)}

    is_long = max(len(first), len(second)) > 2
    return is_long and first != second and bool(shortened(first) & shortened(second))


def _class_name(value: Any) -> str:
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole else " ".join(str(value).split())


def usable_classes(
    sample: Batch, asked: Recipe, guide: Guide
) -> tuple[list[str], "pd.Series[int]"]:
    """The classes' names, and a place among them for each guided row that smoothing could fit."""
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
    return names, pd.Series(pd.Index(names).get_indexer(pd.Index(given)), given.index)


def choose_guided(sample: Batch, asked: Recipe, guide: Guide) -> Choice:
    """`sample` is smoothed."""
    if asked.method not in ("auto", "guided"):
        raise InputError(f"--guide has a method of its own: leave out --method {asked.method}.")
    names, given = usable_classes(sample, asked, guide)
    codes = given.to_numpy()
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
        to_name=tuple(rows[others[np.argsort(found.margins[others])[:TO_NAME]]].tolist()),
        doubtful=tuple(
            Doubt(row=rows[row], given=names[known[row]], looks_like=names[found.left_out[row]])
            for row in wrong
        ),
    )
    contradicted = len(wrong) / max(checked.sum(), 1)
    gaps = contradicted <= MOST_CONTRADICTED and bench.has_gaps(view, found.clusters)
    return Choice(
        recipe=asked.model_copy(update={"view": view, "method": "guided", "k": len(names)}),
        n_curves=len(rows),
        verdict="groups" if gaps else "segments",
        repeatability=1 - contradicted,
        guidance=guidance,
    )


def _spread_in_views(bench: Bench, known: Ints) -> SpreadClasses:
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
