"""The tree of settings as the flat options that users type, and back."""

import difflib
import shlex
import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from fdacore.errors import InputError
from fdacore.settings.base import Section
from fdacore.settings.tree import Recipe, Settings


class Option(NamedTuple):
    path: tuple[str, ...]
    field: FieldInfo

    @property
    def words(self) -> str:
        """What it does, and the values that it takes."""
        words = " ".join((self.field.description or "").split())
        kinds = (self.field.annotation, *get_args(self.field.annotation))
        choices = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        if len(choices) > 1:
            words += f" One of: {', '.join(f'`{choice}`' for choice in choices)}."
        return words


def _list_options() -> dict[str, Option]:
    options = {}
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            prefix = "map_" if name == "map" else ""
            for inner, inner_field in type(field.default).model_fields.items():
                options[prefix + inner] = Option((name, inner), inner_field)
        else:
            options[name] = Option((name,), field)
    return options


OPTIONS = _list_options()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def make_settings(options: Mapping[str, Any]) -> Settings:
    """Settings from flat options. A wrong one is refused by name."""
    tree: dict[str, Any] = {}
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(_unknown(name))
        path, field = OPTIONS[name]
        # pydantic would take true for the number 1.
        if isinstance(value, bool) and not isinstance(field.default, bool):
            value = str(value).lower()
        if isinstance(field.default, tuple) and not isinstance(value, tuple | list):
            value = (value,)
        branch = tree.setdefault(path[0], {}) if len(path) > 1 else tree
        branch[path[-1]] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise InputError(_explain(error)) from None


def options_of(settings: Recipe) -> dict[str, Any]:
    """The options that differ from their defaults."""
    values = {
        name: reduce(getattr, path, settings)
        for name, (path, _) in OPTIONS.items()
        if hasattr(settings, path[0])
    }
    return {name: value for name, value in values.items() if value != OPTIONS[name].field.default}


def typed_options(settings: Recipe) -> str:
    """The command-line options that give these settings, quoted for a shell."""
    words = []
    for name, value in options_of(settings).items():
        for item in value if isinstance(value, tuple) else (value,):
            text = f"{item:.15g}" if isinstance(item, float) else str(item)
            if item is True:
                words.append(flag(name))
            else:
                words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return shlex.join(words)


def read_config(file: Path) -> dict[str, Any]:
    """The options in a TOML file, where they may stand flat or under their section's heading."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{file}: cannot read it as a TOML file in UTF-8: {error}") from None
    names = {option.path: name for name, option in OPTIONS.items()}
    options = {}
    for key, value in table.items():
        if isinstance(value, dict):
            for inner, item in value.items():
                options[names.get((key, inner.replace("-", "_")), f"{key}.{inner}")] = item
        else:
            options[key.replace("-", "_")] = value
    try:
        make_settings(options)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return options


def _unknown(name: str) -> str:
    close = difflib.get_close_matches(name.rpartition(".")[2], OPTIONS, 1)
    hint = f"Did you mean '{close[0]}'?" if close else f"The settings are: {', '.join(OPTIONS)}."
    return f"There is no setting '{name}'. {hint}"


def _explain(error: ValidationError) -> str:
    faults = error.errors()
    first = faults[0]["loc"]
    name = next((name for name, (path, _) in OPTIONS.items() if first[: len(path)] == path), None)
    if name is None:
        return faults[0]["msg"].removeprefix("Value error, ")
    path = OPTIONS[name].path
    # A field of several types fails once for each of them.
    wants = dict.fromkeys(
        fault["msg"].removeprefix("Value error, ").removeprefix("Input should be ").split(", un")[0]
        for fault in faults
        if fault["loc"][: len(path)] == path
    )
    lead = "" if faults[0]["type"] == "value_error" else "it should be "
    return f"{flag(name)} ({name}) cannot be {faults[0]['input']!r}: {lead}{' or '.join(wants)}."
