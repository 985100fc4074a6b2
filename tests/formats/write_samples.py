"""Store a small file of each kind in its current format: `python tests/formats/write_samples.py`.

Run it when a format version goes up. Samples that exist stay, and must stay readable. To write
those of an unreleased version again, delete their folder first.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import fdacore
from fdacore.deployments.cli import main
from fdacore.inbox.opening import open_record
from fdacore.storage.versions import FORMAT_VERSIONS

HERE = Path(__file__).parent.absolute()

_SMALL = {"n_basis": 5, "penalty": 1e-4, "options": {"map_shape": "2x2"}}
_AREA = {"options": {"map_shape": "2x2", "transform": "area"}}
# Each model's parameters, and whether it is guided. They hold the states that format 1 lacks.
RECIPES = {
    "fused-gmm": ({"view": "fused", "method": "gmm"}, False),
    "spectrum-area": ({"view": "spectrum", "method": "kmeans"} | _AREA, False),
    "shift-invariant-guided": ({"view": "shift-invariant"}, True),
    "mixed-effects": ({"method": "mixed-effects"}, False),
    "mixed-effects-guided": ({"method": "mixed-effects"}, True),
}


def write_recipes(folder):
    """The new curves include a guided one."""
    folder.mkdir()
    t, classes = np.linspace(0, 1, 10), np.arange(24) % 2
    curves = np.random.default_rng(0).normal(3 + classes[:, None] * t, 0.2).round(2)
    training, new, predictions = curves[:14], curves[[0, *range(14, 24)]], {}
    for name, (parameters, is_guided) in RECIPES.items():
        guide = {row: f"class {classes[row]}" for row in range(4)} if is_guided else None
        model = fdacore.CurveClusterer(2, **_SMALL | parameters).fit(training, guide=guide)
        model.save(folder / f"{name}.nc")
        predictions[name] = model.assign(new)[["cluster", "unit", "confidence", "flags"]]
    pd.DataFrame(new).to_csv(folder / "new.csv", index=False)
    pd.concat(predictions, names=["model"]).droplevel(1).to_csv(folder / "predictions.csv")


def write_samples():
    Path("inbox").mkdir()
    curves = fdacore.simulate((1, 4), 15)["signal"][:, ::3].to_pandas().round(2)
    curves.rename(columns="{:.3f}".format).rename(index="c{}".format).to_csv(
        "inbox/curves.csv", index_label="id"
    )
    options = "--view raw --method kmeans --k 2 --n-basis 5 --map-shape 2x2 --settle 0"
    assert main(["update", "--inbox", "inbox", "--out", "out", *options.split()]) == 0

    with open_record(Path("out")) as record:  # The scratch folder's path is of no use to anyone.
        record.set_fact("inbox", "/data/inbox")
        record.run("VACUUM")

    kept = {
        "model": ["out/model.nc", "inbox/curves.csv", "out/assignments.csv"],
        "result": ["out/models/v1/result.nc", "out/assignments.csv"],
        "inbox": ["out/inbox.sqlite", "out/model.nc", "out/assignments.csv"],
    }
    for kind, version in FORMAT_VERSIONS.items():
        folder = HERE / f"{kind}-{version}"
        if not folder.exists():
            folder.mkdir()
            for file in kept[kind]:
                shutil.copy(file, folder)
            if kind == "model":
                write_recipes(folder / "recipes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_samples()
