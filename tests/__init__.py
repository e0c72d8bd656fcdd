"""The environment of all tests, set before anything imports MLflow."""

import os
import time

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", MLFLOW_ALLOW_FILE_STORE="true")
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["TZ"] = "UTC"  # the zone of the recorded runs' servers
time.tzset()
