"""result.nc: everything computed, described by the CF conventions."""

from typing import Any

import numpy as np
import xarray as xr

from fdacore.indices.api import INDEX_TITLES
from fdacore.smoothing.smoother import PROBLEMS
from fdacore.steps.diagnose import FLAGS
from fdacore.steps.model import Model
from fdacore.steps.som import SomStep
from fdacore.storage.versions import format_stamp

_INTERNAL = ("cholesky", "visit_sums", "filled", "misfit", "misfit_at")
_ROUNDED = ("coefficients", "values", "coordinates")
_LONG_NAMES = {
    "coefficients": "basis coefficients of the curve, then of any derivatives fitted apart",
    "residual": "root mean square error of the smoothing fit",
    "coverage": "share of the model's range that the curve spans",
    "flat": "whether the smoothed curve is constant",
    "visits": "number of times at which the curve has a value",
    "first_visit": "first place on the axis at which the curve has a value",
    "last_visit": "last place on the axis at which the curve has a value",
    "shift": "how much later than the template the curve ran, in the axis's units",
    "deviation": "how far a flagged curve lies above similar curves where it strays most",
    "deviation_at": "place on the axis where a flagged curve strays most",
    "deviation_channel": "channel in which a flagged curve strays most, from 0, or -1",
    "guided": "whether the curve's class was given",
    "problem": "why the curve cannot be used",
    "values": "corrected values, with gaps filled by the fit",
    "coordinates": "coordinates of the view, or of the curves themselves under an index view",
    **INDEX_TITLES,
    "MBD": "modified band depth",
    "index_features": "the index view",
    "unit": "nearest unit of the map, or -1",
    "cluster": "cluster, or -1 for a curve that cannot be used",
    "confidence": "posterior probability of the curve's cluster, or its share of the neighbours",
    "novelty": "remoteness from the training curves; above 1 the curve is novel",
    "flags": "what is unusual about the curve",
    "MEI_in_cluster": "modified epigraph index within the curve's cluster",
    "MBD_in_cluster": "modified band depth within the curve's cluster",
    "posterior": "probability of each cluster",
    "group": "cluster",
    "stability": "mean overlap of the cluster with its match in refits on part of the curves",
    "derivative": "order of the derivative",
    "channel_name": "channel",
    "basis_functions": "basis functions; the coefficients weigh them to give the smoothed curve",
    "prototypes": "prototype of the map's unit, in the view",
    "hits": "training curves nearest to the unit",
    "unit_position": "column and row position of the unit on the map",
}
_MEANINGS: dict[str, dict[str, Any]] = {
    "flags": {
        "flag_masks": (1 << np.arange(len(FLAGS))).astype(np.int8),
        "flag_meanings": " ".join(FLAGS),
    },
    "problem": {"comment": "; ".join(f"{n}: {why or 'none'}" for n, why in enumerate(PROBLEMS))},
}


def per_curve(computed: xr.Dataset, columns: xr.Dataset) -> xr.Dataset:
    """Some curves' variables beside their ids and columns."""
    return _described(computed.drop_vars(_INTERNAL, errors="ignore")).assign(columns)


def compact(result: xr.Dataset, model: Model) -> xr.Dataset:
    """A large run's result: in single precision, and without a second fit for derivatives."""
    if not model.smooth.single_precision:
        return result
    if not model.smooth.smoothers[0].differences:
        result = result.isel(order=slice(1))
    with np.errstate(over="ignore"):
        return result.assign({n: result[n].astype(np.float32) for n in _ROUNDED if n in result})


def per_model(model: Model) -> xr.Dataset:
    """The variables and attributes that all curves share."""
    smooth, trained, clusters = model.smooth, model.step(SomStep).map, model.clusters
    first = smooth.smoothers[0]
    functions = first.restore(np.eye(first.basis.size)[:, np.newaxis])
    axis, order = smooth.axis_name, np.argsort(clusters.numbers)
    about = {"long_name": axis, "units": smooth.axis_units, "calendar": smooth.axis_calendar}
    shared = xr.Dataset(
        {
            "basis_functions": (("basis", axis), functions.derivative(0).at(functions.grid)),
            "channel_name": ("channel", np.array(smooth.channels)),
            "stability": ("group", model.stability[order]),
            "prototypes": (("map_unit", "feature"), trained.prototypes),
            "hits": ("map_unit", trained.hits.astype(np.int32)),
            "unit_position": (("map_unit", "direction"), trained.positions),
        },
        {
            axis: (axis, functions.grid, {key: text for key, text in about.items() if text}),
            "group": clusters.numbers[order].astype(np.int32),
            "derivative": np.arange(3, dtype=np.int32),
        },
        format_stamp("result")
        | {
            "Conventions": "CF-1.11",
            "title": "Clusters of curves",
            "history": "written by fdacore",
            "settings": model.asked.model_dump_json(),
            "choice": model.choice.model_dump_json(),
        },
    )
    return _described(shared)


def _described(data: xr.Dataset) -> xr.Dataset:
    data = data.copy()
    for name in _LONG_NAMES.keys() & data.variables.keys():
        data[name].attrs = {"long_name": _LONG_NAMES[name]} | _MEANINGS.get(name, {})
    return data
