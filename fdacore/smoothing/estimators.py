"""Smoothing and the coordinate views as scikit-learn transformers.

Rows are curves on a shared axis, with NaN where a value is missing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fdacore.compute.arrays import Floats, Ints, draw_order
from fdacore.compute.sampling import SAMPLE_CURVES
from fdacore.errors import InputError
from fdacore.settings.entry import LEARNING_ROWS
from fdacore.settings.smoothing import Smoothing
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.faults import RowError
from fdacore.smoothing.functions import Smoothed
from fdacore.smoothing.smoother import PROBLEMS, Fit, fit_smoother, resolve

# Complete curves all cover the same range, so no fit reads more of them than this.
_COMPLETE_SAMPLE = 2000
# Up to this many entries, one dense matrix smooths complete curves faster than the banded solver.
_MATRIX_ENTRIES = 20_000


@dataclass(kw_only=True, eq=False, repr=False)
class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`axis` holds each column's place, 0, 1, 2... by default. The rest are `Smoothing`'s fields.

    Its `fit` and `transform` are `pooling` and `transformation` here: methods have those names.
    """

    axis: ArrayLike | None = None
    basis: str = "bspline"
    linear_axis: bool = False
    n_basis: int | str = "auto"
    penalty: float | str = "auto"
    derivative_penalty: float = 0
    derivatives: str = "spline"
    pooling: str = "auto"
    range: tuple[str, ...] = ()
    baseline: bool = False
    registration: bool = False
    scatter: bool = False
    transformation: str = "none"

    def _learn(self, X: ArrayLike) -> Floats:
        """Fit the smoother. Returns X with its axis ascending."""
        given = self.get_params() | {"fit": self.pooling, "transform": self.transformation}
        settings = Smoothing(**{name: given[name] for name in Smoothing.model_fields})
        values = validate_data(
            self, X, dtype=float, ensure_all_finite="allow-nan", ensure_min_features=2
        )
        axis = np.asarray(np.arange(values.shape[1]) if self.axis is None else self.axis, float)
        if axis.shape != values.shape[1:] or len(np.unique(axis[np.isfinite(axis)])) < len(axis):
            raise InputError(
                f"axis must hold {values.shape[1]} distinct numbers, one a column of X"
            )
        self.axis_, self._columns = np.sort(axis), np.argsort(axis)
        values = self._ascending(values)
        rows = _sample_rows(values, settings)
        sample = values[rows]
        with _naming_rows(rows):
            self.settings_ = resolve(self.axis_, sample[:, None], settings)
            self.smoother_ = fit_smoother(self.axis_, sample, self.settings_)
        self._matrix = self._as_matrix()
        return values

    def _as_matrix(self) -> Floats | None:
        """The fit of complete curves as a matrix, where it is linear and small."""
        smoother, points = self.smoother_, len(self.axis_)
        if (
            not smoother.is_linear
            or points * max(points / 8, smoother.basis.size) > _MATRIX_ENTRIES
        ):
            return None
        return self._solve(np.eye(points), keep_values=False).coefficients[:, 0]

    def _smooth(self, X: ArrayLike, keep_values: bool = False) -> Smoothed:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        values = self._ascending(values)
        if self._matrix is not None and not keep_values and _complete(values):
            return self.smoother_.restore((values @ self._matrix)[:, None])
        return self._solve(values, keep_values)

    def _fit_rows(self, values: Floats, rows: Ints | slice, keep_values: bool) -> Fit:
        with _naming_rows(np.arange(len(values))[rows]):
            return self.smoother_.apply(self.axis_, values[rows], keep_values)

    def _solve(self, values: Floats, keep_values: bool) -> Smoothed:
        fit = self._fit_rows(values, slice(None), keep_values)
        if fit.problem.any():
            row = np.flatnonzero(fit.problem)[0]
            raise InputError(f"row {row} of X cannot be smoothed: {PROBLEMS[fit.problem[row]]}")
        return self.smoother_.restore(fit.coefficients, fit.values)

    def _ascending(self, values: Floats) -> Floats:
        return values if (np.diff(self._columns) == 1).all() else values[:, self._columns]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class SplineSmoother(_Transformer):
    """Smoothed values (`derivative` 0), slopes (1) or curvatures (2), with gaps filled.

    After a fit, `settings_` holds what "auto" chose and `points_` the place of each output column:
    the input's columns in their order, less those outside the ranges or the observed span.
    """

    linear_axis: bool = True
    derivative: int = 0

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if self.derivative not in (0, 1, 2):
            raise InputError(f"derivative must be 0, 1 or 2, not {self.derivative!r}")
        self._learn(X)
        given = self.axis_[np.argsort(self._columns)]
        self.points_ = given[np.isin(given, self.smoother_.axis)]
        self._n_features_out = len(self.points_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self._smooth(X).derivative(self.derivative).at(self.points_)

    def coefficients(self, X: ArrayLike) -> Floats:
        """Each smoothed curve's coefficients in `smoother_.basis`."""
        return self._smooth(X).coefficients[:, 0]


@dataclass(kw_only=True, eq=False, repr=False)
class CurveView(_Transformer):
    """The features of any view but an index view, as the pipeline computes them."""

    view: str = field(default="raw", kw_only=False)

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if self.view not in COORDINATE_VIEWS:
            raise InputError(
                f"view must be one of {', '.join(COORDINATE_VIEWS)}, not {self.view!r}"
            )
        entry = COORDINATE_VIEWS[self.view]
        values = self._learn(X)
        fit = self._fit_rows(values, draw_order(values)[:LEARNING_ROWS], entry.needs_values)
        usable = fit.problem == 0
        if not usable.any():
            raise InputError(f"no row of X can be smoothed: {PROBLEMS[fit.problem[0]]}")
        sample = self.smoother_.restore(
            fit.coefficients[usable], None if fit.values is None else fit.values[usable]
        )
        self.view_ = entry.fit(sample)
        self._n_features_out = self.view_.apply(sample).shape[1]
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.view_.apply(self._smooth(X, COORDINATE_VIEWS[self.view].needs_values))  # type: ignore[no-any-return]


@contextmanager
def _naming_rows(rows: Ints) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        row = int(rows[error.row])
        raise type(error)(f"row {row} of X: {error}", row) from None


def _sample_rows(values: Floats, settings: Smoothing) -> Ints:
    if not _complete(values):
        return draw_order(values)[:SAMPLE_CURVES]
    plain = Smoothing(n_basis=settings.n_basis, penalty=0, linear_axis=settings.linear_axis)
    if settings.n_basis != "auto" and settings == plain:
        return np.arange(1)  # Plain least squares learns nothing but the axis.
    return draw_order(values)[:_COMPLETE_SAMPLE]


def _complete(values: Floats) -> bool:
    return not np.isnan(values.max())
