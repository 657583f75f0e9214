"""The database and the store, and models and datasets by name."""
