"""The fit for each number of clusters, the best of them, and whether gaps part its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from itertools import combinations, pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components

from fdacore.compute.arrays import Floats
from fdacore.compute.threads import one_blas_thread
from fdacore.visits.em import Fitted
from fdacore.visits.law import Evidence, leading
from fdacore.visits.search import LEAST_SIZE, Search, least_bic
from fdacore.visits.skew import with_skew

MOST_TRIED = 10
# The search ends after this many further clusters have not lowered the BIC.
_PATIENCE = 2
# Skewed effects are tried on fewer clusters whose BIC is within this of the best, for each patient.
_REACH = 1.0
# One-sided tests at 5%.
_CRITICAL = 1.645
# A patient's visits can place them between two clusters that lie this many SDs apart for them.
_TELLING = 2.0


@dataclass(frozen=True)
class Selection:
    search: Search
    fits: tuple[Fitted, ...]
    """For 1, 2, ... clusters. Their random effects are skewed where that fits better."""

    @property
    def best_k(self) -> int:
        return _best_k(self.fits)

    def up_to(self, k: int) -> "Selection":
        fits = list(self.fits)
        with one_blas_thread():
            while len(fits) < k:
                fits.append(self.search.with_one_more(fits[-1]))
        return Selection(self.search, tuple(fits))

    def has_gaps(self, k: int) -> bool:
        """Whether k clusters fit better than one population, and a valley parts them."""
        one, fit, grams = self.fits[0], self.fits[k - 1], self.search.grams
        # Vuong's test, for models that are not nested.
        spread = np.std(fit.log_likelihoods - one.log_likelihoods) * np.sqrt(grams.shape[-1])
        gain = fit.log_likelihoods.sum() - one.log_likelihoods.sum()
        if k == 1 or fit.bic >= one.bic or gain < _CRITICAL * spread:
            return False
        joined = _valleys(Evidence(fit.law, leading(grams, fit.law.size))) < _CRITICAL
        held = np.flatnonzero(fit.sizes >= LEAST_SIZE)
        return bool(connected_components(joined[np.ix_(held, held)], directed=False)[0] > 1)


@dataclass(frozen=True)
class _Request:
    key: tuple[bytes, tuple[int, ...], int]
    grams: Floats = field(compare=False)


def select(grams: Floats, seed: int) -> Selection:
    """The last answer is kept, since the choice and then the cluster step ask the same."""
    return _select(_Request((sha256(grams.tobytes()).digest(), grams.shape, seed), grams))


@lru_cache(maxsize=1)
def _select(request: _Request) -> Selection:
    """Adds clusters until the BIC has stopped falling, then asks if skew explains the last ones."""
    grams, seed = request.grams, request.key[-1]
    with one_blas_thread():  # Products round differently on more threads.
        search, patients = Search(grams, seed), grams.shape[-1]
        fits, most = [search.one], min(MOST_TRIED, patients // LEAST_SIZE)
        while len(fits) < min(_best_k(fits) + _PATIENCE, most):
            fits.append(search.with_one_more(fits[-1]))
        best = fits[_best_k(fits) - 1]
        for place, (fit, more) in enumerate(pairwise(fits[: len(best.posterior)])):
            if fit.bic < best.bic + _REACH * patients:
                fits[place] = with_skew(search, fit, more, best.structure.parting)
                if fits[place].bic < best.bic:
                    break
    return Selection(search, tuple(fits))


def _best_k(fits: Sequence[Fitted]) -> int:
    return len(least_bic(fits).sizes)


def _valleys(evidence: Evidence) -> Floats:
    """For each pair of clusters, the z score of a lack of patients midway between them.

    Under any law with one mode, a stretch holds at least as many patients as the emptier of two
    equal stretches on either side of it.
    """
    law = evidence.law
    k, clusters = len(law.weights), law.by_class(evidence.posterior()[0]).argmax(axis=0)
    joint = evidence.joint_of_classes()
    distances = np.einsum("aan->an", joint[:-1, :-1]) + 2 * joint[:-1, -1]  # But for a constant.
    scores = np.zeros((k, k))
    for a, b in combinations(range(k), 2):
        apart = joint[a, a] + joint[b, b] - 2 * joint[a, b]
        telling = np.isin(clusters, (a, b)) & (apart > _TELLING**2)
        # 0 at a and 1 at b, along the discriminant for the patient's own times.
        places = 0.5 + (distances[a] - distances[b])[telling] / (2 * apart[telling])
        first, middle, last = np.histogram(places, [-0.2, 0.2, 0.3, 0.7, 0.8, 1.2])[0][::2]
        end = min(first, last)
        scores[a, b] = scores[b, a] = (end - middle) / np.sqrt(max(end + middle, 1))
    return scores
