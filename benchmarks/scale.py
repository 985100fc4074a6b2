"""Whole runs of the command line, from Tecator to millions of curves: time, memory and accuracy.

python -m benchmarks.scale [CASE ...]; with no case, all but `10m`. Linux only.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import xarray as xr
from pyarrow import csv, parquet

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import spans
from fdacore.deployments.server import temporary_server
from fdacore.storage.curve_file import CurveFileWriter

FDACORE = str(Path(sys.executable).with_name("fdacore"))
MEMORY_CAP = 4_000_000_000
EMPTY_FLOW = [sys.executable, "-c", "from prefect import flow; flow(lambda: None, name='empty')()"]


def planted(n_curves: int, n_points: int) -> Iterator[tuple[Floats, Ints]]:
    """Chunks of five groups of unequal size, whose peak lies at different places."""
    random, x = np.random.default_rng(0), np.linspace(0, 1, n_points)
    for span in spans(n_curves, 2_000_000 // n_points):
        n = span.stop - span.start
        group = random.choice(5, n, p=[0.35, 0.25, 0.2, 0.15, 0.05])
        place = 0.2 + 0.15 * group + random.normal(0, 0.015, n)
        peaks = random.lognormal(0, 0.2, (n, 1)) * np.exp(-(((x - place[:, None]) / 0.08) ** 2))
        noise = random.normal(0, 0.2, (n, 1)) + random.normal(0, 0.1, (n, n_points))
        yield (peaks + noise).round(3), group


def write_table(suffix: str, n_curves: int, n_points: int, folder: Path) -> Path:
    path, chunks = folder / f"curves.{suffix}", planted(n_curves, n_points)
    if suffix == "nc":
        with CurveFileWriter(path) as file:
            for values, group in chunks:
                coords = {"time": np.arange(float(n_points)), "label": ("curve", group)}
                signal = (("curve", "time"), values, {"coordinates": "label"})
                file.append(xr.Dataset({"signal": signal}, coords))
        return path
    schema = pa.schema([("label", pa.int64()), *((str(x), pa.float64()) for x in range(n_points))])
    with (csv.CSVWriter if suffix == "csv" else parquet.ParquetWriter)(path, schema) as writer:
        for values, group in chunks:
            writer.write_table(pa.table([group, *values.T], schema=schema))
    return path


def write_folder(n_curves: int, n_points: int, folder: Path) -> Path:
    x = np.arange(n_points) + 400
    rows = (row for chunk in planted(n_curves, n_points) for row in zip(*chunk, strict=True))
    for number, (values, group) in enumerate(rows):
        path = folder / "spectra" / f"group {group}" / f"{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("nm,absorbance\n" + "".join(map("{},{}\n".format, x, values)))
    return folder / "spectra"


CASES: dict[str, Callable[[Path], Path]] = {
    "10k": partial(write_table, "nc", 10_000, 96),
    "100k": partial(write_table, "nc", 100_000, 96),
    "1m": partial(write_table, "nc", 1_000_000, 96),
    "1m-parquet": partial(write_table, "parquet", 1_000_000, 96),
    "1m-csv": partial(write_table, "csv", 1_000_000, 96),
    "10m": partial(write_table, "nc", 10_000_000, 96),
    "wide": partial(write_table, "csv", 500, 20_000),
    "folder": partial(write_folder, 10_000, 200),
}


def measure(command: list[str], folder: Path, environment: dict[str, str]) -> tuple[float, float]:
    """Seconds, and the peak resident memory in GB."""
    with (folder / "output.txt").open("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output
        )
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            output.seek(0)
            raise SystemExit(output.read())
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def example(folder: Path, server: dict[str, str]) -> None:
    """The Tecator example against an empty flow, best of three."""

    def best(command: list[str], environment: dict[str, str], cached: bool = True) -> float:
        times = []
        for _ in range(3):
            if not cached:
                shutil.rmtree(folder / "home" / "records", ignore_errors=True)
            times.append(measure(command, folder, environment)[0])
        return min(times)

    run = [FDACORE, "run", "--example", "tecator"]
    alone = {"PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true"}
    alone["PREFECT_SERVER_API_AUTH_STRING"] = alone["PREFECT_API_AUTH_STRING"] = os.urandom(9).hex()
    served, temporary = best(EMPTY_FLOW, server), best(EMPTY_FLOW, alone)
    print("| Tecator example | fdacore | empty flow | ratio | target |\n|---|---|---|---|---|")
    for name, seconds, empty, target in (
        ("server running", best(run, server, cached=False), served, 4),
        ("server running, cached", best(run, server), served, 2),
        ("temporary server", best(run, {}, cached=False), temporary, 1.6),
    ):
        print(f"| {name} | {seconds:.1f} s | {empty:.1f} s | {seconds / empty:.2f} | {target} |")
    print(f"\n`fdacore --help`: {best([FDACORE, '--help'], {}):.2f} s\n")


def large(case: str, folder: Path, server: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        own = Path(name)
        command = [FDACORE, "run", str(CASES[case](own)), "--label", "label", "--out", "out"]
        seconds, memory = measure(command, own, server | {"FDACORE_HOME": str(own / "home")})
        found = json.loads((own / "out" / "metrics.json").read_text())
    steps = ", ".join(f"{name} {step['seconds']:.1f}" for name, step in found["steps"].items())
    cost = f"{seconds:.1f} s | {memory:.2f} GB"
    print(f"| {case} | {cost} | {found['k']} | {found['ari']:.3f} | {steps} |")


def main(cases: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.pop("PREFECT_API_URL", None)
        os.environ.update(FDACORE_HOME=str(folder / "home"), PREFECT_HOME=str(folder / "prefect"))
        with temporary_server(lambda: None) as running:
            server = {"PREFECT_API_URL": running.api_url, "PREFECT_API_AUTH_STRING": running.auth}
            if "example" in cases:
                example(folder, server)
            print("| input | time | memory | k | ARI | seconds a step |\n|---|---|---|---|---|---|")
            for case in cases:
                if case != "example":
                    large(case, folder, server)


if __name__ == "__main__":
    main(sys.argv[1:] or ["example", *(case for case in CASES if case != "10m")])
