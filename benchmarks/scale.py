"""Whole runs of the command line, from Tecator to millions of curves: time, memory and accuracy.

python -m benchmarks.scale [--inputs FOLDER] [CASE ...]

With no case, all but the two longest. Linux only.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xarray as xr
from pyarrow import csv, parquet

from benchmarks import meter_table
from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import spans
from fdacore.deployments.server import temporary_server
from fdacore.storage.curve_file import CurveFileWriter

FDACORE = str(Path(sys.executable).with_name("fdacore"))
EMPTY_FLOW = [sys.executable, "-c", "from prefect import flow; flow(lambda: None, name='empty')()"]
LONG_CASES = ("10m", "meters-500m")
COSTLIEST = ("--view", "interval-quantiles", "--method", "graph", "--k", "5")
LOAD_AND_KMEANS = """
import sys, time, xarray, sklearn.cluster
start = time.perf_counter()
curves = xarray.load_dataarray(sys.argv[1])
sklearn.cluster.KMeans(5, random_state=int(sys.argv[2])).fit(curves.data)
print(time.perf_counter() - start)
"""
READ = """
import sys, time, fdacore.reading.api
start = time.perf_counter()
fdacore.read(sys.argv[1])
print(time.perf_counter() - start)
"""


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


def write_meters(name: str, million_rows: int, folder: Path) -> Path:
    meter_table.write(folder / name, million_rows * 10**6 // meter_table.N_TIMES)
    return folder / name


INPUTS: dict[str, Callable[[Path], Path]] = {
    "1": partial(write_table, "nc", 1, 96),
    "200": partial(write_table, "nc", 200, 96),
    "100k": partial(write_table, "nc", 100_000, 96),
    "1m": partial(write_table, "nc", 1_000_000, 96),
    "1m-parquet": partial(write_table, "parquet", 1_000_000, 96),
    "1m-csv": partial(write_table, "csv", 1_000_000, 96),
    "10m": partial(write_table, "nc", 10_000_000, 96),
    "wide": partial(write_table, "csv", 500, 20_000),
    "folder": partial(write_folder, 10_000, 200),
    **{f"meters-{name}": partial(write_meters, name, 70) for name in meter_table.CASES},
    "meters-500m": partial(write_meters, "by-time.parquet", 500),
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB"


class Bench:
    """Runs commands in a scratch folder, on a running server, each with an empty cache."""

    def __init__(self, folder: Path, inputs: Path, server: dict[str, str]) -> None:
        self.folder, self.inputs, self.server = folder, inputs, server
        self.environment = os.environ | server  # A LocalCluster would limit later runs' threads.

    def input(self, name: str) -> Path:
        """It lies alone in its folder, and is written if that does not exist."""
        if not (folder := self.inputs / name).exists():
            folder.mkdir(parents=True)
            INPUTS[name](folder)
        return next(folder.iterdir())

    def measure(self, *command: Any, cached: bool = False, **environment: str) -> Cost:
        for name in () if cached else ("home/records", "home/steps", "out"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        variables = {k: v for k, v in (self.environment | environment).items() if v}
        with (self.folder / "output.txt").open("w+") as output:
            start = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=variables, stdout=output, stderr=output
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            if process.returncode:
                raise SystemExit(output.read())
            cpu_seconds = usage.ru_utime + usage.ru_stime
            return Cost(seconds, cpu_seconds, usage.ru_maxrss / 1e6, output.read())

    def run(self, name: str, *options: str) -> Cost:
        known = ("--cut", "day") if name.startswith("meters") else ("--label", "label")
        cost = self.measure(FDACORE, "run", self.input(name), *known, "--out", "out", *options)
        found = json.loads((self.folder / "out" / "metrics.json").read_text())
        steps = ", ".join(f"{step} {own['seconds']:.1f}" for step, own in found["steps"].items())
        print(
            name, *options, f": {cost}; k {found['k']}, ARI {found.get('ari', np.nan):.3f}; {steps}"
        )
        return cost


def example(bench: Bench) -> None:
    """The Tecator example against an empty flow, best of three; then with nothing compiled."""

    def best(command: list[str], **options: Any) -> float:
        return min(bench.measure(*command, **options).seconds for _ in range(3))

    run = [FDACORE, "run", "--example", "tecator"]
    alone: dict[str, Any] = dict.fromkeys(bench.server, "")
    ephemeral = alone | {"PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true"}
    ephemeral |= dict.fromkeys(
        ("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"), os.urandom(9).hex()
    )
    served, temporary = best(EMPTY_FLOW), best(EMPTY_FLOW, **ephemeral)
    cold = alone | {"NUMBA_CACHE_DIR": str(bench.folder / "numba")}
    for name, seconds, empty in (
        ("server running", best(run), served),
        ("server running, cached", best(run, cached=True), served),
        ("temporary server", best(run, **alone), temporary),
        ("temporary server, first run", bench.measure(*run, **cold).seconds, temporary),
    ):
        print(f"Tecator, {name}: {seconds:.2f} s, {seconds / empty:.2f}x {empty:.2f} s")
    print(f"fdacore --help: {best([FDACORE, '--help']):.2f} s")


def million(bench: Bench) -> None:
    """Beyond a small run's time, against loading and one k-means; then in the costliest view."""
    small, plain = (min(bench.run(name).seconds for _ in range(2)) for name in ("200", "1m"))
    # Its time depends much on its start.
    peer = [sys.executable, "-c", LOAD_AND_KMEANS, bench.input("1m")]
    peers = [float(bench.measure(*peer, str(seed)).output) for seed in range(5)]
    print(f"Load and KMeans: {np.round(peers, 1)} s; {(plain - small) / np.median(peers):.1f}x")
    costly = bench.run("1m", *COSTLIEST)
    print(f"The costliest view: {costly.seconds / plain:.1f}x")


