"""Fill a page's template. All text is escaped."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fdacore.errors import counted
from fdacore.figures.style import colour, ink_on
from fdacore.results.text import number, percent, shortened


class Script(NamedTuple):
    code: str
    hash: str
    """For the page's content security policy, which then lets no other script run."""


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def script(name: str) -> Script:
    code = files("fdacore.report").joinpath(name).read_text(encoding="utf-8")
    return Script(code, "sha256-" + b64encode(sha256(code.encode()).digest()).decode())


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
        "number": number,
        "percent": percent,
        "shortened": lambda text, most=120: shortened(str(text), most),
    }
    return environment
