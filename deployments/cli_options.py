"""The tree of settings as command-line options."""

from collections.abc import Iterable
from dataclasses import field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from fdacore.settings.options import OPTIONS, Option, make_settings, read_config
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Settings

Config = Annotated[Path | None, Parameter(help="TOML file of settings; options override it.")]

_TITLES = {"reading": "Reading", "smoothing": "Smoothing", "map": "Map", "tuning": "Methods"}
_GROUPS = {section: Group.create_ordered(title) for section, title in _TITLES.items()}


def _as_field(name: str, option: Option) -> tuple[str, Any, Any]:
    """Taken as text, since the settings check their own values and explain their own refusals."""
    default, words = option.field.default, option.words
    if default not in (None, ()) and not isinstance(default, bool):
        words += f" Default: {default}."
    kind = {bool: bool, tuple: list[str]}.get(type(default), str)
    parameter = Parameter(
        help=words,
        group=_GROUPS.get(option.path[0]),
        negative=(),
        allow_leading_hyphen=True,
        show_default=False,
    )
    return name, Annotated[kind | None, parameter], field(default=None)


def _flat(title: str, names: Iterable[str]) -> Any:
    fields = [_as_field(name, OPTIONS[name]) for name in names]
    flat = make_dataclass(title, fields, kw_only=True)
    flat.__module__ = __name__  # cyclopts does not unfold a class of the standard library.
    return Annotated[flat | None, Parameter(name="*")]


if TYPE_CHECKING:
    AllOptions = Any
    GridOptions = Any
    ReadingOptions = Any
else:
    AllOptions = _flat("AllOptions", OPTIONS)
    GridOptions = _flat("GridOptions", (name for name in OPTIONS if name not in ("view", "method")))
    ReadingOptions = _flat("ReadingOptions", Reading.model_fields)


def settings_from(options: Any, config: Path | None = None, **defaults: Any) -> Settings:
    """The command line overrides the TOML file, which overrides `defaults`."""
    return make_settings(defaults | named_options(options, config))


def named_options(options: Any, config: Path | None) -> dict[str, Any]:
    typed = (
        {name: value for name, value in vars(options).items() if value is not None}
        if options
        else {}
    )
    return (read_config(config) if config else {}) | typed
