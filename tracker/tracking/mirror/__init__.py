"""MLflow as a mirror of the database: it can lag or be lost, and is rebuilt from there."""
