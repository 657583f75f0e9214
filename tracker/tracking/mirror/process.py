"""The helper process that talks to MLflow. Quick to import, so that it can be started first."""

import os
import sys
from importlib import import_module

from tracker.tracking.processes import Helper
from tracker.variables import mirrors

UNNEEDED = ("pandas", "pyarrow", "scipy")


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
    }
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def mlflow_helper() -> Helper:
    return Helper("mlflow", environment())


def warm_up() -> None:
    """Begin MLflow's seconds of imports on a core that is idle while this process does its own."""
    if mirrors():
        mlflow_helper().warm_up(import_mlflow)


def import_mlflow() -> None:
    """As its skinny edition would, without the libraries that only logging models needs."""
    hidden = {name: None for name in UNNEEDED if name not in sys.modules}
    sys.modules.update(hidden)  # type: ignore[arg-type]  # None makes an import fail
    try:
        import_module("mlflow.store.tracking.sqlalchemy_store")
    finally:
        for name in hidden:
            del sys.modules[name]
