"""Fill a page's template. All text is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fdacore.errors import counted
from fdacore.figures.style import colour, ink_on, shortened


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def percent(share: float) -> str:
    """Rounding never turns a few into none, or most into all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fdacore.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "colour": colour,
        "counted": counted,
        "grouped": "{:,}".format,
        "ink_on": ink_on,
        "percent": percent,
        "shortened": lambda text, most=120: shortened(str(text), most),
    }
    return environment
