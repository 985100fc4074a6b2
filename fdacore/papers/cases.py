"""How a paper's table is described."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Data = str | tuple[int, ...]
"""The name of a data set, or the simulation models to draw from."""

LABEL_SCORES = ("purity", "f_measure", "rand")


@dataclass(frozen=True)
class Case:
    """One row of a table."""

    name: str
    options: Mapping[str, Any]
    """As on the command line. By default there is no penalty, and k is the number of classes."""
    published: Mapping[str, float] = field(default_factory=dict)
    vary: tuple[str, Sequence[int]] = ("seed", (0,))
    """An option and its values. The row gives the median over them, and the range."""


@dataclass(frozen=True)
class PaperTable:
    """Every case is run on each of the data."""

    title: str
    data: tuple[Data, ...]
    cases: tuple[Case, ...]
    scores: tuple[str, ...] = LABEL_SCORES
    """The last one decides whether a row is reproduced."""
    note: str = ""

    @property
    def needs(self) -> list[str]:
        """The data sets that the package does not hold."""
        return [data for data in self.data if isinstance(data, str) and data != "tecator"]


def data_name(data: Data) -> str:
    return data if isinstance(data, str) else f"S{data[0]}-{data[-1]}"
