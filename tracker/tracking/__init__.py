"""The queue, the worker, studies and the MLflow mirror."""
