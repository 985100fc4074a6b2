"""The report's figures. Each takes a fitted `CurveClusterer` and returns a matplotlib figure."""

from pkgutil import resolve_name as _resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fdacore.figures.checks import k_evidence as k_evidence
    from fdacore.figures.checks import smoothing as smoothing
    from fdacore.figures.curves import clusters as clusters
    from fdacore.figures.curves import differences as differences
    from fdacore.figures.curves import overview as overview
    from fdacore.figures.indices import index_scatter as index_scatter
    from fdacore.figures.indices import outliers as outliers
    from fdacore.figures.maps import unit_curves as unit_curves
    from fdacore.figures.maps import unit_distances as unit_distances
    from fdacore.figures.maps import unit_targets as unit_targets

_MODULES = {
    "overview": "curves",
    "clusters": "curves",
    "differences": "curves",
    "unit_curves": "maps",
    "unit_targets": "maps",
    "unit_distances": "maps",
    "index_scatter": "indices",
    "outliers": "indices",
    "k_evidence": "checks",
    "smoothing": "checks",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fdacore.figures' has no attribute {name!r}")
    return _resolve_name(f"fdacore.figures.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
