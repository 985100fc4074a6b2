"""Reading a utility's long table (meter, time, value) into days: time and peak memory.

python -m benchmarks.meter_table [MILLIONS OF ROWS] [CASE...]

Each case is set against pyarrow's own pass over the same file.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from fdacore.compute.arrays import Floats, Ints

CASES = ("by-meter.parquet", "by-time.parquet", "clocks-off.parquet", "by-meter.csv")
N_TIMES = 48 * 365


def write(path: Path, n_meters: int) -> None:
    rng = np.random.default_rng(0)
    ids = pa.array([f"m{meter:06}" for meter in range(n_meters)])
    offsets = rng.integers(-899, 900, n_meters) * ("clocks-off" in path.name)
    sizes, peaks = rng.lognormal(0, 0.4, n_meters), rng.choice([7.5, 13, 19], n_meters)
    schema = pa.schema({"meter": pa.string(), "time": pa.timestamp("s"), "kWh": pa.float64()})
    is_text = path.suffix == ".csv"
    with (pyarrow.csv.CSVWriter if is_text else pq.ParquetWriter)(path, schema) as writer:
        for start in range(0, n_meters * N_TIMES, 1_000_000):
            rows = np.arange(start, min(start + 1_000_000, n_meters * N_TIMES))
            by_time = "by-time" in path.name
            meter, step = np.divmod(rows, n_meters)[::-1] if by_time else np.divmod(rows, N_TIMES)
            seconds = 1_704_067_200 + 1800 * step + offsets[meter]
            loads = sizes[meter] * _load(step, peaks[meter], rng)
            columns = [ids.take(meter), seconds.astype("M8[s]"), loads.round(3)]
            writer.write_table(pa.table(columns, schema=schema))


def _load(step: Ints, peak_hour: Floats, rng: np.random.Generator) -> Floats:
    """A base load and one daily peak, with much noise and a spike now and then."""
    usual = 0.15 + np.exp(-(((step % 48 / 2 - peak_hour) / 2) ** 2))
    spikes = np.maximum(100 * rng.random(len(step)) - 98, 0)
    return np.asarray(usual * rng.lognormal(0, 0.35, len(step)) + spikes)


def measure(path: Path) -> None:
    from fdacore.reading.api import open_curves
    from fdacore.settings.reading import Reading

    start, wall = time.process_time(), time.perf_counter()
    source = open_curves([path], Reading(cut="day"))
    for _ in source.chunks():
        pass
    own, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start, wall = time.process_time(), time.perf_counter() - wall
    is_text = path.suffix == ".csv"
    for _ in pyarrow.csv.open_csv(path) if is_text else pq.ParquetFile(path).iter_batches():
        pass
    ratio, read = own / (time.process_time() - start), source.summary()
    shape = f"{read.n_curves:,} x {read.n_points}"
    cost = f"{wall:.1f} s, {own:.1f} s of CPU ({ratio:.1f}x pyarrow's), {peak / 1e6:.2f} GB"
    print(f"{path.name}: {shape}, {cost}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(Path(sys.argv[2]))
    else:
        for case in sys.argv[2:] or CASES:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, case), int(float((*sys.argv, 70)[1]) * 1e6 / N_TIMES))
                subprocess.run([sys.executable, __file__, "--measure", Path(folder, case)])
