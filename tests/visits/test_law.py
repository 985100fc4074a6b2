"""The likelihood against its definition, and EM against a general optimiser."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_t

from fdacore.smoothing.domain import Domain
from fdacore.smoothing.functions import Functions
from fdacore.visits.em import Structure, maximise
from fdacore.visits.law import EStep, Law, leading_grams
from fdacore.visits.sums import as_grams, learn_visit_basis

AXIS = np.linspace(0, 5, 30)
SIZE = 3


@pytest.fixture
def study():
    random = np.random.default_rng(0)
    values = random.normal(size=(80, 2, 30)) + random.normal(size=(80, 2, 1)) * AXIS / 3
    values[::3] += 3
    values[random.random(values.shape) > 0.12] = np.nan
    values[:, 0, 7], values[0, 1] = random.normal(size=80), np.nan
    bases = [learn_visit_basis(Domain((AXIS,)), values[:, channel]) for channel in range(2)]
    sums = np.stack([basis.sums(AXIS, values[:, n]) for n, basis in enumerate(bases)], axis=1)
    return values, bases, as_grams(sums)


@pytest.fixture
def law():
    random = np.random.default_rng(1)
    counts = {"mean": 1, "deviations": 2, "skewed": 1, "shared": 2, "own": 2}
    return Law(
        **{part: random.normal(0, 0.4, (2, SIZE, count)) for part, count in counts.items()},
        noise=np.array([0.3, 0.6]),
        weights=np.array([0.7, 0.3]),
        variances=np.array([0.7, 1.6]),
        nodes=np.array([[-1.0], [0.2], [3.0]]),
        node_weights=np.array([0.4, 0.5, 0.1]),
        freedom=7.0,
    )


def test_likelihood_and_posterior_equal_the_multivariate_t_density(study, law):
    values, bases, grams = study
    found = EStep(law, leading_grams(grams, SIZE)).posterior()[1], law.judge(grams)[0]
    for patient in range(10):
        seen = ~np.isnan(values[patient])
        designs, scaled = [], []
        for basis, own, mask in zip(bases, values[patient], seen, strict=True):
            designs.append(Functions(basis.basis, basis.functions[:SIZE]).at(AXIS).T[mask])
            scaled.extend((own[mask] - basis.level) / basis.spread)
        design = block_diag(*designs)
        factors = design @ np.hstack([block_diag(*law.own), np.vstack(law.shared)])
        shape = factors @ factors.T + np.diag(law.noise.repeat(seen.sum(axis=1)))
        heights = np.empty((2, 3))
        for k, node in product(range(2), range(3)):
            curve = law.mean[..., 0] + law.deviations[..., k] + law.skewed @ law.nodes[node]
            density = multivariate_t(design @ curve.ravel(), law.variances[k] * shape, df=7).logpdf(
                scaled
            )
            heights[k, node] = density + np.log(law.weights[k] * law.node_weights[node])
        assert found[0][patient] == pytest.approx(logsumexp(heights))
        np.testing.assert_allclose(found[1][patient], softmax(heights).sum(axis=1))


def test_em_ends_where_the_likelihood_is_level(study, law, monkeypatch):
    monkeypatch.setattr("fdacore.visits.em._TOLERANCE", 1e-8)
    grams, sizes = leading_grams(study[2], SIZE), np.full(2, SIZE)
    fit = maximise(
        grams,
        Structure(sizes, sizes, sizes, sizes - 1, sizes, sizes, shared=2, unequal=True),
        law,
        1000,
    )

    def height(law):
        return EStep(law, grams).posterior()[1].sum()

    assert height(fit.law) == pytest.approx(fit.log_likelihoods.sum())
    assert height(fit.law) > height(law) + 50
    for part in ("mean", "deviations", "skewed", "shared", "own", "noise", "variances"):
        best = getattr(fit.law, part)
        for step in 1e-4 * np.eye(best.size).reshape(-1, *best.shape):
            slope = (height(replace(fit.law, **{part: best + step})) - height(fit.law)) / 1e-4
            assert abs(slope) < 0.5  # The weak prior pulls by less.


@pytest.mark.parametrize(("times", "period"), [(30, None), (3, None), (30, 5.2)])
def test_functions_are_orthonormal_over_the_visits_and_start_at_one(study, times, period):
    values, axis = study[0][:, 0, :times], AXIS[:times]
    basis = learn_visit_basis(Domain((axis,), period), values)
    grams = as_grams(basis.sums(axis, values)[:, None])[0]
    counts = np.sum(~np.isnan(values), axis=1)
    np.testing.assert_allclose(grams[0, 0], counts, atol=1e-6)
    expected = np.diag(np.arange(12) < times)
    np.testing.assert_allclose(grams[:-1, :-1].sum(axis=2) / counts.sum(), expected, atol=1e-6)
