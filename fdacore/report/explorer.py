"""The curves that the page's script can find and draw, in a form that keeps the page small."""

from base64 import b64encode
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from fdacore.compute.arrays import Floats, Ints
from fdacore.figures.marks import envelope
from fdacore.figures.style import colour, ink_on
from fdacore.figures.ticks import abscissa_ticks
from fdacore.results.channels import SampledChannel
from fdacore.results.findings import Findings, guide_rows
from fdacore.results.text import shortened

MOST_BYTES = 3_400_000
_MOST_VALUES = 1_500_000
_POINTS = (120, 600)
_LEAST_SAMPLE = 500
_MOST_COLUMNS = 20
_LETTERS = 100
# A value is a byte: one of 255 levels between its row's extremes, or this for a gap.
_GAP = 255


def explorer_data(found: Findings, unit_boxes: Floats) -> tuple[str, Ints]:
    """JSON that is safe inside a script element, and which of the kept curves it holds."""
    order, channels = _by_need(found), len(found.channels)
    count = min(len(order), _MOST_VALUES // (channels * _POINTS[0]))
    while True:
        places = order[:count]
        places = places[np.argsort(found.kept["curve"].to_numpy()[places])]
        points = int(np.clip(_MOST_VALUES // (channels * count), *_POINTS))
        data = _describe(found, places, points) | {"units": unit_boxes.round(4).tolist()}
        text = htmlsafe_json_dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
        size = len(text.encode(errors="replace"))
        if size <= MOST_BYTES or count == 1:
            return text, places
        count = max(int(0.9 * count * MOST_BYTES / size), 1)


def _by_need(found: Findings) -> Ints:
    """The kept curves: those that the page names, some of the sample, the unusual, the rest."""
    few = [rows[:3] for rows in (*found.typical.values(), *found.members.values())]
    named = np.array([found.place_of(row) for row in guide_rows(found.metrics)], int)
    places, listed = np.arange(found.kept.sizes["curve"]), found.unusual[:100]
    every = np.concatenate([*few, named, listed, places[:_LEAST_SAMPLE], found.unusual, places])
    return every[np.sort(np.unique(every, return_index=True)[1])]


def _describe(found: Findings, places: Ints, points: int) -> dict[str, Any]:
    listing, columns = found.listing.iloc[places], found.columns.iloc[places, :_MOST_COLUMNS]
    numbers = found.metrics["clusters"]
    return {
        "complete": len(places) == found.metrics["n_curves"],
        "rows": found.kept["curve"].to_numpy()[places].tolist(),
        "names": [shortened(found.names[place], _LETTERS) for place in places],
        "cluster": listing["cluster"].tolist(),
        "unit": listing["unit"].tolist(),
        "confidence": listing["confidence"].fillna(0).tolist(),
        "flags": listing["flags"].str.replace(" ", ", ").str.replace("_", " ").tolist(),
        "reason": listing["reason"].tolist(),
        "marks": _marks(found, places),
        # Pairs, since an object would put columns named by numbers first.
        "columns": [
            [shortened(str(name), _LETTERS), [shortened(cell, _LETTERS) for cell in cells]]
            for name, cells in columns.items()
        ],
        "clusters": [
            {
                "number": number,
                "title": found.cluster_title(number) if number >= 0 else "Not used",
                "fill": colour(number),
                "ink": ink_on(colour(number)),
            }
            for number in [*numbers, *[-1] * bool(found.metrics["unusable"])]
        ],
        "sparse": found.is_sparse,
        "channels": [_channel(found, channel, places, points) for channel in found.channels],
    }


def _marks(found: Findings, places: Ints) -> dict[int, tuple[int, float]]:
    """For each flagged curve: which of the drawn channels it strays in, and where."""
    if "deviation" not in found.kept:
        return {}
    drawn = [channel.index for channel in found.channels]
    channels, at = (
        found.kept[f"deviation_{name}"].to_numpy()[places] for name in ("channel", "at")
    )
    strays = np.flatnonzero(np.isin(channels, drawn))
    at = found.channels[0].measured.abscissa.scaled(at)
    return {int(i): (drawn.index(channels[i]), float(at[i])) for i in strays}


def _channel(found: Findings, channel: SampledChannel, places: Ints, points: int) -> dict[str, Any]:
    measured, values = channel.measured, found.signal.to_numpy()[places, channel.index]
    values = np.where(np.isinf(values), np.nan, values)
    used = ~np.isnan(values).all(axis=0)
    scaled = measured.abscissa.scaled
    x, values = scaled(measured.x[used]), values[:, used]
    if not found.is_sparse or (~np.isnan(values)).sum(axis=1).max() > points:
        x, values = envelope(x, values, points)
    curves = _packed(values)
    if found.is_sparse:  # Each curve brings its own places, in place of its gaps.
        order = np.argsort(np.isnan(values), axis=1, kind="stable")
        counts = (~np.isnan(values)).sum(axis=1)
        order = order[:, : counts.max()]
        own = np.take_along_axis(values, order, axis=1)
        at = np.where(np.isnan(own), np.nan, x[order])
        curves = [y + at for y, at in zip(_packed(own, counts), _packed(at, counts), strict=True)]
    centres = [channel.centre(name) for name in ("low", "median", "high")]
    thinned = np.unique(np.linspace(0, len(centres[0].x) - 1, _POINTS[1]).round().astype(int))
    ticks, labels = abscissa_ticks(measured.abscissa, measured.x[0], measured.x[-1])
    return {
        "label": shortened(measured.label, _LETTERS),
        "xLabel": shortened(measured.abscissa.label, 40),
        "ends": scaled(measured.x[[-1, 0] if measured.abscissa.descends else [0, -1]]).tolist(),
        "ticks": list(zip(scaled(ticks).tolist(), labels, strict=True)),
        "x": [] if found.is_sparse else x.tolist(),
        "curves": curves,
        "bandX": scaled(centres[0].x[thinned]).tolist(),
        "bands": list(zip(*(_packed(part.values[:, thinned]) for part in centres), strict=True)),
    }


def _packed(rows: Floats, lengths: Ints | None = None) -> list[list[Any]]:
    """Each row as its lowest value, the step between levels, and its levels in base64."""
    low = np.nan_to_num(np.fmin.reduce(rows, axis=1, initial=np.nan))
    step = np.nan_to_num(np.fmax.reduce(rows, axis=1, initial=np.nan) - low) / (_GAP - 1)
    levels = np.round((rows - low[:, None]) / np.where(step, step, 1)[:, None])
    codes = np.nan_to_num(levels, nan=_GAP).astype(np.uint8)
    ends = [None] * len(rows) if lengths is None else lengths
    return [
        [float(f"{start:.10g}"), float(f"{size:.4g}"), b64encode(row[:end].tobytes()).decode()]
        for start, size, row, end in zip(low.tolist(), step.tolist(), codes, ends, strict=True)
    ]
