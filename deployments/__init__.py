"""Every way to launch the flows."""

import fdacore.tasks  # noqa: F401  It turns off Prefect's usage data, so it comes first.
