"""The spline fit against scikit-fda, and the choice of its penalty against fdars."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Entrant, Race
from fdacore.compute.arrays import Floats
from fdacore.smoothing.estimators import SplineSmoother
from fdacore.smoothing.functions import Functions

AXIS = np.linspace(0, 1, 100)
N_BASIS = 50


def curves(n: int) -> tuple[Floats, Floats]:
    """Random mixtures of six waves, without and with noise."""
    random = np.random.default_rng(0)
    harmonics = np.arange(1, 7)[:, None]
    truth = random.normal(size=(n, 6)) @ (np.sin(np.pi * harmonics * AXIS + harmonics) / harmonics)
    return truth, truth + random.normal(0, 0.1, truth.shape)


def error(fitted: Floats, truth: Floats) -> str:
    return f"RMS error {np.sqrt(np.mean((fitted - truth) ** 2)):.4f}"


def fixed_size() -> Race:
    truth, values = curves(20_000)

    def ours() -> Functions:
        smoother = SplineSmoother(axis=AXIS, n_basis=N_BASIS, penalty=0).fit(values)
        return Functions(smoother.smoother_.basis, smoother.coefficients(values))

    def peer() -> object:
        from skfda import FDataGrid
        from skfda.representation.basis import BSplineBasis

        return FDataGrid(values, AXIS).to_basis(BSplineBasis(n_basis=N_BASIS))

    return Race(
        f"spline fit, {N_BASIS} functions",
        "20,000 x 100",
        Entrant("fdacore", ours, lambda functions: error(functions.at(AXIS), truth)),
        Entrant("scikit-fda", peer, lambda functions: error(functions(AXIS)[..., 0], truth)),
        target=5,
    )


def automatic_penalty() -> Race:
    truth, values = curves(2000)

    def ours() -> Floats:
        return np.asarray(SplineSmoother(axis=AXIS, n_basis=N_BASIS).fit_transform(values))

    def peer() -> Floats:
        from fdars.basis import pspline_fit_gcv

        return np.asarray(pspline_fit_gcv(values, AXIS, N_BASIS)["fitted"])

    return Race(
        "penalty by GCV",
        "2,000 x 100",
        Entrant("fdacore", ours, lambda fitted: error(fitted, truth)),
        Entrant("fdars", peer, lambda fitted: error(fitted, truth)),
        target=20,
    )


def races() -> Iterator[Race]:
    yield fixed_size()
    yield automatic_penalty()
