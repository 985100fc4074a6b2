"""The mixture that suits the known classes of a few patients, and each component's class."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import one_blas_thread
from fdacore.visits.em import MixtureFit
from fdacore.visits.selection import Selection

# The chance that a known class is a mistake.
_MISTAKES = 0.05
# The log-likelihood of the known classes by which a fit must win: more than one mistake costs.
_MARGIN = 4.0
# Patients of each class that a component is taken to have, beside the known ones.
_PRIOR_COUNT = 0.1


def for_classes(selection: Selection, grams: Floats, known: Ints) -> tuple[Selection, int]:
    """With the fit for the patients of `grams` and `known`, and its number of components.

    That is the unguided fit, unless one that starts from these patients suits them much better.
    """
    k, search = int(known.max()) + 1, selection.search
    count = max(k, selection.best_k)
    fits = list(selection.up_to(count).fits)

    def support(fit: MixtureFit) -> float:
        posterior = fit.law.judge(grams)[0]
        right = (posterior @ class_shares(posterior, known, k))[np.arange(len(known)), known]
        return float(np.log(_MISTAKES + right).sum())

    with one_blas_thread():
        steered = search.from_known(grams, known)
        if support(steered) > support(fits[count - 1]) + _MARGIN:
            fits[k - 1], count = steered, k
    return replace(selection, fits=tuple(fits)), count


def class_shares(posterior: Floats, known: Ints, k: int) -> Floats:
    """Each component's probability of each class, from patients' posteriors and known classes.

    Each class has one component to itself. Any other goes by the known patients in it.
    """
    counts = posterior.T @ np.eye(k)[known]
    shares = (counts + _PRIOR_COUNT) / (counts + _PRIOR_COUNT).sum(axis=1, keepdims=True)
    components, classes = linear_sum_assignment(counts, maximize=True)
    shares[components] = np.eye(k)[classes]
    return np.asarray(shares)
