"""Store a small file of each kind in its current format: `python tests/formats/write_samples.py`.

Run it when a format version goes up. Samples that exist stay, and must stay readable. To write
those of an unreleased version again, delete their folder first.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import fdacore
from fdacore.deployments.cli import main
from fdacore.inbox.opening import open_record
from fdacore.storage.versions import FORMAT_VERSIONS

HERE = Path(__file__).parent.absolute()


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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_samples()
