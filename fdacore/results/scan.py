"""One pass over all curves of a run, which gathers what its results need in bounded memory."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.compute.arrays import Ints
from fdacore.compute.sampling import chunk_size
from fdacore.compute.threads import spans
from fdacore.results.assigned import assigned_table, score_assigned
from fdacore.results.centres import explained_variance, find_centres, measured_signal
from fdacore.results.findings import Findings, guide_rows, most_unusual
from fdacore.results.methods_text import methods_text
from fdacore.results.metrics import count_curves, describe_fit
from fdacore.results.moments import Moments
from fdacore.results.repeats import followed_column
from fdacore.steps.base import Batch, joined_curves
from fdacore.steps.model import Model

SHOWN_CURVES = 5000
_LEAST_MEMBERS = 20
_UNUSUAL_CURVES = 5000
_UNUSUAL_VALUES = 2_000_000
_UNUSUAL_PARTS = 4
_NAMED_UNUSABLE = 20


class ScannedChunk(NamedTuple):
    moments: Moments
    training: xr.Dataset
    unusual: xr.Dataset


def scan_chunk(
    model: Model, wanted_rows: Ints, signal: xr.Dataset, result: xr.Dataset
) -> ScannedChunk:
    """Of some curves' signal, with their rows as the `curve` coordinate, and their result."""
    chunk = model.smooth.narrowed(signal[["signal"]]).assign(result)
    values, clusters = measured_signal(chunk, model).to_numpy(), chunk["cluster"].to_numpy()
    is_wanted = np.isin(chunk["curve"].to_numpy(), wanted_rows)
    return ScannedChunk(
        Moments.of(values, clusters, np.sort(model.clusters.numbers)),
        chunk if is_wanted.all() else chunk.isel(curve=is_wanted),
        _most_unusual(chunk),
    )


class Scan:
    def __init__(self, model: Model, training_rows: Ints) -> None:
        """`training_rows` are in draw order."""
        self._model, self._rows = model, training_rows
        self._named = np.array(guide_rows(model.clusters.facts()), int)
        self.wanted_rows = np.append(self._rows, self._named)
        self._training: list[xr.Dataset] = []
        self._unusual: list[xr.Dataset] = []
        self._moments: Moments | None = None

    def add(self, chunk: ScannedChunk) -> None:
        self._moments = self._moments.merged(chunk.moments) if self._moments else chunk.moments
        self._training.append(chunk.training)
        self._unusual.append(chunk.unusual)
        if len(self._unusual) > _UNUSUAL_PARTS:
            self._unusual = [_most_unusual(joined_curves(self._unusual))]

    def findings(self, assigned: pd.DataFrame) -> Findings:
        assert self._moments is not None
        model, gathered = self._model, joined_curves(self._training)
        named, training = gathered.sel(curve=self._named), gathered.sel(curve=self._rows)
        clusters = training["cluster"].to_numpy()
        centres = find_centres(measured_signal(training, model), clusters, self._moments)
        metrics = count_curves(model, assigned) | score_assigned(assigned)
        metrics |= describe_fit(model, Batch(training, model.steps))
        metrics["explained_variance"] = explained_variance(centres)

        early = pd.Series(clusters).groupby(clusters).cumcount().to_numpy() < _LEAST_MEMBERS
        early[:SHOWN_CURVES] = True
        sample = training.isel(curve=early & (clusters >= 0))
        unusual = _most_unusual(joined_curves(self._unusual))
        others = joined_curves([unusual, named])
        others = others.drop_duplicates("curve")
        others = others.isel(curve=~np.isin(others["curve"], sample["curve"]))
        found = Findings(
            model,
            metrics,
            joined_curves([sample, others]),
            sample.sizes["curve"],
            centres,
            assigned,
        )
        unusable = np.flatnonzero(found.kept["cluster"].to_numpy() < 0)[:_NAMED_UNUSABLE]
        metrics["first_unusable"] = [found.names[place] for place in unusable]
        metrics |= followed_column(found)
        return replace(found, metrics=metrics | methods_text(found))


def scan_in_memory(
    model: Model, signal: xr.Dataset, result: xr.Dataset, training_rows: Ints
) -> Findings:
    """In the chunks of a run from files, so that both give the same numbers."""
    scan = Scan(model, training_rows)
    for span in spans(signal.sizes["curve"], chunk_size(signal["signal"][0].size)):
        scan.add(
            scan_chunk(model, scan.wanted_rows, signal.isel(curve=span), result.isel(curve=span))
        )
    return scan.findings(assigned_table(result, model, None, ()))


def _most_unusual(curves: xr.Dataset) -> xr.Dataset:
    most = int(np.clip(_UNUSUAL_VALUES // np.prod(curves["signal"].shape[1:]), 10, _UNUSUAL_CURVES))
    return curves.isel(curve=most_unusual(curves, most))
