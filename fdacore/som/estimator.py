"""The self-organising map as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fdacore.compute.arrays import Floats, Ints, draw_order
from fdacore.settings.som import Algorithm, MapSettings, Topology, Width
from fdacore.som.training import fit_map_with_winners


class SOM(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A self-organising map of the rows of X. The result does not depend on their order.

    `shape` is (rows, columns), or "auto" to size the map from the data. The widths are those of the
    Gaussian neighbourhood in the first and last epoch. Only the online algorithm is random.

    After `fit`: `prototypes_` (units, features), numbered row by row; `labels_`, each row's unit;
    and `map_`, which has the hits, positions and U-matrix.
    """

    def __init__(
        self,
        shape: tuple[int, int] | str = (10, 10),
        n_epochs: int | str = 20,
        *,
        topology: Topology = "rectangular",
        algorithm: Algorithm = "batch",
        start_width: Width = "auto",
        end_width: Width = "auto",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.n_epochs = n_epochs
        self.topology = topology
        self.algorithm = algorithm
        self.start_width = start_width
        self.end_width = end_width
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        settings = self._settings()
        rows = validate_data(self, X, dtype=np.float64)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        order = draw_order(rows)
        self.map_, winners = fit_map_with_winners(rows.take(order, axis=0), settings, seed)
        self.prototypes_ = self.map_.prototypes
        self.labels_ = np.empty_like(winners)
        self.labels_[order] = winners
        return self

    def predict(self, X: Any) -> Ints:
        """The unit whose prototype is nearest to each row."""
        rows = self._rows(X)
        return self.map_.winners(rows)[0]

    def errors(self, X: Any) -> tuple[float, float]:
        """The quantisation and the topographic error of these rows."""
        rows = self._rows(X)
        return self.map_.errors(rows)

    def _rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return rows

    def _settings(self) -> MapSettings:
        given = self.get_params()
        given["epochs"] = given.pop("n_epochs")
        del given["random_state"]
        if isinstance(self.shape, tuple | list):
            given["shape"] = "x".join(map(str, self.shape))
        return MapSettings(**given)
