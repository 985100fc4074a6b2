"""Axes from labels such as `850`, `X850`, `850 nm`, `wl1`, `00:15` and `Jan`."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fdacore.compute.arrays import Floats
from fdacore.reading import names
from fdacore.reading.cells import is_infinite, matches, to_numbers, voted_mark
from fdacore.reading.dates import MOMENT, MONTHS, moments, past_midnight
from fdacore.reading.parts import Array, Axis

EITHER_WAY = (
    "the curves could run along each row or down each column. "
    "Say which: --layout rows (one curve a row) or --layout columns (one curve a column)."
)
_NUMBERED = re.compile(
    r"(.*?)((?:(?<![^\s_(=X])-)?\d+:\d\d|(?:(?<![^\s_(=X])-)?\d+(?:[.,]\d+)?)"
    r"(\D*(?:cm\^?-1|1/cm)\W*|\D*)"
)
_MONTH = re.compile(f"({'|'.join(MONTHS)})(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?", re.I)
_HOURS = {
    "sec": 1 / 3600,
    "min": 1 / 60,
    "h": 1,
    "day": 24,
    "week": 168,
    "month": 730.5,
    "year": 8766,
}
_BASELINE = re.compile(r"(.+) (?:pre|base|baseline|bl)")
_VISIT_WORD = re.compile(r" (?:[dwmytv]|day|wk|week|mo|month|year|visit)s?$")
_SHORT_PERIODS = {"wks?": "weeks", "mos?|mths?": "months", "yrs?": "years"}
_ARM = re.compile(r"_arm_\d+$")
"""REDCap ends the name of each visit so."""
_SPAN = r"(\d+(?:\.\d+)?)[\s_]?(sec|min|h|day|week|month|year)(?:ond|ute|our|r)?s? ?"


@dataclass(frozen=True)
class Labels:
    """The cells of a header or column that spell an axis."""

    places: dict[str, list[int]]
    """The cells of each channel: headers `x1..x9, y1..y9` make two."""
    axis: Axis
    affix: str = ""
    """The words around the numbers."""

    @property
    def cells(self) -> list[int]:
        return [place for places in self.places.values() for place in places]

    @property
    def points(self) -> Floats:
        return as_numbers(self.axis.values)

    def under(self, titles: Array) -> "Labels | None":
        """The labels as channels, if they come again under each name of another header."""
        groups: dict[str, list[int]] = defaultdict(list)
        title = ""
        for point, cell in enumerate(self.cells if len(self.places) == 1 else ()):
            groups[title := titles[cell] or title].append(point)  # Merged cells are blank.
        first, *others = [self.axis.values[points] for points in groups.values()] or [np.empty(0)]
        if len(first) < 2 or not others or not all(np.array_equal(own, first) for own in others):
            return None
        places = {name: np.take(self.cells, points).tolist() for name, points in groups.items()}
        return replace(
            self, places=places, axis=self.axis.take(np.array(next(iter(groups.values()))))
        )

    def covers(self, n_numeric: int) -> bool:
        """Whether the labels are enough of a table's columns of numbers to be its axis."""
        return len(self.axis.values) >= 3 and 3 * len(self.cells) >= n_numeric

    @property
    def names_points(self) -> bool:
        """Whether the labels themselves say that they are places on an axis."""
        return (
            self.axis.name != "x"
            or names.is_spectral(self.affix)
            or (self.affix in names.POINT_PREFIX)
        )

    @property
    def names_curves(self) -> bool:
        return self.affix in names.ID or self.affix in names.CURVE_PREFIX


def read_labels(cells: Array, decimal: str, order: str | None = None) -> Labels | None:
    """The largest family of labels that differ only in a number or a time."""
    text = pa.array(cells, pa.string())
    decimal = voted_mark(text) or decimal  # A header is text, so it may keep a mark of its own.
    numbers = to_numbers(text, decimal)
    families: dict[str, list[int]] = defaultdict(list)
    spelt = cells.copy()
    is_number, is_moment = ~(np.isnan(numbers) | is_infinite(numbers)), matches(text, MOMENT)
    for place, cell in enumerate(cells):
        if is_number[place] or (cell and is_moment[place]):
            families[":" if is_moment[place] else ""].append(place)
        elif month := _MONTH.fullmatch(cell):
            spelt[place] = str(MONTHS.index(month[1].lower()) + 1)
            families["month"].append(place)
        elif len(cell) < 100 and (found := _NUMBERED.fullmatch(cell)):
            spelt[place] = found[2].replace(",", ".")
            if found[1] == "X.":  # R's name for a negative number.
                spelt[place] = f"-{spelt[place]}"
            suffix = "sec" if found[3].strip() == "s" else found[3]
            families[" ".join(f"{found[1]} {suffix}".split()).strip(" _.-")].append(place)
    if len(families.get(":", ())) < 3:  # A row's own date or two.
        families.pop(":", None)
    if not families:
        return None
    affix, places = max(families.items(), key=lambda family: len(family[1]))
    if len(places) < 500 and (mixed := _durations(cells)) and {*places} < {*mixed.cells}:
        return mixed
    channels = {k: v for k, v in families.items() if np.array_equal(spelt[v], spelt[places])}
    if baselines := _baselines(cells, spelt, channels):
        spelt[list(baselines.values())] = "0"
        channels = {name: sorted([baselines[name], *own]) for name, own in channels.items()}
        places = channels[affix]
    axis = _axis(spelt[places], affix, decimal if affix == "" else "point", order)
    if axis is None:
        return None
    if baselines and axis.name == "x":  # The `m` of `bdi_2m` may be minutes or months.
        axis = replace(axis, name="time")
    return Labels(channels if len(channels) > 1 else {"": places}, axis, affix.strip(":"))


