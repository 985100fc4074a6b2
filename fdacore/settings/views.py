"""The table of views: what is compared when curves are clustered."""

from dataclasses import dataclass

from fdacore.settings.entry import Entry


@dataclass(frozen=True)
class ViewEntry(Entry):
    """Its fit takes one channel's `Smoothed` sample and returns a `View`."""

    needs_values: bool = False
    """The view reads the sampled values, so smoothing must pass them on."""


_FUNCTIONS = "fdacore.views.coordinates:fit_coordinates"
_PROFILE = "fdacore.views.profiles:fit_profile"
_ROUGHNESS = "fdacore.views.roughness"
_VALUES = "fdacore.views.coordinates:fit_values"

COORDINATE_VIEWS: dict[str, ViewEntry] = {
    "raw": ViewEntry("their smoothed values, level included", _FUNCTIONS),
    "centered": ViewEntry(
        "their rise and fall about their own mean level", _FUNCTIONS, {"center": True}
    ),
    "standardized": ViewEntry(
        "their shape, whatever their level and size (SNV, the standard normal variate)",
        _FUNCTIONS,
        {"center": True, "scale": "rms"},
    ),
    "d1": ViewEntry("their slope (first derivative)", _FUNCTIONS, {"order": 1}),
    "d2": ViewEntry("their curvature (second derivative)", _FUNCTIONS, {"order": 2}),
    "d1-unit": ViewEntry(
        "the pattern of their slope, whatever its size", _FUNCTIONS, {"order": 1, "scale": "norm"}
    ),
    "d2-unit": ViewEntry(
        "the pattern of their curvature, whatever its size",
        _FUNCTIONS,
        {"order": 2, "scale": "norm"},
    ),
    "balanced": ViewEntry(
        "their smoothed values, with small ways of differing given more weight",
        "fdacore.views.linear:fit_balanced",
    ),
    "multiscale": ViewEntry(
        "their values, slope and curvature together, at fine and coarse scales",
        "fdacore.views.linear:fit_multiscale",
    ),
    "slope-ranks": ViewEntry(
        "how steep they are at each point beside the other curves",
        _PROFILE,
        {"count": 20},
    ),
    "curvature-ranks": ViewEntry(
        "how sharply they bend at each point beside the other curves",
        _PROFILE,
        {"count": 20, "signals": (4,)},
    ),
    "quantiles": ViewEntry(
        "the range of their values, slopes and curvatures, wherever these occur",
        _PROFILE,
        {"count": 20, "signals": (0, 1, 2), "stretches": ((1, 16),), "squash": False},
    ),
    "texture": ViewEntry(
        "the range of values, slopes and curvatures in each stretch, whatever their exact place",
        _PROFILE,
        {"count": 15, "signals": tuple(range(7)), "stretches": ((4, 3), (2, 6), (1, 12))},
    ),
    "convolutions": ViewEntry(
        "how often small patterns occur in them, wherever that is (MiniRocket's convolutions)",
        f"{_ROUGHNESS}:fit_convolutions",
        needs_values=True,
    ),
    "shape-convolutions": ViewEntry(
        "how often small patterns occur in them, whatever their level and size",
        f"{_ROUGHNESS}:fit_convolutions",
        {"shape_only": True},
        needs_values=True,
    ),
    "interval-quantiles": ViewEntry(
        "the range of their measured values, steps and frequencies in long and short stretches",
        f"{_ROUGHNESS}:fit_interval_quantiles",
        needs_values=True,
    ),
    "spectrum": ViewEntry(
        "how strongly they oscillate at each frequency (the log periodogram)",
        f"{_ROUGHNESS}:fit_spectrum",
        needs_values=True,
    ),
    "dtw": ViewEntry(
        "their values, allowing for differences in timing (dynamic time warping)",
        "fdacore.views.phase:fit_warping",
        {"order": 0},
        needs_values=True,
    ),
    "dtw-slopes": ViewEntry(
        "their slopes, allowing for differences in timing (derivative dynamic time warping)",
        "fdacore.views.phase:fit_warping",
        {"order": 1},
        needs_values=True,
    ),
    "shift-invariant": ViewEntry(
        "their shape, whatever its place along the axis (correlation at the best shift)",
        "fdacore.views.phase:fit_correlation",
        needs_values=True,
    ),
    "fused": ViewEntry(
        "their values, slopes, patterns and timing together",
        "fdacore.views.fused:fit_fused",
        {"names": ("multiscale", "texture", "convolutions", "interval-quantiles", "dtw")},
        needs_values=True,
    ),
    "values": ViewEntry("their measured values, unsmoothed", _VALUES, needs_values=True),
    "values-centered": ViewEntry(
        "their unsmoothed values about their own mean level",
        _VALUES,
        {"center": True},
        needs_values=True,
    ),
    "values-standardized": ViewEntry(
        "the shape of their unsmoothed values, whatever their level and size (SNV)",
        _VALUES,
        {"center": True, "standardize": True},
        needs_values=True,
    ),
}

_ORDERS = {
    "_": (0,),
    "d": (1,),
    "d2": (2,),
    "_d": (0, 1),
    "_d2": (0, 2),
    "dd2": (1, 2),
    "_dd2": (0, 1, 2),
}
_INDICES = {"EIHI": ("EI", "HI"), "EIHIMEI": ("EI", "HI", "MEI"), "MEI": ("MEI",)}

# Name -> its columns, as (derivative order, index). One MEI alone is a single number: no view.
INDEX_VIEWS: dict[str, tuple[tuple[int, str], ...]] = {
    f"{prefix}.{suffix}": tuple((order, index) for order in orders for index in indices)
    for suffix, indices in _INDICES.items()
    for prefix, orders in _ORDERS.items()
    if len(orders) * len(indices) > 1
}


def describe_view(name: str) -> str:
    """Words that complete "the curves are compared on ..."."""
    if name in COORDINATE_VIEWS:
        return COORDINATE_VIEWS[name].description
    words = ("level", "slope", "curvature")
    parts = dict.fromkeys(words[order] for order, _ in INDEX_VIEWS[name])
    return f"how they rank among the other curves in {' and '.join(parts)}"
