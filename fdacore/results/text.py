"""Numbers and names as people read them. This module imports nothing heavy."""

import math
from collections.abc import Callable, Sequence

CHANNEL_LETTERS = 30
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def percent(share: float) -> str:
    """Rounding never turns a few into none, or most into all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def number(value: float, digits: int = 3) -> str:
    """To `digits` significant digits, with all those before the point: `0.0123`, `12,345`."""
    if not math.isfinite(value):
        return ""
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if not -5 < int(exponent) < 12:
        return f"{float(mantissa):g}{power_of_ten(int(exponent))}"
    text = f"{value:,.{max(digits - 1 - int(exponent), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def numbers_apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers, with enough digits to show how they differ."""
    gap = abs(first - second) / (max(abs(first), abs(second)) or 1)
    digits = min(max(3, 1 - math.floor(math.log10(gap))), 12) if gap else 3
    return number(first, digits), number(second, digits)


def power_of_ten(exponent: int) -> str:
    return "\N{MULTIPLICATION SIGN}10" + str(exponent).translate(_SUPERSCRIPTS)


def joined(words: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def spanned(values: Sequence[float], written: Callable[[float], str]) -> str:
    """`1 to 5`, or `1` if both ends read the same."""
    return " to ".join(dict.fromkeys([written(min(values)), written(max(values))]))


def with_units(name: str, units: str) -> str:
    return f"{name} ({units})" if units and units.rstrip("s") != name.lower().rstrip("s") else name


def shortened(text: str, most: int) -> str:
    """On one line. The middle goes, since similar names differ at their start or their end."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def shortened_apart(names: Sequence[str], most: int) -> list[str]:
    """Short names that still differ. Long ones first lose the words that all of them have."""
    if max(map(len, names)) > most and len(names) > 1:
        common = set.intersection(*(set(name.split()) for name in names))
        names = [
            " ".join(word for word in name.split() if word not in common) or name for name in names
        ]
    short = [shortened(name, most) for name in names]
    if len(set(short)) == len(short):
        return short
    return [f"{shortened(name, most - 4)} ({place})" for place, name in enumerate(names, 1)]
