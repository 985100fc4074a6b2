"""What a column's name says about it, and which column an option means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from fdacore.errors import InputError, listed


class Words:
    """A family of column names: `name in family`."""

    def __init__(self, anywhere: str = "", alone: str = "") -> None:
        """`anywhere` lists words that may stand among others, `alone` those that may not."""
        options = [rf"\b(?:{'|'.join(anywhere.split())})\b"] if anywhere else []
        options += [f"^(?:{'|'.join(alone.split())})$"] if alone else []
        self._pattern = re.compile("|".join(options))

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.search(plain(name)))


WAVELENGTH = Words(
    r"wave.?leng\w* wellenl\w+ longueur.d.onde longitud.de.onda", "wl wvl lambda λ nm"
)
WAVENUMBER = Words(r"wave.?num\w* wellenzahl\w* raman.?shift", "wn cm.1 1.cm")
TIME = Words(
    r"times? time.?stamps? date.?time dates? datum zeit\w* uhrzeit fecha tiempo temps tijd "
    "elapsed event.name 时间 時間 日期 日時 время дата",
    "yyyymmdd t ts dt utc tstp data hora heure",
)
# These can be an axis, but are just as often a fact about a curve.
MAYBE_TIME = Words(
    "",
    r"(age|year|month|week|day|hour|minute|min|second|sec|ms|visit|jahr|tag|stunde)s?(.of.\w+)? "
    r"(age|year|month|week|day|hour)s?.[a-z]+(.[a-z]+)? h hh doy period timepoint "
    "study.day (a|lb|vs|eg|qs|pc)dy a?visit.?n(o|um|umber)?",
)
DATE = Words("date datum date.?time time.?stamp yyyymmdd")
ELAPSED = Words("", r"(days|weeks|months|years)(.\w+)* age(.\w+)* study.day (a|lb|vs|eg|qs|pc)dy")
MAYBE_AXIS = Words(
    "",
    "x step frame cycle depth position distance freq frequency ppm m.z mz energy angle 2.?theta "
    "pixel band point argvals?",
)
ID = Words(
    r"id ids identifier \w{3,}(?<!ac)(?<!lip)(?<!sol)(?<!qu)(?<!flu)(?<!hum)(?<!gr)(?<!val)id",
    r"(sample|subject|patient|participant|child|animal|curve|series|spectrum|station|site|location|"
    r"meter|sensor|device|customer|household|well|file|gene|probe|individual|person|specimen)s?"
    r"(.?(name|no|nr|number|code))? names? stn pid uid sid mpan mprn nmi .*serial.(no|number)",
)
GROUP = Words(
    "",
    "labels? class(es)? groups? category type species variety cultivar treatment condition sex "
    "gender strain diagnosis target cluster batch rep replicate run trial plate",
)
CHANNEL = Words(
    "",
    "(parameter|param|variable|channel|measure|measurement|metric|pollutant|element|indicator|"
    "analyte|quantity|register|datatype)(.(name|code|id))? paramcd ..test(cd)? "
    "(read|reading|measure|measurement|data|value|energy|consumption|signal).(type|category)",
)
UNIT = Words("", r"(\w+.)?units? units?.of.\w+ uom einheit ..(or|st)resu avalu")
QUANTITY = Words(
    r"values?\d* absorbance transmittance reflectance intensity counts signal",
    "y abs a r t od od.?600 load kwh kw reading response aval ..stresn",
)
CODE = Words("type code mode state kind")
END = Words("end ending bis fin")
FLAG = Words("flags? quality qc status")
BOOKKEEPING = Words(
    "flags? quality qc status", r"index unnamed.\d+ row.?(names?)? record index.level.\d+ amt"
)
TOTAL = Words("", "(grand.)?totals? sum summe gesamt mean average avg median sd std stdev")
TOTAL_ROW = r"(?i)^((grand )?totals?|sum|summe|mean|average):?$"
SPREAD_ROW = r"(?i)^(sd|se|sem|std|st ?dev|median|min|max|cv|n)\.?:?$"
BLANK = Words("blanks? control ctrl neg negative water buffer medium media")
SPREAD = Words("sd se sem std stdev stderr err error esd sigma uncertainty")
WELL = Words("", r"[a-p]\d\d?")
TEMPERATURE = Words("temp temperature", r"t\s.*\d{3}\b.* t")
# The words before the numbers of headers such as `wl1` and `sample1`.
POINT_PREFIX = Words("", "band channel ch pixel px point f freq bin hh slot interval")
CURVE_PREFIX = Words("", "s rep replicate run trial scan spec mt")

_UNITS = {
    "wavelength": {"nm": "nm", "nanometers": "nm", "μm": "µm", "um": "µm", "micrometers": "µm"},
    "wavenumber": dict.fromkeys(["cm 1", "1 cm"], "cm-1"),
    "time": {
        **dict.fromkeys(["s", "sec", "secs", "seconds"], "s"),
        **dict.fromkeys(["min", "mins", "minute", "minutes"], "min"),
        **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], "h"),
        **dict.fromkeys(["d", "day", "days"], "d"),
        **{unit + s: unit + "s" for unit in ("week", "month", "year") for s in ("", "s")},
        "ms": "ms",
    },
}
_REPLICATE_MARK = re.compile(
    r"(?i)(?<=\S)(?:[ _.-]+(?:(?:r|rep|replicate|scan)[ _.-]?)?\d+|[ _.-]+[a-z]| ?\(\d+\))$"
)
_LAST_WORD = re.compile(r"(?P<site>.{1,200}?)(?P<mark>[-_ .:/](?:[(\[].{1,20}|[^\W\d_][^\W_]*))")
_FIRST_WORD = re.compile(r"(?P<mark>[^\W\d_][^\W_]*[-_ .:/])(?P<site>.+)")
_MOST_MARKS = 8
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


def _words(name: str) -> str:
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:200]))
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name as lower-case words, without what it has in brackets."""
    return _words(_BRACKETS.sub(" ", name)) or _words(name)


