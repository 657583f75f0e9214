"""Studies: models to get, and grids of evaluations on them, from one TOML file."""
