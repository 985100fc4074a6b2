"""The fit for each number of clusters, the best of them, and whether gaps part its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.threads import one_blas_thread
from fdacore.visits.em import MixtureFit
from fdacore.visits.law import EStep, leading_grams
from fdacore.visits.search import LEAST_SIZE, Search, least_bic
from fdacore.visits.skew import with_skew

MOST_TRIED = 10
# The search ends after this many further clusters have not lowered the BIC.
_PATIENCE = 2
# Skewed effects are tried on fewer clusters whose BIC is within this of the best, for each patient.
_REACH = 1.0
# Classes become factors while that costs less log-likelihood than this for each patient.
_CLOSE = 0.1
# Differences in BIC beyond which the evidence is strong, and very strong (Kass and Raftery, 1995).
STRONG, _VERY_STRONG = 6, 10
# Of the one-sided tests.
_LEVEL = 0.05
# A patient's visits can place them between two clusters that lie this many SDs apart for them.
_RESOLVABLE = 2.0


@dataclass(frozen=True)
class Selection:
    search: Search
    fits: tuple[MixtureFit, ...]
    """For 1, 2, ... clusters. Their random effects are skewed where that fits better."""

    @property
    def best_k(self) -> int:
        """One population, unless the evidence against it is strong."""
        return _best_k(self.fits) if least_bic(self.fits).bic < self.fits[0].bic - STRONG else 1

    def up_to(self, k: int) -> "Selection":
        """With a fit of k clusters, which may have unequal variances as the best one may."""
        fits = list(self.fits)
        with one_blas_thread():
            while len(fits) < k:
                fits.append(self.search.with_one_more(fits[-1]))
            if k not in (1, self.best_k) and not fits[k - 1].structure.unequal:
                fits[k - 1] = self.search.with_unequal_variances(fits[k - 1])
        return Selection(self.search, tuple(fits))

    def has_gaps(self, k: int, classes: Ints | None = None) -> bool:
        """Whether k clusters fit better than one population, and a valley parts them.

        Where the clusters make up `classes`, a valley within one does not count.
        """
        one, fit, grams = self.fits[0], self.fits[k - 1], self.search.grams
        # Vuong's test, for models that are not nested.
        spread = np.std(fit.log_likelihoods - one.log_likelihoods) * np.sqrt(grams.shape[-1])
        gain = fit.log_likelihoods.sum() - one.log_likelihoods.sum()
        if k == 1 or fit.bic > one.bic - _VERY_STRONG or gain < -ndtri(_LEVEL) * spread:
            return False
        valleys = _valleys(EStep(fit.law, leading_grams(grams, fit.law.size)))
        # k slices of a continuum have k - 1 borders, each with its chance of a valley.
        joined = valleys < -ndtri(_LEVEL / (k - 1))
        if classes is not None:
            joined |= classes[:, None] == classes
        held = np.flatnonzero(fit.sizes >= LEAST_SIZE)
        return bool(connected_components(joined[np.ix_(held, held)], directed=False)[0] > 1)


@dataclass(frozen=True)
class _CacheKey:
    digest: bytes
    shape: tuple[int, ...]
    seed: int
    grams: Floats = field(compare=False)


def select(grams: Floats, seed: int) -> Selection:
    """The last answer is kept, since the choice and then the cluster step ask the same."""
    return _select(_CacheKey(sha256(grams.tobytes()).digest(), grams.shape, seed, grams))


@lru_cache(maxsize=1)
def _select(asked: _CacheKey) -> Selection:
    """Adds clusters until the BIC has stopped falling, and takes back the needless ones."""
    with one_blas_thread():  # Products round differently on more threads.
        search = Search(asked.grams, asked.seed)
        fits, most = [search.one], min(MOST_TRIED, search.grams.shape[-1] // LEAST_SIZE)
        while len(fits) < min(_best_k(fits) + _PATIENCE, most):
            fits.append(search.with_one_more(fits[-1]))
        parting = least_bic(fits).structure.parting
        _try_factors(search, fits, parting)
        if _best_k(fits) > 1:
            _try_skew_and_variances(search, fits, parting)
    return Selection(search, tuple(fits))


def _try_factors(search: Search, fits: list[MixtureFit], channels: Bools) -> None:
    """Turns the best fit's classes into Gaussian factors, for as long as that stays close."""
    fit = best = least_bic(fits)
    while len(fit.posterior) > 1:
        fit = search.merged(fit)
        if fit.log_likelihoods.mean() < best.log_likelihoods.mean() - _CLOSE:
            return
        fit, place = search.refined(fit, channels), len(fit.posterior) - 1
        fits[place] = least_bic([fits[place], fit])


def _try_skew_and_variances(search: Search, fits: list[MixtureFit], channels: Bools) -> None:
    """Lets ever more classes have skewed effects or unequal variances, until some beat the best."""
    best = least_bic(fits)
    for place, fit in enumerate(fits[: len(best.posterior)]):
        if fit.bic < best.bic + _REACH * search.grams.shape[-1]:
            # One class also starts from its first fit, where no factor has taken the skew's place.
            starts = [fit] if place or fit is search.one else [fit, search.one]
            skewed = fit
            if fit is not best:
                skewed = least_bic(with_skew(search, start, channels) for start in starts)
            fits[place] = least_bic([skewed, search.with_unequal_variances(fit) if place else fit])
            if fits[place].bic < best.bic:
                return


def _best_k(fits: Sequence[MixtureFit]) -> int:
    return len(least_bic(fits).sizes)


def _valleys(e_step: EStep) -> Floats:
    """For each pair of clusters, the z score of a lack of patients midway between them.

    Under any law with one mode, a stretch holds at least as many patients as the emptier of two
    equal stretches on either side of it.
    """
    law = e_step.law
    k, clusters = len(law.weights), law.by_class(e_step.posterior()[0]).argmax(axis=0)
    joint = e_step.joint_of_classes()
    distances = np.einsum("aan->an", joint[:-1, :-1]) + 2 * joint[:-1, -1]  # But for a constant.
    scores = np.zeros((k, k))
    for a, b in combinations(range(k), 2):
        apart = joint[a, a] + joint[b, b] - 2 * joint[a, b]
        resolvable = np.isin(clusters, (a, b)) & (apart > _RESOLVABLE**2)
        # 0 at a and 1 at b, along the discriminant for the patient's own times.
        places = 0.5 + (distances[a] - distances[b])[resolvable] / (2 * apart[resolvable])
        first, middle, last = np.histogram(places, [-0.2, 0.2, 0.3, 0.7, 0.8, 1.2])[0][::2]
        end = min(first, last)
        scores[a, b] = scores[b, a] = (end - middle) / np.sqrt(max(end + middle, 1))
    return scores
