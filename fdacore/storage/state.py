"""What a fit learns, and its form in NetCDF: arrays as variables, the rest as JSON. No pickles."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import xarray as xr

Built = TypeVar("Built")


@dataclass(frozen=True)
class State:
    """Base of every learnt state: a frozen dataclass that saves itself.

    Fields hold arrays, numbers, strings, None, other states, or tuples of these. Class and field
    names are part of the model's file format.
    """

    kinds: ClassVar[dict[str, type["State"]]] = {}

    def __init_subclass__(cls) -> None:
        known = State.kinds.setdefault(cls.__name__, cls)
        if known.__module__ != cls.__module__:
            raise TypeError(f"{known.__module__} already has a state named {cls.__name__}")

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
    def from_dataset(cls, stored: xr.Dataset) -> Self:
        state = _restore(json.loads(stored.attrs["layout"]), stored)
        if not isinstance(state, cls):
            raise TypeError(f"expected a {cls.__name__}, found {type(state).__name__}")
        return state


def _flatten(value: Any, name: str, arrays: dict[str, xr.Variable]) -> Any:
    if isinstance(value, State):
        parts = {
            field.name: _flatten(getattr(value, field.name), f"{name}.{field.name}", arrays)
            for field in fields(value)
        }
        return {"kind": type(value).__name__, "fields": parts}
    if isinstance(value, np.ndarray):
        arrays[name] = xr.Variable([f"{name}.dim{axis}" for axis in range(value.ndim)], value)
        return {"array": name}
    if isinstance(value, tuple):
        return [_flatten(item, f"{name}.{place}", arrays) for place, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _restore(layout: Any, stored: xr.Dataset) -> Any:
    if isinstance(layout, list):
        return tuple(_restore(item, stored) for item in layout)
    if not isinstance(layout, dict):
        return layout
    if "array" in layout:
        return stored[layout["array"]].to_numpy()
    parts = {name: _restore(part, stored) for name, part in layout["fields"].items()}
    return State.kinds[layout["kind"]](**parts)
