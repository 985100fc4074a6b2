"""Flows, which only compose tasks."""

import fdacore.tasks  # noqa: F401  It turns off Prefect's usage data, so it comes first.
