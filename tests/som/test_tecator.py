"""The error for fat on a line of 10 units, against Rossi, Conan-Guez and El Golli's figures."""

import numpy as np
import pandas as pd
import pytest

from fdacore.examples import TECATOR
from fdacore.smoothing.estimators import CurveView
from fdacore.som.estimator import SOM


def fat_errors(view, seeds, **options):
    table = pd.read_csv(TECATOR)
    features = CurveView(view, n_basis=50, penalty=0).fit_transform(
        table.filter(like="nm").to_numpy()
    )
    for seed in range(seeds):
        units = SOM((1, 10), "auto", random_state=seed, **options).fit_predict(features)
        yield np.sqrt(np.mean((table["fat"] - table["fat"].groupby(units).transform("mean")) ** 2))


@pytest.mark.parametrize(
    ("view", "least", "most"),
    [
        ("raw", 10.6, 11),
        ("centered", 0, 7.1),
        ("standardized", 0, 6),
        ("d1", 0, 4.3),
        ("d2-unit", 0, 2.2),
    ],
)
def test_batch(view, least, most):
    assert least <= next(fat_errors(view, 1)) <= most


@pytest.mark.parametrize(
    ("view", "least", "most"),
    [("raw", 10.6, 11), ("standardized", 0, 6), ("d1", 0, 4.3), ("d2", 0, 3.7)],
)
def test_online_median_of_20_seeds(view, least, most):
    errors = list(fat_errors(view, 20, algorithm="online", end_width=0.1))
    assert least <= np.median(errors) <= most