def bracketed(name: str) -> str:
    """The units in a name such as `Load [MWh]`."""
    found = _BRACKETS.search(name)
    return found[1].strip() if found else ""


def is_known(name: str) -> bool:
    """Whether a cell reads as the name of a column."""
    return bool(axis_rank(name)) or any(name in family for family in (ID, GROUP, QUANTITY))


def is_spectral(name: str) -> bool:
    return name in WAVELENGTH or name in WAVENUMBER


def axis_rank(name: str) -> int:
    """How surely a name means an axis, from 0 (not at all) to 3."""
    if is_spectral(name) or plain(name) == "wave":
        return 3
    return 2 if name in TIME else int(name in MAYBE_TIME or name in MAYBE_AXIS)


def is_caption(cell: str) -> bool:
    """Whether a cell names an axis, and not one place on it, as `Time 3` does."""
    return not re.search(r"\d", cell.partition("(")[0]) and axis_rank(cell) > 1


def axis_meaning(caption: str) -> tuple[str, str]:
    """The axis name and units that a caption implies. Units count first: captions do err."""
    words = _words(caption)
    for name, spellings in _UNITS.items():
        for spelling, units in spellings.items():
            if f" {words}".endswith(f" {spelling}"):
                return name, units
    families = {"wavelength": [WAVELENGTH], "wavenumber": [WAVENUMBER], "time": [TIME, MAYBE_TIME]}
    named = (name for name, kinds in families.items() if any(caption in kind for kind in kinds))
    return next(named, "x"), bracketed(caption)


def stem(name: str) -> str:
    """A name without its number or letter: `meter 1` and `meter B` give `meter`, `B7` nothing."""
    return re.sub(r"(\b[a-z])?\d+|(?<= )[a-z]\b|^[a-h]$", "", _words(name)).strip()


def specimen(scan: str) -> str:
    """An id without its replicate's mark: `F7_2`, `F7-b`, `F7 rep2` and `F7 (2)` give `F7`."""
    return scan[:-40] + _REPLICATE_MARK.sub("", scan[-40:])


def are_alike(names: Iterable[str]) -> bool:
    return len(set(map(stem, names))) == 1


def find(wanted: str, names: Sequence[str]) -> int | None:
    """The place of a name: as spelt, in any case, without its units, or by its number from 1."""
    if wanted in names:
        return list(names).index(wanted)
    for shorten in (_words, lambda name: _words(re.split(r"[(\[]", name)[0])):
        places = [place for place, name in enumerate(names) if shorten(name) == _words(wanted)]
        if len(places) == 1:
            return places[0]
    is_number = re.fullmatch("[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names)
    return int(wanted) - 1 if is_number else None


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of the names that a pattern such as `*_kWh` stands for. A name is no pattern."""
    if "*" not in wanted or wanted in names:
        return []
    # Brackets hold units here, and not a choice of letters.
    pattern = wanted.lower().replace("[", "[[]")
    return [place for place, name in enumerate(names) if fnmatchcase(name.lower(), pattern)]


def crossed(names: Sequence[str]) -> list[str]:
    """If each of many sites has the same few columns, as `M7_kWh` and `M7_kvarh`: patterns."""
    for split, form in ((_LAST_WORD, "*{}"), (_FIRST_WORD, "{}*")):
        found = [match for name in names if (match := split.fullmatch(name))]
        sites = Counter(match["site"] for match in found)
        marks = [match["mark"] for match in found if sites[match["site"]] > 1]
        n_marks = len(set(marks))
        is_crossed = 1 < n_marks <= _MOST_MARKS and len(marks) >= max(0.9 * len(names), 3 * n_marks)
        # `north_1, north_2, ..., south_1` are all sites.
        if is_crossed and (marks[0] != marks[1] or not all(site.isdigit() for site in sites)):
            return list(map(form.format, dict.fromkeys(marks)))
    return []


def require(option: str, wanted: str, names: Sequence[str]) -> int:
    """The place of the name that an option gives."""
    place = find(wanted, names)
    if place is None:
        raise InputError(f"--{option} {wanted!r} is not among: {listed(list(names), 30)}.")
    return place


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat."""
    seen: dict[str, int] = {}
    result = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
