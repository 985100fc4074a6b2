"""The figures that the papers' methods must reach, on a few simulations and on all 100."""

from dataclasses import replace

import pytest

from fdacore.papers.measure import measure
from fdacore.papers.papers import TABLES, find_files

STARTS = "random", "kmeans", "ward", "plusplus"
INDEX_VIEWS = {"S1-4": "_.EIHI", "S10-12": "dd2.MEI", "S13-15": "_dd2.MEI"}

# Table, row, least and most Rand index.
SIMULATED = [
    ("S1-4-indices", "`kmeans` on `_.EIHI`", 0.83, 1),
    ("S10-12-indices", "`kmeans` on `dd2.MEI`", 0.90, 1),
    ("S13-15-indices", "`kmeans` on `_dd2.MEI`", 0.965, 1),
    ("S1-4-functional", "L2", 0.825, 1),
    ("S13-15-functional", "L2", 0.905, 1),
    *(("S1-4-test-based", f"`test-based-{start}`", 0.49, 0.52) for start in STARTS),
    *(("S10-12-test-based", f"`test-based-{start}`", 0.49, 0.52) for start in STARTS),
    *(("S13-15-test-based", f"`test-based-{start}`", 0.925, 1) for start in STARTS),
]
# The mean of a few simulations strays by about this much.
draws = pytest.mark.parametrize(
    ("simulations", "slack"), [(8, 0.02), pytest.param(100, 0, marks=pytest.mark.long)]
)


def figure(name, row, simulations=1, files=None, **options):
    """The deciding score of one row."""
    table = TABLES[name]
    (case,) = (case for case in table.cases if case.name == row)
    case = replace(case, options=case.options | options)
    return measure(replace(table, cases=(case,)), files or {}, simulations)["measured"].iloc[-1]


@draws
@pytest.mark.parametrize(("table", "row", "least", "most"), SIMULATED)
def test_simulations(table, row, least, most, simulations, slack):
    assert least - slack <= figure(table, row, simulations) <= most + slack


@draws
@pytest.mark.parametrize("scenario", INDEX_VIEWS)
def test_support_vector_clustering_stays_close_to_kmeans(scenario, simulations, slack):
    where = f"{scenario}-indices", f"`kmeans` on `{INDEX_VIEWS[scenario]}`", simulations
    found = [figure(*where, method=method) for method in ("svc-kmeans", "svc-kernel")]
    assert found == pytest.approx([figure(*where)] * 2, abs=0.02)


@pytest.mark.parametrize(
    ("table", "view", "least", "most"),
    [
        ("tecator-batch", "values", 10.6, 11),
        ("tecator-batch", "d2-unit", 0, 2.2),
        ("tecator-online", "d2", 0, 3.7),
    ],
)
def test_tecator(table, view, least, most):
    assert least <= figure(table, f"`{view}`") <= most


@pytest.mark.parametrize(
    ("table", "row", "least"),
    [
        ("growth", "`kmeans` on `dd2.MEI`", 0.936),
        ("growth", "d_K, K = 2", 0.90),
        ("canadian-weather", "d_K, K = 3", 0.784),
    ],
)
def test_public_sets(table, row, least, public_data):
    assert figure(table, row, files=find_files(public_data)) >= least


def test_31_phoneme_coefficients_cluster_as_well_as_256_values(public_data):
    coefficients, values = (
        figure("phoneme", f"line of 5 units, {features}", files=find_files(public_data))
        for features in ("31 coefficients", "256 values")
    )
    assert coefficients >= values - 0.01 > 0.85