def commands(bench: Bench) -> None:
    """`predict`, `update` and `read`, of one curve and of a million."""
    bench.run("100k")
    model = shutil.copy(bench.folder / "out" / "model.nc", bench.folder)
    for name in ("1", "1m"):
        file = bench.input(name)
        print(f"predict {name}: {bench.measure(FDACORE, 'predict', model, file, '--out', 'out')}")
        inbox = ["--inbox", file.parent, "--model", model, "--settle", "0", "--out", "out"]
        print(f"update {name}: {bench.measure(FDACORE, 'update', *inbox)}")
        read = bench.measure(sys.executable, "-c", READ, file)
        print(f"read {name}: {float(read.output):.2f} s after imports, {read.gigabytes:.2f} GB")


def dask(bench: Bench) -> None:
    """The launcher's share of the CPU time, with two workers, on three jobs."""
    from distributed import Client, LocalCluster

    place: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,  # type: ignore[no-untyped-call]
        Client(cluster) as client,  # type: ignore[no-untyped-call]
    ):
        for name, *options in (("1m",), ("1m", *COSTLIEST), ("meters-by-meter.parquet",)):
            before = client.run(time.process_time)
            own = bench.run(name, "--dask", cluster.scheduler_address, *options).cpu_seconds
            others = [now - before[one] for one, now in client.run(time.process_time).items()]
            share = own / (own + sum(others))
            print(f"Workers: {np.round(others, 1)} s of CPU; the launcher has {share:.0%}")


CASES: dict[str, Callable[[Bench], object]] = {
    **{case.__name__: case for case in (example, million, commands, dask)},
    **{name: partial(Bench.run, name=name) for name in INPUTS if name not in ("1", "200")},
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs for next time")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(FDACORE_HOME=str(folder / "home"), PREFECT_HOME=str(folder / "prefect"))
        with temporary_server(lambda: None) as running:
            server = {"PREFECT_API_URL": running.api_url, "PREFECT_API_AUTH_STRING": running.auth}
            bench = Bench(folder, (asked.inputs or folder / "inputs").absolute(), server)
            for case in asked.cases or [case for case in CASES if case not in ("1m", *LONG_CASES)]:
                CASES[case](bench)


if __name__ == "__main__":
    main()
