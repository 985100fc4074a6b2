"""One thin cached Prefect task a step, and the store of their files.

Tasks import their numerics when they run, so that a cached run loads none.
"""

import os

# Prefect sends usage data unless told otherwise before its first import.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
