"""Real exports, against readings made without this package."""

import pytest

from fdacore.reading.api import read

# File, options, curves, points, whether the file's axis descends, first value, missing values.
EXPORTS = [
    ("honey_two_header_rows.csv", {}, 165, 450, True, -0.0397, 0),
    ("abs_plastic_columns.csv", {}, 500, 228, False, 1454, 0),
    ("peach_wl_headers.csv", {}, 50, 600, False, -1.0323552, 0),
    ("raman_labspec_series.txt", {}, 168, 1024, False, 499, 0),
    ("growth_three_header_rows.csv", {}, 33, 153, False, 0.087116836, 0),
    ("lac_promoters.xlsx", {"channel": "OD"}, 24, 85, False, 0.139, 0),
    ("birds_avantes", {}, 102, 401, False, 5.7453, 0),
    ("sediment_opus_dpt", {}, 20, 1882, True, 0.00014, 0),
    ("uvvis_five_blocks.jdx", {}, 5, 176, True, -0.0061360598, 0),
    ("ftir_compressed.jdx", {}, 1, 3951, True, 82.25, 0),
    ("smard_load_15min.csv", {"cut": "day", "channel": "Netzlast"}, 151, 96, False, 12103, 1858),
    ("no2_stations_long.csv", {}, 3, 1033, False, 25, 1031),
    ("cf_dsg_timeseries.nc", {}, 2, 25, False, 10, 0),
    ("ahccd_stations_noleap.nc", {"channel": "tasmax"}, 3, 23360, False, -1.1, 1271),
    ("Coffee_TRAIN.tsv", {}, 28, 286, False, -0.51841899, 0),
]
LONG = {
    "canadian_temp_precip": (35, 2),
    "gait": (39, 2),
    "basic_motions": (80, 6),
    "japanese_vowels": (640, 12),
    "bone_density": (261, 1),
    "cd4": (366, 1),
    "pbc": (312, 3),
    "dti_rcst": (142, 1),
}


@pytest.mark.parametrize("export", EXPORTS, ids=lambda export: export[0])
def test_exports(export, public_data):
    name, options, n_curves, n_points, descends, first, n_missing = export
    signal = read(public_data / "files" / name, **options)["signal"]
    assert signal.shape == (n_curves, n_points)
    assert signal.values[0, -1 if descends else 0] == pytest.approx(first)
    assert signal.isnull().sum() == n_missing


@pytest.mark.parametrize("name", LONG)
def test_long_sets(name, public_data):
    curves = read(public_data / "long" / f"{name}.csv", label="label")
    assert (curves.sizes["curve"], curves.sizes.get("channel", 1)) == LONG[name]
