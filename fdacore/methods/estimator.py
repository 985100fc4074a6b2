"""Any method of the catalogue as a scikit-learn clusterer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fdacore.compute.arrays import Floats, Ints, value_keys
from fdacore.compute.sampling import sample_rows
from fdacore.errors import InputError
from fdacore.methods.base import Problem
from fdacore.methods.driver import fit_method
from fdacore.settings.methods import METHODS, Tuning
from fdacore.settings.options import make_settings

_DEFAULTS = Tuning()


def _is_mixture(estimator: "FeatureClusterer") -> bool:
    return estimator.method in METHODS and METHODS[estimator.method].has_posterior


class FeatureClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster the rows of X as they are, with no smoothing. Their order does not matter.

    `method`, `starts`, `components` and `rho` are the command line's options of those names.

    After `fit`: `labels_`; `n_clusters_`, which is lower than asked if a cluster came out empty;
    and `rule_`, whose `n_fitted` is the number of rows that the fit used.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        method: str = "kmeans",
        *,
        starts: int = _DEFAULTS.starts,
        components: int = _DEFAULTS.components,
        rho: float | str = _DEFAULTS.rho,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.starts = starts
        self.components = components
        self.rho = rho
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        tuning = {name: getattr(self, name) for name in Tuning.model_fields}
        settings = make_settings({"k": self.n_clusters, "method": self.method, **tuning})
        if settings.k == "auto" or settings.method == "auto":
            raise InputError("n_clusters and method cannot be 'auto' here; use CurveClusterer.")
        rows = validate_data(self, X, dtype=np.float64)
        sample = rows[sample_rows(value_keys(rows), rows.shape[1])]
        problem = Problem(sample, settings.k, self._seed(), settings.tuning)
        self.rule_ = fit_method(settings.method, problem)
        self.n_clusters_ = self.rule_.n_clusters
        self.labels_ = self.rule_.assign(rows)
        return self

    def predict(self, X: Any) -> Ints:
        rows = self._rows(X)
        return self.rule_.assign(rows)

    @available_if(_is_mixture)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats | None:
        rows = self._rows(X)
        return self.rule_.posterior(rows)

    def _rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return rows

    def _seed(self) -> int:
        """A whole number is used as it is, and so means the same as `--seed`."""
        generator = check_random_state(self.random_state)
        given = isinstance(self.random_state, int | np.integer)
        return int(self.random_state if given else generator.randint(2**31 - 1))
