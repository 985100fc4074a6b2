"""Turn a long table of meter readings into types of day."""

import numpy as np
import pandas as pd

from fdacore.deployments.cli import main

random = np.random.default_rng(0)

# Eight weeks of two shops, which close early on Saturdays and all day on Sundays.
times = pd.date_range("2024-04-01", periods=56 * 48, freq="30min")
hour = times.hour + times.minute / 60
closing = np.array([19, 19, 19, 19, 19, 13, 0])[times.day_of_week]
is_open = (hour >= 8) & (hour < closing)
tables = []
for meter, size in {"north": 10, "south": 11}.items():
    trade = random.normal(1, 0.08, 56).repeat(48)
    load = size * (0.3 + is_open * trade) * random.normal(1, 0.06, len(times))
    tables.append(pd.DataFrame({"meter": meter, "timestamp": times, "kWh": load.round(2)}))
# One reading in a hundred never arrived.
readings = pd.concat(tables).sample(frac=0.99, random_state=random)
readings.sort_values(["timestamp", "meter"]).to_csv("meters.csv", index=False)

if status := main(["run", "meters.csv", "--cut", "day", "--out", "days"]):
    raise SystemExit(status)

days = pd.read_csv("days/assignments.csv")
print(pd.crosstab(days["weekday"], days["cluster"]))
