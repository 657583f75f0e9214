"""The helper process that talks to MLflow. Quick to import, so that it can be started first."""

import os

from tracker.tracking.processes import Helper
from tracker.variables import mirrors


def environment() -> dict[str, str]:
    """What to set before importing MLflow, unless the user has: no telemetry, no long retries."""
    defaults = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_DISABLE_AGENT_HINT": "1",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
        "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # hold no file that may be replaced
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        "PGCONNECT_TIMEOUT": "10",
    }
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def mlflow_helper() -> Helper:
    return Helper("mlflow", environment())


def warm_up() -> None:
    """Begin MLflow's second of imports on a core that is idle while this process does its own."""
    if mirrors():
        mlflow_helper().warm_up(_import_mlflow)


def _import_mlflow() -> None:
    import mlflow  # noqa: F401
