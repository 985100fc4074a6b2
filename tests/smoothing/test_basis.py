from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad_vec
from scipy.interpolate import BSpline

from fdacore.smoothing.basis import Basis, BSplines, Fourier, Piecewise
from fdacore.smoothing.functions import Functions
from fdacore.storage.state import read_record

UNEVEN = np.cumsum(np.random.default_rng(0).uniform(0.2, 2, 60))
CUBIC = BSplines.on_grid(UNEVEN, 12)
HIGH = BSplines.on_grid(np.linspace(2_452_440, 2_452_460, 50), 16, order=8)
TWO = Piecewise((BSplines.on_grid(UNEVEN[:20], 6), BSplines.on_grid(UNEVEN[40:], 7)))
WAVES = Fourier(3.0, 24.0, 4)
BASES = pytest.mark.parametrize("basis", [CUBIC, HIGH, TWO, WAVES], ids=["4", "8", "two", "waves"])


def smooth_stretches(basis):
    if isinstance(basis, Fourier):
        return [(basis.start, basis.start + basis.period)]
    knots = [part.start + part.length * part.breaks for part in getattr(basis, "parts", [basis])]
    return [pair for row in knots for pair in pairwise(row)]


def integrate(function, basis):
    return sum(quad_vec(function, a, b, epsrel=1e-9)[0] for a, b in smooth_stretches(basis))


def random_functions(basis, n=2):
    return Functions(basis, np.random.default_rng(1).normal(size=(n, basis.size)))


@BASES
def test_gram_matrix_matches_quadrature_and_is_positive_definite(basis):
    def products(point):
        row = basis.design(np.array([point])).toarray()
        return row.T @ row

    np.testing.assert_allclose(basis.gram.toarray(), integrate(products, basis), atol=1e-8)
    assert np.linalg.eigvalsh(basis.gram.toarray()).min() > 0


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("basis", [CUBIC, TWO, WAVES], ids=["4", "two", "waves"])
def test_coordinate_distance_is_the_l2_distance(basis, order):
    functions = random_functions(basis)
    for _ in range(order):
        functions = functions.derivative()
    squared = integrate(lambda point: np.diff(functions.at([point])[:, 0])[0] ** 2, basis)
    distance = np.linalg.norm(np.diff(functions.coordinates(), axis=0))
    assert distance == pytest.approx(np.sqrt(squared), rel=1e-10)


@BASES
def test_derivative_is_in_the_units_of_the_axis(basis):
    functions, step = random_functions(basis), 2.0**-12
    points = np.mean(smooth_stretches(basis), axis=1)
    slopes = (functions.at(points + step) - functions.at(points - step)) / (2 * step)
    np.testing.assert_allclose(functions.derivative().at(points), slopes, atol=1e-5)


def test_a_large_basis_agrees_with_scipy():
    axis = np.linspace(400, 4000, 900)
    functions = random_functions(BSplines.on_grid(axis, 300))
    knots = np.r_[[400] * 3, np.linspace(400, 4000, 298), [4000] * 3]
    expected = BSpline(knots, functions.coefficients.T, 3)
    np.testing.assert_allclose(functions.at(axis), expected(axis).T, atol=1e-10)
    curvature = functions.derivative().derivative()
    np.testing.assert_allclose(curvature.at(axis), expected(axis, 2).T, atol=1e-10)


@BASES
def test_a_basis_survives_saving(basis):
    restored = Basis.from_record(read_record(basis.to_dataset()))
    np.testing.assert_array_equal(restored.gram.toarray(), basis.gram.toarray())