def _baselines(cells: Array, spelt: Array, channels: dict[str, list[int]]) -> dict[str, int]:
    """Each channel's time 0, as `bdi_pre` before `bdi_2m, bdi_4m`. None unless all have one."""
    found = {}
    for name, (first, *others) in channels.items():
        numbered = _NUMBERED.fullmatch(cells[first]) if name.strip(":") else None
        points = to_numbers(pa.array(spelt[[first, *others]], pa.string()), "point")
        if not (numbered and (points > 0).all()):
            return {}
        marker = _VISIT_WORD.sub("", names.plain(numbered[1]))
        for place in range(first):
            if (named := _BASELINE.fullmatch(names.plain(cells[place]))) and named[1] == marker:
                found[name] = place
    return found if len(set(found.values())) == len(channels) else {}


def _durations(cells: Array) -> Labels | None:
    """Times in a mixture of units: `Baseline`, `30 min`, `1 h 30 min`, `Week 2`."""
    hours: dict[int, float] = {}
    units = []
    for place, cell in enumerate(cells):
        text = re.sub(r"^(day|week|month|year)[\s_]?(\d+)$", r"\2 \1", _ARM.sub("", cell.lower()))
        if text in ("baseline", "birth") or re.fullmatch(f"(?:{_SPAN}){{1,3}}", text[:40]):
            spans = re.findall(_SPAN, text)
            hours[place] = sum(float(number) * _HOURS[unit] for number, unit in spans)
            units += [unit for _, unit in spans[:1]]
    if not units or len(set(hours.values())) < len(hours):
        return None
    unit = max(_HOURS, key=units.count)
    values = np.array(list(hours.values())) / _HOURS[unit]
    return Labels({"": list(hours)}, Axis(values.round(9), *names.axis_meaning(unit)), unit)


def _axis(spelt: Array, affix: str, decimal: str, order: str | None) -> Axis | None:
    if all(re.fullmatch(r"([01]\d|2[0-4])[0-5][05]", cell) for cell in spelt) and (
        min(spelt) <= "0100" and max(spelt) >= "2300"
    ):
        spelt = np.array([f"{cell[:2]}:{cell[2:]}" for cell in spelt], dtype=object)
    numbers = to_numbers(pa.array(spelt, pa.string()), decimal)
    if np.isnan(numbers).any():
        axis = moments(spelt, order)
        return axis if axis is None or axis.is_calendar else past_midnight(axis)
    for short, period in _SHORT_PERIODS.items():
        if re.search(rf"\b({short})$", names.plain(affix)):
            return Axis(numbers, "time", period)
    axis = captioned(Axis(numbers), "" if affix in names.CURVE_PREFIX else affix)
    # `wl1, wl2, ...` counts an instrument's channels; it does not give their wavelengths.
    is_count = axis.name.startswith("wave") and counts_up(numbers)
    return Axis(numbers) if is_count else replace(axis, long_name="")


def captioned(axis: Axis, caption: str) -> Axis:
    """The axis with the name and units that its caption gives, unless it has its own."""
    if axis.name != "x":
        return axis
    name, units = names.axis_meaning(caption)
    return replace(axis, name=name, units=units, long_name=caption)


def as_numbers(values: Array) -> Floats:
    """Numbers as they are, and datetime64 as microseconds."""
    if values.dtype.kind != "M":
        return values
    return np.where(np.isnat(values), np.nan, values.astype("datetime64[us]").astype(float))


def counts_up(values: Floats) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..., in any order."""
    ordered = np.sort(values)
    return len(values) > 1 and ordered[0] in (0, 1) and bool((np.diff(ordered) == 1).all())


def is_even(values: Floats) -> bool:
    """Whether the values, once sorted, nearly all lie one same step apart."""
    steps = np.diff(np.sort(values))
    if len(steps) < 2 or (usual := np.median(steps)) <= 0:
        return False
    return bool(np.mean(np.abs(steps - usual) <= 0.02 * usual) >= 0.9)


def is_monotone(values: Floats, share: float = 1.0) -> bool:
    """Whether at least this share of the steps go the same way."""
    steps = np.diff(values)
    return len(steps) > 0 and bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= share)


def is_ordered(values: Floats) -> bool:
    """Whether values could be an axis: rising, falling, evenly spaced, or sorted as text."""
    if is_monotone(values, 0.95) or (len(values) > 5 and is_even(values)):
        return True
    text = [f"{value:.15g}" for value in values]
    return len(set(text)) == len(text) > 5 and text == sorted(text)


def smooth_ways(values: Floats) -> tuple[bool, bool]:
    """Whether the values are smooth along the rows, and down the columns."""
    across, down = roughness(values), roughness(values.T)
    # A few columns can look mildly smooth by chance; that counts for nothing against a clear case.
    limit = 0.35 if min(across, down) < 0.15 else 0.6
    return across < limit, down < limit


def roughness(lines: Floats) -> float:
    """How much neighbours along a line differ, against cells a third of the line apart."""
    apart = lines.shape[1] // 3 + 1
    near, far = np.abs(np.diff(lines, axis=1)), np.abs(lines[:, apart:] - lines[:, :-apart])
    near, far = near[~np.isnan(near)], far[~np.isnan(far)]
    can_tell = lines.shape[1] >= 5 and len(near) and far.any()
    return float(near.mean() / far.mean()) if can_tell else 1.0
