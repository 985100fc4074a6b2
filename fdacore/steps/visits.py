"""The cluster step of the method `mixed-effects`."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import one_blas_thread, spans
from fdacore.errors import InputError, counted
from fdacore.methods.mixture import Likelihood, relative_entropy
from fdacore.settings.guide import Guidance
from fdacore.settings.tree import ClusterPart
from fdacore.steps.base import Batch
from fdacore.steps.cluster import ClusterStep
from fdacore.steps.guided import guide_facts
from fdacore.steps.smooth import SmoothStep, fitted_curves
from fdacore.visits.classes import class_shares, for_classes
from fdacore.visits.copies import fingerprints, originals
from fdacore.visits.em import MixtureFit, Structure
from fdacore.visits.law import Law, separations
from fdacore.visits.search import refitted
from fdacore.visits.selection import Selection, select
from fdacore.visits.sums import VisitBasis, as_grams

MOST_CLUSTERS = 20
# A fit learns from this many patients, and from fewer if they have many channels.
MOST_PATIENTS, _LEAST_PATIENTS, _MOST_SERIES = 5000, 1000, 12_000
_BLOCK = 1024


@dataclass(frozen=True)
class VisitClusters(ClusterStep, tag="visit-clusters"):
    law: Law
    structure: Structure
    order: Ints
    """The law's class for each cluster, largest first. A class that wins no patient is left out."""
    by_k: tuple[Likelihood, ...]
    channels: tuple[str, ...]
    separations: Floats
    derived: tuple[str, ...] = ()
    """Channels that the fit left out, since others determine them."""
    logged: tuple[str, ...] = ()
    """Channels whose logarithms the fit read."""

    @property
    def n_fitted(self) -> int:
        return self.by_k[0].n_curves

    def assign(self, batch: Batch) -> tuple[Ints, Floats]:
        posterior = self._judge(batch)[0]
        return posterior.argmax(axis=1), posterior

    def apply(self, batch: Batch) -> xr.Dataset:
        posterior, others = self._judge(batch)
        others["confidence"] = posterior.max(axis=1)
        found = self.variables(batch, posterior.argmax(axis=1), posterior)
        return found.assign({name: ("curve", values) for name, values in others.items()})

    def _judge(self, batch: Batch) -> tuple[Floats, dict[str, Floats | Ints]]:
        """Each patient's probability of each cluster, and the step's other variables."""
        by_class, novelty = _judge_in_blocks(self.law, batch)
        posterior = np.maximum(by_class[:, self.order], np.finfo(float).tiny)
        return posterior / posterior.sum(axis=1, keepdims=True), {"novelty": novelty}

    def refit(self, sample: Batch, part: ClusterPart) -> "VisitClusters":
        """With the same structure, which is too slow to search for again."""
        with one_blas_thread():
            fit = refitted(_grams(sample), self.structure, self.law, part.seed)
        order = _largest_first(fit)
        return replace(self, numbers=np.arange(len(order)), law=fit.law, order=order)

    def facts(self) -> dict[str, Any]:
        apart = zip(self.channels, self.separations.tolist(), strict=True)
        more = {
            "by_k": [likelihood.facts() for likelihood in self.by_k],
            "skewed_effects": bool(self.law.nodes.size),
            "unequal_variances": self.structure.unequal,
            "channel_separation": {name: own for name, own in apart if name not in self.derived},
            "derived_channels": list(self.derived),
            "log_channels": list(self.logged),
        }
        return {"mixture": self.by_k[len(self.law.weights) - 1].facts() | more}


@dataclass(frozen=True, kw_only=True)
class GuidedVisits(VisitClusters, tag="guided-visits"):
    """The clusters are a guide's classes, each of one or more of the law's."""

    shares: Floats
    """For each of the law's classes, the probability of each cluster."""
    guided: Ints
    """The fingerprints of the guidance's patients."""
    guidance: str
    """As JSON."""

    @cached_property
    def _guidance(self) -> Guidance:
        return Guidance.model_validate_json(self.guidance)

    def _judge(self, batch: Batch) -> tuple[Floats, dict[str, Floats | Ints]]:
        by_class, novelty = _judge_in_blocks(self.law, batch)
        posterior, given = by_class @ self.shares, self._given(batch)
        is_guided = given >= 0
        posterior[is_guided] = np.eye(len(self.numbers))[given[is_guided]]
        return posterior, {"novelty": novelty, "guided": is_guided.astype(np.int8)}

    def _given(self, batch: Batch) -> Ints:
        """The class of each guided patient and of any copy, and -1 for the others."""
        keys, rows = fingerprints(_sums(batch)).tolist(), batch.data["curve"].to_numpy().tolist()
        guidance, guided = self._guidance, self.guided.tolist()
        of_copies = dict(zip(guided, guidance.clusters, strict=True))
        # Two guided patients may have the same visits and different classes.
        own = dict(zip(zip(guidance.rows, guided, strict=True), guidance.clusters, strict=True))
        pairs = zip(rows, keys, strict=True)
        return np.array([own.get(pair, of_copies.get(pair[1], -1)) for pair in pairs], int)

    def refit(self, sample: Batch, part: ClusterPart) -> "GuidedVisits":
        law = super().refit(sample, part).law
        posterior = _judge_in_blocks(law, sample)[0]
        shares = class_shares(posterior, self.assign(sample)[0], len(self.numbers))
        return replace(self, law=law, shares=shares)

    def facts(self) -> dict[str, Any]:
        return super().facts() | guide_facts(self._guidance, self.numbers)


