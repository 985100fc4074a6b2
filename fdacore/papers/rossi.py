"""The figures of Rossi, Conan-Guez and El Golli, "Clustering Functional Data with the SOM"."""

from fdacore.papers.cases import Case, PaperTable

_LINE = {"method": "som", "k": 10, "n_basis": 50}
_ONLINE = {"map_algorithm": "online", "map_end_width": 0.1}
_FAT_ERRORS = {
    "raw": {"fat_rmse": 10.8},
    "values": {"fat_rmse": 10.8},
    "centered": {"fat_rmse": 6.74},
    "values-centered": {"fat_rmse": 6.82},
    "standardized": {"fat_rmse": 5.88},
    "values-standardized": {"fat_rmse": 5.93},
    "d1": {"fat_rmse": 4.08},
    "d2": {"fat_rmse": 3.01},
    "d2-unit": {},
}

_BATCH_TABLE = PaperTable(
    "Tecator: batch SOM",
    ("tecator",),
    (
        *(Case(f"`{view}`", _LINE | {"view": view}, fat) for view, fat in _FAT_ERRORS.items()),
        Case("`d2-unit`, last width 1", _LINE | {"view": "d2-unit", "map_end_width": 1}),
    ),
    ("fat_rmse",),
    "A line of 10 units on 50 B-splines, 100 epochs, the width falling from 3 to 0.5. The `values`"
    " views are the paper's multivariate baseline. Batch training is deterministic, whereas each"
    " published figure is one run of the online rule: see the next table. `d2-unit` is not in the"
    " paper, and its last width of 1 was picked by looking at the fat values.",
)

_ONLINE_TABLE = PaperTable(
    "Tecator: online SOM, median of 20 seeds",
    ("tecator",),
    (
        *(
            Case(f"`{view}`", _LINE | _ONLINE | {"view": view}, fat, ("seed", range(20)))
            for view, fat in _FAT_ERRORS.items()
        ),
        Case(
            "`d2` by finite differences",
            _LINE | _ONLINE | {"view": "d2", "derivatives": "differences"},
            _FAT_ERRORS["d2"],
            ("seed", range(20)),
        ),
    ),
    ("fat_rmse",),
    "The paper's rule, the width falling from 3 to 0.1; the paper gives no schedule. Its figures"
    " for centred curves and for `d2` lie at or past the lucky end of the seeds' range, so a"
    " typical run does not reach them. Its gaps between functional and multivariate views are too"
    " small to tell from the effect of the seed and the schedule.",
)

_PHONEME_TABLE = PaperTable(
    "Phoneme: 31 spline coefficients against 256 values",
    ("phoneme",),
    tuple(
        Case(f"{words}, {features}", {"view": view, "n_basis": 31, "method": method, "k": k})
        for words, method, k in (
            ("line of 10 units", "som", 10),
            ("line of 5 units", "som", 5),
            ("`kmeans`", "kmeans", 5),
        )
        for view, features in {"raw": "31 coefficients", "values": "256 values"}.items()
    ),
    note="The paper gives no figure, but says that the coefficients classify slightly better. On a"
    " stratified sample of 1,400 curves they cluster as well as the values, and no better.",
)

TABLES = {
    "tecator-batch": _BATCH_TABLE,
    "tecator-online": _ONLINE_TABLE,
    "phoneme": _PHONEME_TABLE,
}
