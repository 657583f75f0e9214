"""Models carry params, tags, a note, metrics, a group and a step, and may outlive their vectors."""

import json

import sqlalchemy as sa
from alembic import op

revision = "tracker_0010"
down_revision = "tracker_0009"

NOT_PARAMS = ("name", "corpus_digest", "digests", "vocab_of", "sha256", "encoding")
SUBWORD_OPTIONS = ("buckets", "min_n", "max_n")


def upgrade() -> None:
    for table in ("models", "runs"):
        op.add_column(table, sa.Column("tags", sa.JSON(), nullable=False, server_default="[]"))
        op.add_column(table, sa.Column("note", sa.Text()))
    for name in ("params", "metrics"):
        op.add_column("models", sa.Column(name, sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("models", sa.Column("model_group", sa.Text()))
    op.add_column("models", sa.Column("step", sa.Integer()))
    op.add_column("models", sa.Column("made_by", sa.Integer()))
    op.add_column(
        "models", sa.Column("has_vectors", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.create_index("ix_models_model_group", "models", ["model_group"])
    op.execute("""
        UPDATE models SET made_by = (
            SELECT MAX(r.id) FROM runs r WHERE r.model_id = models.id AND r.dataset_id IS NULL
        )
    """)
    fill_params(op.get_bind())


def fill_params(connection: sa.Connection) -> None:
    """From the description that came with a model, or the options that it was made with."""
    as_json = (sa.column(name, sa.JSON) for name in ("details", "params"))
    models = sa.table("models", *map(sa.column, ["id", "name", "dim", "made_by"]), *as_json)
    runs = sa.table("runs", sa.column("id"), sa.column("spec", sa.JSON))
    query = sa.select(models, runs.c.spec).outerjoin(runs, runs.c.id == models.c.made_by)
    found: dict[str, dict[str, object]] = {}
    for model in connection.execute(query.order_by(models.c.id)).all():
        params = flattened(model.details | (model.spec or {}))
        if "corpus_digest" in (model.spec or {}):
            params["corpus"] = model.spec["corpus"].rpartition("/")[2]
            before, _, after = model.spec["window"].partition("+")
            params["window"] = int(before) if before == after else model.spec["window"]
            for name in () if model.spec["subwords"] else SUBWORD_OPTIONS:
                del params[name]
        inherited = found.get(params["parent"], {}) if model.spec and "parent" in params else {}
        found[model.name] = params = inherited | params | {"dim": model.dim}
        connection.execute(models.update().where(models.c.id == model.id).values(params=params))


def flattened(values: dict[str, object], prefix: str = "") -> dict[str, object]:
    flat = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
        elif value is not None and prefix + name not in NOT_PARAMS:
            is_list = isinstance(value, list)
            flat[prefix + name] = json.dumps(value, ensure_ascii=False) if is_list else value
    return flat
