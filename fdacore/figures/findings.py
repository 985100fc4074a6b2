"""All that figures and pages show of a run, whether it lies in files or in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.figures.channels import Channel
from fdacore.results.columns import stored_names
from fdacore.results.metrics import score_clusters
from fdacore.steps.base import Batch
from fdacore.steps.model import Model
from fdacore.steps.smooth import SmoothStep, fitted_curves

SHOWN_CURVES = 5000
SHOWN_CLUSTERS = 24
SHOWN_CHANNELS = 6
ASSIGNED = ("cluster", "unit")
_LEAST_MEMBERS = 20


@dataclass(frozen=True)
class Findings:
    model: Model
    training: Batch
    """The training sample, with its signal and all that the steps computed."""
    metrics: Mapping[str, Any]
    ids_of: Callable[[Ints], Sequence[str]]
    """The ids of some rows of the input."""
    assigned: pd.DataFrame
    """The `ASSIGNED` variables of every curve."""
    labels: "pd.Series[Any] | None"
    targets: Mapping[str, Any]

    @cached_property
    def sample(self) -> Batch:
        """The curves that figures draw: a random sample, with some of even the smallest cluster."""
        usable = fitted_curves(self.training)
        clusters = pd.Series(usable.data["cluster"].to_numpy())
        early = clusters.groupby(clusters).cumcount().to_numpy() < _LEAST_MEMBERS
        early[:SHOWN_CURVES] = True
        return usable if early.all() else usable.take(early)

    @cached_property
    def ids(self) -> Sequence[str]:
        return self.ids_of(self.column("curve"))

    def column(self, name: str) -> Any:
        return self.sample.data[name].to_numpy()

    @cached_property
    def members(self) -> dict[int, Ints]:
        """Each cluster's places in the sample, in random order."""
        clusters = self.column("cluster")
        return {int(number): np.flatnonzero(clusters == number) for number in np.unique(clusters)}

    @cached_property
    def drawn(self) -> dict[int, Ints]:
        """The `members` of as many of the largest clusters as a figure has room for."""
        largest = sorted(self.members, key=lambda cluster: -self.metrics["sizes"][cluster])
        return {cluster: self.members[cluster] for cluster in sorted(largest[:SHOWN_CLUSTERS])}

    def typical(self, cluster: int, count: int) -> list[str]:
        """Ids of the members nearest to the cluster's median in the view."""
        rows = self.members[cluster]
        features = self.sample.features[rows]
        distances = np.linalg.norm(features - np.median(features, axis=0), axis=1)
        return [self.ids[row] for row in rows[np.argsort(distances, kind="stable")[:count]]]

    @cached_property
    def channels(self) -> list[Channel]:
        """The few channels on which the clusters differ most, in that order."""
        view, names = self.model.choice.recipe.view, self.sample.step(SmoothStep).channels
        # Each is measured as a copy that is dropped at once, so that many take no more memory.
        shares = [self._share(Channel(self.sample, index, view)) for index in range(len(names))]
        order = np.argsort(np.negative(shares), kind="stable")[:SHOWN_CHANNELS]
        return [Channel(self.sample, int(index), view) for index in order]

    def channel(self, name: str | None) -> Channel:
        names = self.sample.step(SmoothStep).channels
        if name is None:
            return self.channels[0]
        if name not in names:
            raise InputError(f"There is no channel {name!r}; the channels are {', '.join(names)}.")
        return Channel(self.sample, names.index(name), self.model.choice.recipe.view)

    def _share(self, channel: Channel) -> float:
        compared = len(self.members) > 1 and self.sample.data.sizes["channel"] > 1
        return channel.difference.share if compared else 0.0


class FittedInMemory(Protocol):
    """What `CurveClusterer.fit` leaves on the estimator."""

    model_: Model
    sample_: Batch
    result_: xr.Dataset
    metrics_: dict[str, Any]


Fitted: TypeAlias = FittedInMemory | Findings


def findings_of(fitted: Fitted, label: str | None = None, targets: Sequence[str] = ()) -> Findings:
    """`label` and `targets` name columns of the curves; by default those in the options do."""
    if isinstance(fitted, Findings):
        return fitted
    if not hasattr(fitted, "sample_"):
        raise InputError("Figures need the curves, which a model holds only after `fit`.")
    result, reading = fitted.result_, fitted.model_.asked.reading
    names = stored_names(result)

    def column(name: str) -> Any:
        if name not in names:
            known = ", ".join(names) or "none"
            raise InputError(f"The curves have no column {name!r}; their columns are: {known}.")
        return result[names[name]].to_numpy()

    def numbers(name: str) -> Floats:
        if (values := column(name)).dtype.kind != "f":
            raise InputError(f"The column {name!r} holds text, but a target must hold numbers.")
        return np.asarray(values)

    label = label or reading.label
    labels = None if label is None else pd.Series(column(label))
    known = {name: numbers(name) for name in targets or reading.target}
    return Findings(
        fitted.model_,
        fitted.sample_,
        fitted.metrics_ | score_clusters(result, labels, known),
        lambda rows: result["id"].to_numpy()[rows].tolist(),
        pd.DataFrame({name: result[name].to_numpy() for name in ASSIGNED}),
        labels,
        known,
    )
