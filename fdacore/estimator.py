"""The whole pipeline in memory, as a scikit-learn estimator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fdacore.choosing.guided import guide_for
from fdacore.choosing.rule import choose
from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.sampling import chunk_size, sample_rows, sort_keys
from fdacore.compute.threads import spans, thread_map
from fdacore.errors import CurveError, InputError
from fdacore.reading.curves import (
    as_curves,
    axis_name,
    bare_signal,
    is_ragged,
    padded,
    stretched_curves,
)
from fdacore.reading.summary import Summary
from fdacore.results.assignments import assignments_with_columns
from fdacore.results.centres import centres_table, cluster_means
from fdacore.results.clusters import clusters_table, medoid_places
from fdacore.results.columns import columns_of
from fdacore.results.dataset import per_curve, per_model
from fdacore.results.findings import findings_of
from fdacore.results.scan import scan_in_memory
from fdacore.settings.options import make_settings, options_of
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Settings
from fdacore.steps.base import Batch
from fdacore.steps.model import Model, train

# Constructor parameter -> option. All other options go in `options`.
_PARAMETERS = {
    "n_clusters": "k",
    "view": "view",
    "method": "method",
    "n_basis": "n_basis",
    "penalty": "penalty",
    "random_state": "seed",
}
_ARRAYS = {"ensure_all_finite": "allow-nan", "allow_nd": True, "dtype": np.float64}


class CurveClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster curves, choosing without labels whatever is left at "auto".

    It takes a Dataset from `fdacore.read`, a DataArray, a DataFrame or a 2-D array, one curve a
    row, with NaN for gaps. `options` holds any other setting by its command-line name, such as
    `{"basis": "fourier", "map_shape": "8x8"}`.

    After `fit`: `labels_`, `n_clusters_`, `view_`, `method_`, `cluster_centers_` (the means of the
    measured values), `medoids_` (their ids) and, like the files of those names, `assignments_`,
    `centres_`, `clusters_`, `metrics_` and `result_`. A saved model holds no ids, so a loaded one
    has only `n_clusters_`, `view_`, `method_` and `cluster_centers_`.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        view: str = "auto",
        method: str = "auto",
        n_basis: int | str = "auto",
        penalty: float | str = "auto",
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.view = view
        self.method = method
        self.n_basis = n_basis
        self.penalty = penalty
        self.options = options
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, guide: Any = None) -> Self:
        """`y` is ignored. `guide` gives the known classes of a few curves: the name of a column,
        a dict by id, or a sequence with None, NaN or "" for each unknown one."""
        settings = self._settings()
        guide = settings.reading.guide if guide is None else guide
        if isinstance(X, pd.DataFrame) and isinstance(guide, str):
            if guide not in X:
                raise InputError(f"The table has no column {guide!r} to guide the fit.")
            X, guide = X.drop(columns=guide), X[guide].tolist()
        curves = self._curves(X, fitting=True)
        whole = _batch(curves)
        known = None if guide is None else guide_for(curves, guide)
        guided = np.isin(np.arange(len(whole)), known.rows) if known else None
        width = whole.data["signal"][0].size
        sample = whole.take(sample_rows(sort_keys(whole.data), width, guided))
        with _naming_curves(curves):
            choice = choose(sample, settings.recipe(), known)
            self.sample_ = train(sample, choice.recipe, choice.guidance)
        model = Model(settings, choice, self.sample_.steps, _how_read(X, settings))
        self._adopt(model)
        if len(sample) == len(whole):
            computed = self.sample_.data.sortby("curve").drop_vars(list(whole.data.variables))
            result = per_curve(computed, columns_of(curves))
        else:
            result = self._compute(curves)
        self.signal_, self.result_ = whole.data, per_model(model).assign(result)
        self.findings_ = scan_in_memory(model, whole.data, result, sample.data["curve"].to_numpy())
        self.model_ = replace(model, means=self.findings_.centres["mean"])
        self.labels_ = self.result_["cluster"].to_numpy().astype(np.int64)
        self.metrics_ = dict(self.findings_.metrics)
        return self

    @property
    def assignments_(self) -> pd.DataFrame:
        self._require_curves("assignments.csv")
        return assignments_with_columns(self.result_, self.model_)

    @property
    def cluster_centers_(self) -> xr.DataArray:
        check_is_fitted(self)
        if self.model_.means is None:
            raise AttributeError("A model of release 0.1.0 holds no cluster centres.")
        return cluster_means(self.model_.means)

    @property
    def medoids_(self) -> NDArray[np.str_]:
        self._require_curves("clusters.csv")
        return np.array(self.findings_.variable("id")[medoid_places(self.findings_)], str)

    @property
    def centres_(self) -> pd.DataFrame:
        self._require_curves("centres.csv")
        return centres_table(self.findings_.centres)

    @property
    def clusters_(self) -> pd.DataFrame:
        self._require_curves("clusters.csv")
        return clusters_table(findings_of(self))

    def predict(self, X: Any) -> Ints:
        """Each curve's cluster, or -1 for a curve that cannot be used."""
        return self._apply(X)["cluster"].to_numpy().astype(np.int64)

    def assign(self, X: Any) -> pd.DataFrame:
        """Each curve's cluster, map unit, confidence and flags."""
        return assignments_with_columns(self._apply(X), self.model_)

    def posterior(self, X: Any) -> Floats:
        """Each curve's probability of each cluster, under a mixture method."""
        computed = self._apply(X)
        if "posterior" not in computed:
            raise InputError(
                f"The method {self.method_} gives no probabilities; use 'gmm' or 'mixed-effects'."
            )
        return computed["posterior"].to_numpy()

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        self.model_.save(Path(path))

    def write_report(
        self, path: str | Path, label: str | None = None, targets: Sequence[str] = ()
    ) -> None:
        """The page that a run writes. `label` and `targets` name columns of the fitted curves."""
        # Imported here, so that a fit does not wait for matplotlib.
        from fdacore.report.run import run_report

        Path(path).write_bytes(run_report(findings_of(self, label, targets)).html)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """A model from `save` or from a run, ready to predict."""
        model = Model.load(Path(path))
        options = options_of(model.asked)
        given = {name: options.pop(key) for name, key in _PARAMETERS.items() if key in options}
        loaded = cls(**given, options=options or None)
        loaded._adopt(model)
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _require_curves(self, file: str) -> None:
        check_is_fitted(self)
        if not hasattr(self, "findings_"):
            raise AttributeError(f"A loaded model holds no curves or ids. See its run's {file}.")

    def _settings(self) -> Settings:
        given = {key: getattr(self, name) for name, key in _PARAMETERS.items()}
        if twice := given.keys() & (self.options or {}).keys():
            raise InputError(f"Give {', '.join(twice)} by its own parameter, not in `options`.")
        if not isinstance(self.random_state, Integral):
            given["seed"] = int(check_random_state(self.random_state).randint(2**31))
        return make_settings({**given, **(self.options or {})})

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.view_, self.method_ = model.choice.recipe.view, model.choice.recipe.method
        self.n_clusters_ = len(model.clusters.numbers)
        self.n_features_in_ = len(model.smooth.axis)

    def _curves(self, X: Any, fitting: bool) -> xr.Dataset:
        if isinstance(X, str | Path):
            raise InputError(f"Read the file first: fdacore.read({str(X)!r}).")
        reading = self._settings().reading if fitting else self.model_.reading
        if reading.lengths == "stretch":
            return stretched_curves(as_curves(X))
        if isinstance(X, xr.Dataset | xr.DataArray | pd.DataFrame):
            return as_curves(X)
        if fitting:
            X = padded(X) if is_ragged(X) else X
            return as_curves(validate_data(self, X, ensure_min_features=2, **_ARRAYS))
        return self._on_model_axis(X)

    def _on_model_axis(self, X: Any) -> xr.Dataset:
        """A bare array has no axis or channels of its own, so it has the model's."""
        smooth = self.model_.smooth
        names, every = list(smooth.channels), (*smooth.channels, *smooth.left_out)
        if smooth.left_out and all(map(str.isdecimal, every)):  # As the array that it learnt from.
            names = sorted(every, key=int)
        shape = len(names), len(smooth.axis)
        if is_ragged(X):  # Each curve starts where the model's axis does.
            X = padded(X)
            lacking = max(0, shape[1] - X.shape[-1])
            X = np.pad(X, [(0, 0)] * (X.ndim - 1) + [(0, lacking)], constant_values=np.nan)
        if shape[0] == 1 and np.asarray(X).ndim != 3:
            values = validate_data(self, X, reset=False, **_ARRAYS)
        elif (values := np.asarray(X, dtype=float)).shape[1:] == shape[::-1] != shape:
            values = values.swapaxes(1, 2)  # As tslearn has them.
        elif values.shape[1:] != shape:
            raise InputError(
                f"This model takes arrays of shape (curves, {shape[0]}, {shape[1]}), for the"
                f" channels {', '.join(names)}; got {values.shape}."
            )
        curves = as_curves(xr.DataArray(values))
        channels = {"channel": names} if values.ndim == 3 else {}
        return curves.assign_coords({axis_name(curves): smooth.axis} | channels)

    def _apply(self, X: Any) -> xr.Dataset:
        check_is_fitted(self)
        return self._compute(self._curves(X, fitting=False))

    def _compute(self, curves: xr.Dataset) -> xr.Dataset:
        whole = _batch(curves)
        chunks = spans(len(whole), chunk_size(whole.data["signal"][0].size))
        with _naming_curves(curves):
            parts = thread_map(lambda span: self.model_.apply(whole.take(span)), chunks)
        return per_curve(xr.concat(parts, "curve"), columns_of(curves))


@contextmanager
def _naming_curves(curves: xr.Dataset) -> Iterator[None]:
    """Add a faulty curve's id to the errors of steps that know its row alone."""
    try:
        yield
    except CurveError as error:
        raise error.named(curves["curve"].to_numpy()[error.row]) from None


def _batch(curves: xr.Dataset) -> Batch:
    if not curves.sizes["curve"]:
        raise InputError("There are no curves.")
    return Batch(bare_signal(curves).assign_coords(curve=np.arange(curves.sizes["curve"])))


def _how_read(data: Any, settings: Settings) -> Reading:
    """How `fdacore.read` would read more files like those that the data came from."""
    try:
        reading = Summary.model_validate_json(data.attrs["summary"]).for_new_files
    except (AttributeError, KeyError, ValueError):
        reading = Reading()
    is_stretched = settings.reading.lengths == "stretch"
    return reading.model_copy(update={"lengths": "stretch"} if is_stretched else {})