def select_guided(
    sample: Batch, seed: int, given: "pd.Series[int]"
) -> tuple[Selection, int, Floats]:
    """For classes by row: the mixtures, the chosen number of components, and their classes."""
    known, k = given.head(_LEAST_PATIENTS), given.max() + 1
    grams, classes = as_grams(_sums(sample, known.index)), known.to_numpy()
    selection, count = for_classes(select_for(sample, seed, k), grams, classes)
    return selection, count, class_shares(selection.fits[count - 1].law.judge(grams)[0], classes, k)


def select_for(sample: Batch, seed: int, k: int = 1) -> Selection:
    """The mixtures of smoothed curves, up to k clusters at least."""
    grams = _grams(sample)
    if k > (most := min(MOST_CLUSTERS, grams.shape[-1])):
        raise InputError(
            f"The method mixed-effects cannot form {k} clusters of {counted(len(sample), 'curve')}."
            f" Set --k to at most {most}, or try --method kmeans."
        )
    return select(grams, seed).up_to(k)


def fit_visit_clusters(sample: Batch, part: ClusterPart) -> VisitClusters:
    if (guidance := part.guidance) is None:
        return _clusters(sample, select_for(sample, part.seed, part.k), part.k)
    given = pd.Series(guidance.clusters, guidance.rows)
    selection, count, shares = select_guided(sample, part.seed, given)
    plain = replace(_clusters(sample, selection, count), numbers=np.arange(part.k))
    return GuidedVisits(
        **{field.name: getattr(plain, field.name) for field in fields(plain)},
        shares=shares,
        guided=fingerprints(_sums(sample, given.index)),
        guidance=guidance.model_dump_json(),
    )


def _clusters(sample: Batch, selection: Selection, k: int) -> VisitClusters:
    grams, fit, smooth = selection.search.grams, selection.fits[k - 1], sample.step(SmoothStep)
    # Likelihoods are of the values in their own units, so that other programs' can be compared.
    rescaling = sum(map(VisitBasis.log_jacobian, smooth.visit_bases, grams))
    by_k = tuple(
        Likelihood(
            k=len(tried.posterior),
            log_likelihood=float(tried.log_likelihoods.sum() + rescaling),
            n_parameters=tried.n_parameters,
            n_curves=grams.shape[-1],
            entropy=relative_entropy(tried.posterior.T),
            smallest_share=float(tried.sizes.min() / grams.shape[-1]),
        )
        for tried in selection.fits
    )
    order, apart = _largest_first(fit), separations(fit.law, grams)
    bases = list(zip(smooth.channels, smooth.visit_bases, strict=True))
    logged = tuple(name for name, basis in bases if basis.log_offset)
    derived = tuple(name for name, basis in bases if basis.is_derived)
    return VisitClusters(
        np.arange(len(order)),
        fit.law,
        fit.structure,
        order,
        by_k,
        smooth.channels,
        apart,
        derived,
        logged,
    )


def _judge_in_blocks(law: Law, batch: Batch) -> tuple[Floats, Floats]:
    sums = _sums(batch)
    blocks = spans(len(sums), _BLOCK) or [slice(0, 0)]
    posteriors, remoteness = zip(*(law.judge(as_grams(sums[b])) for b in blocks), strict=True)
    return np.vstack(posteriors), np.concatenate(remoteness)


def _sums(batch: Batch, rows: "pd.Index[int] | None" = None) -> Floats:
    sums = batch.data["visit_sums"]
    return (sums if rows is None else sums.sel(curve=rows.to_numpy())).to_numpy()


def _grams(sample: Batch) -> Floats:
    """Of the patients that a fit learns from. Copies would multiply the evidence."""
    sums = _sums(fitted_curves(sample))[: 2 * MOST_PATIENTS]
    is_fine = np.array([not basis.rounding for basis in sample.step(SmoothStep).visit_bases])
    sums = sums[originals(sums, is_fine)]
    return as_grams(sums[: np.clip(_MOST_SERIES // sums.shape[1], _LEAST_PATIENTS, MOST_PATIENTS)])


def _largest_first(fit: MixtureFit) -> Ints:
    return np.argsort(-fit.sizes, kind="stable")[: np.count_nonzero(fit.sizes)]
