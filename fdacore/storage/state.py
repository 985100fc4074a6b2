"""What a fit learns, and its form in NetCDF: arrays as variables, the rest as JSON. No pickles."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import xarray as xr

Built = TypeVar("Built")


@dataclass(frozen=True)
class StateRecord:
    """A state's tag and fields, with a record in the place of each inner state."""

    tag: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class State:
    """Base of every learnt state: a frozen dataclass that saves itself.

    Fields hold arrays, numbers, strings, None, other states, or tuples of these, and among them
    every number on which a prediction depends. A class that is saved names its tag, as in
    `class Map(State, tag="map")`. Tags and field names are part of the model's file format.
    """

    tag: ClassVar[str]
    by_tag: ClassVar[dict[str, type["State"]]] = {}

    def __init_subclass__(cls, tag: str | None = None) -> None:
        if tag is not None:
            cls.tag, known = tag, State.by_tag.setdefault(tag, cls)
            if known.__module__ != cls.__module__ or known.__name__ != cls.__name__:
                raise TypeError(f"{known.__name__} already has the tag {tag!r}")

    def remembered(self, key: Hashable, build: Callable[[], Built]) -> Built:
        """A table that follows from the fields: built on first use, and never saved."""
        tables: dict[Hashable, Built] = self.__dict__.setdefault("_tables", {})
        if key not in tables:
            tables[key] = build()
        return tables[key]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_dataset(self) -> xr.Dataset:
        arrays: dict[str, xr.Variable] = {}
        layout = _flatten(self, "state", arrays)
        return xr.Dataset(arrays, attrs={"layout": json.dumps(layout)})

    @classmethod
    def from_record(cls, record: StateRecord) -> Self:
        state = _build(record)
        if not isinstance(state, cls):
            raise TypeError(f"expected a {cls.__name__}, found {type(state).__name__}")
        return state


def read_record(stored: xr.Dataset) -> StateRecord:
    """A saved state as plain data, which a migration can change before any class is involved."""
    record: StateRecord = _read(json.loads(stored.attrs["layout"]), stored)
    return record


def _flatten(value: Any, name: str, arrays: dict[str, xr.Variable]) -> Any:
    if isinstance(value, State):
        parts = {
            field.name: _flatten(getattr(value, field.name), f"{name}.{field.name}", arrays)
            for field in fields(value)
        }
        # Not an inherited tag, which would be loaded as the parent class.
        return {"kind": vars(type(value))["tag"], "fields": parts}
    if isinstance(value, np.ndarray):
        arrays[name] = xr.Variable([f"{name}.dim{axis}" for axis in range(value.ndim)], value)
        return {"array": name}
    if isinstance(value, tuple):
        return [_flatten(item, f"{name}.{place}", arrays) for place, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _read(layout: Any, stored: xr.Dataset) -> Any:
    if isinstance(layout, list):
        return tuple(_read(item, stored) for item in layout)
    if not isinstance(layout, dict):
        return layout
    if "array" in layout:
        return stored[layout["array"]].to_numpy()
    parts = {name: _read(part, stored) for name, part in layout["fields"].items()}
    return StateRecord(layout["kind"], parts)


def _build(value: Any) -> Any:
    if isinstance(value, StateRecord):
        parts = {name: _build(part) for name, part in value.fields.items()}
        return State.by_tag[value.tag](**parts)
    return tuple(map(_build, value)) if isinstance(value, tuple) else value
