"""From each format version of a stored file to the next. Nothing here may follow the live code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fdacore.storage.state import StateRecord


@dataclass(frozen=True)
class StoredModel:
    """model.nc as plain data."""

    texts: dict[str, Any]
    """The parsed JSON of its attributes."""
    steps: dict[str, StateRecord]


def migrate_model(model: StoredModel, version: int) -> StoredModel:
    """A model of this format version in the current one."""
    for migration in _MODEL_MIGRATIONS[version - 1 :]:
        model = migration(model)
    return model


# Format 1 named a state after its class.
_TAGS_OF_1 = {
    "SeparateFitter": "separate-fit",
    "PooledFitter": "pooled-fit",
    "Prior": "prior",
    "Smoother": "smoother",
    "Domain": "domain",
    "Baseline": "baseline",
    "Registration": "registration",
    "Scatter": "scatter",
    "BSplines": "b-splines",
    "Fourier": "fourier",
    "Piecewise": "piecewise",
    "ProfileView": "profile-view",
    "LinearView": "linear-view",
    "CoordinateView": "coordinate-view",
    "ValuesView": "values-view",
    "Map": "map",
    "Kernel": "kernel",
    "KernelCentres": "kernel-centres",
    "OneCluster": "one-cluster",
    "FittedMethod": "method",
    "HypothesisCentres": "test-based",
    "NearestPoint": "nearest-point",
    "Projected": "projected",
    "NeighbourVote": "neighbour-vote",
    "GaussianComponents": "gaussian-mixture",
    "SomStep": "som-step",
    "ClusterStep": "cluster-step",
    "IndicesStep": "indices-step",
    "SmoothStep": "smooth-step",
    "CholeskyStep": "cholesky-step",
    "Fences": "fences",
    "Neighbourhood": "neighbourhood",
    "Neighbours": "neighbours",
    "Screen": "screen",
}
# By tag, the numbers that format 1 left in the code.
_CONSTANTS_OF_1: dict[str, dict[str, Any]] = {
    "domain": {"grid_points": 512},
    "separate-fit": {"least_span": 0.9, "widest_gap": 0.25, "free_spans": 1.5},
    "pooled-fit": {"least_span": 0.9, "widest_gap": 0.25},
    "baseline": {"most_splines": 7, "rounds": 30},
    "registration": {"holds_ends": True, "furthest": 0.25},
    "profile-view": {"blur_widths": (1, 3, 9)},
    "neighbour-vote": {"n_voters": 8},
    "neighbours": {"n_voters": 10},
    "neighbourhood": {"n_nearest": 3},
    "test-based": {"window": 9, "critical": 1.96},
}
_MEASURES_OF_1: dict[str, dict[str, Any]] = {
    "slopes": {"signals": (), "stretches": ()},
    "curvatures": {"signals": (4,), "stretches": ()},
    "quantiles": {"signals": (0, 1, 2), "stretches": ((1, 16),)},
    "texture": {"signals": (0, 1, 2, 3, 4, 5, 6), "stretches": ((4, 3), (2, 6), (1, 12))},
}


def _retagged(value: Any) -> Any:
    if not isinstance(value, StateRecord):
        return tuple(map(_retagged, value)) if isinstance(value, tuple) else value
    tag = _TAGS_OF_1[value.tag]
    fields = {name: _retagged(part) for name, part in value.fields.items()}
    if tag == "profile-view":
        fields |= _MEASURES_OF_1[fields.pop("measures")]
    return StateRecord(tag, fields | _CONSTANTS_OF_1.get(tag, {}))


def _model_1_to_2(model: StoredModel) -> StoredModel:
    """`cholesky` held the view, and `cluster` held the raw coordinates and the diagnostics."""
    steps = {name: _retagged(record) for name, record in model.steps.items()}
    indices, cluster = steps["indices"].fields, steps["cluster"].fields
    columns = indices.pop("columns")
    if columns:
        view = StateRecord("index-view-step", {"columns": columns})
    else:
        view = StateRecord("view-step", steps["cholesky"].fields)
    diagnostics = {name: cluster.pop(name) for name in ("stability", "neighbours", "screens")}
    moved = {
        "cholesky": StateRecord("cholesky-step", {"scales": cluster.pop("raw").fields["scales"]}),
        "view": view,
        "diagnose": StateRecord("diagnose-step", diagnostics),
    }
    del model.texts["choice"]["continuum"]
    return StoredModel(model.texts, steps | moved)


_MODEL_MIGRATIONS: tuple[Callable[[StoredModel], StoredModel], ...] = (_model_1_to_2,)
