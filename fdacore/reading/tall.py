"""Tables whose axis runs down a column, loaded whole and compactly."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError
from fdacore.reading import cells, names
from fdacore.reading.context import Context
from fdacore.reading.grid import LEADING, Grid
from fdacore.reading.parts import Array, as_text
from fdacore.reading.roles import Roles


@dataclass(frozen=True)
class Column:
    """Numbers, or text held as a code for each row into the column's distinct texts."""

    name: str
    data: Array
    texts: Array | None = None

    def take(self, rows: Array) -> "Column":
        return Column(self.name, self.data[rows], self.texts)

    def coded(self) -> tuple[Ints, Array]:
        """A code for each row, and the text or number that each code stands for."""
        if self.texts is not None:
            return self.data, self.texts
        codes, numbers = pd.factorize(self.data, use_na_sentinel=False)
        return codes.astype(np.int32), numbers

    def at(self, rows: Array | int) -> Array:
        return self.data[rows] if self.texts is None else self.texts[self.data[rows]]

    def text_at(self, rows: Array) -> Array:
        return as_text(self.at(rows))

    def known(self) -> Array:
        return ~np.isnan(self.data) if self.texts is None else (self.texts != "")[self.data]


def titles_of(columns: dict[int, Column]) -> list[str]:
    """The columns' names by place, so that an option may give a name or a number."""
    return [columns[p].name if p in columns else "" for p in range(max(columns, default=-1) + 1)]


def leading(columns: dict[int, Column]) -> dict[int, Column]:
    """The columns among which ids and times are looked for."""
    return dict(islice(columns.items(), LEADING))


def chosen_columns(columns: dict[int, Column], roles: Roles, context: Context) -> list[int]:
    """The places of the columns that --channel names."""
    titles = titles_of(columns)
    places = {names.require("channel", name, titles): name for name in context.reading.channel}
    for place, name in places.items():
        if place not in columns or columns[place].texts is not None or place in roles.taken:
            raise InputError(f"--channel {name!r} must be a column of numbers with no other role.")
    return list(places)


def load_columns(
    grid: Grid, start: int, titles: list[str], roles: Roles, context: Context
) -> dict[int, Column]:
    """Every column that has a name or a value, by its place."""
    is_number = grid.numeric(start) | grid.blank(start)
    # Columns of curves may be called `sample` too, but then many are.
    ids = [place for place, title in enumerate(titles[:LEADING]) if title in names.ID]
    if any(names.plain(title) == "dark" for title in titles[:LEADING]):
        ids = []  # Beside a spectrometer's `Dark`, `Sample` holds counts.
    is_whole = np.asarray(~(np.nan_to_num(grid.numbers[start:]) % 1).any(axis=0))
    for place in [*(ids if len(ids) <= 3 else []), roles.id, *roles.scored]:
        if place is not None and (is_whole[place] or place in roles.taken):
            is_number[place] &= bool({*roles.scored.get(place, ())} & {*context.reading.target})
    is_number &= ~(grid.blank(start) & [title in names.GROUP for title in titles])
    numeric = np.flatnonzero(is_number).tolist()
    matrices = []
    coded: dict[int, list[pa.Array]] = {int(p): [] for p in np.flatnonzero(~is_number)}
    for batch in grid.table.body(start, numeric, grid.decimal):
        matrices.append(cells.number_matrix(batch, numeric, grid.decimal, context)[0].T)
        for place, chunks in coded.items():
            chunks.append(pc.dictionary_encode(batch[place].combine_chunks(), "encode"))
    if not sum(matrix.shape[1] for matrix in matrices):
        raise InputError("it has a header, but no values below it.")
    matrix = np.concatenate(matrices, axis=1)
    columns = {p: Column(titles[p], values) for p, values in zip(numeric, matrix, strict=True)}
    columns |= {place: _text_column(titles[place], chunks) for place, chunks in coded.items()}
    return {
        place: column
        for place, column in sorted(columns.items())
        if column.name != f"column {place + 1}" or column.known().any()
    }


def _text_column(name: str, chunks: list[pa.Array]) -> Column:
    """Join batches that each have codes of their own. Only distinct cells are ever tidied."""
    texts = [np.append(cells.facts(chunk.dictionary), "") for chunk in chunks]
    codes, distinct = pd.factorize(np.concatenate(texts))
    recodings = np.split(codes.astype(np.int32), np.cumsum([len(text) for text in texts]))
    data = [
        recoding[pc.fill_null(chunk.indices.cast(pa.int32()), -1).to_numpy()]
        for recoding, chunk in zip(recodings, chunks, strict=False)
    ]
    return Column(name, np.concatenate(data), distinct)
