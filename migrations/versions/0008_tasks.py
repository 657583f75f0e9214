"""Runs that can be read without their code, and scores that a smaller vocabulary cannot win."""

import hashlib
import json
import re

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "tracker_0008"
down_revision = "tracker_0007"

SET_METHODS = ("3cosavg", "3cosavg-local", "lrcos", "3cosavg-insample")
# An identity now leaves out the options that have their default.
DEFAULTS = {
    **{"seed": 0, "features": "vectors", "unseen": False, "keep": True},
    **{"vocab_of": [], "drop_components": 0, "matrix": "in", "top": None, "pool_lemmas": False},
    **{"algorithm": "cbow", "subwords": False, "dim": 300, "window": "5+5", "epochs": 5},
    **{"min_count": 5, "negative": 5, "sample": 0.001, "buckets": 2_000_000},
    **{"min_n": 3, "max_n": 6, "lemmas": True},
}
SCORES = """
    UPDATE analogy_results SET
        strict_accuracy = CAST(correct AS DOUBLE PRECISION) / NULLIF(questions, 0),
        coverage = CAST(answerable AS DOUBLE PRECISION) / NULLIF(questions, 0);
    UPDATE analogy_runs SET
        coverage = CAST(answerable AS DOUBLE PRECISION) / questions,
        strict_accuracy = (
            SELECT AVG(s.strict_accuracy) FROM analogy_results s
            WHERE s.run_id = analogy_runs.run_id
        );
    UPDATE classification_runs SET strict_accuracy = coverage / words * (
        SELECT COALESCE(SUM(c.words), 0) FROM confusions c
        WHERE c.run_id = classification_runs.run_id AND c.label = c.predicted
    );
    UPDATE similarity_runs SET coverage = CAST(covered AS DOUBLE PRECISION) / pairs
"""
METRICS = {
    "analogy_runs": "accuracy categories hits_at_5 hits_at_10 mrr accuracy_unexcluded questions",
    "classification_runs": "weighted_f1 macro_f1 majority_f1 spelling_f1 words",
    "similarity_runs": "spearman pearson",
}


def upgrade() -> None:
    op.add_column("runs", sa.Column("version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("runs", sa.Column("request", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("method", sa.Text(), nullable=False, server_default=""))
    op.add_column("runs", sa.Column("seed", sa.BigInteger()))
    op.add_column("runs", sa.Column("traits", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("categories", sa.Column("category_group", sa.Text()))
    for table in ("analogy_runs", "analogy_results", "classification_runs", "similarity_runs"):
        op.add_column(table, sa.Column("strict_accuracy", sa.Double()))
        if table != "classification_runs":
            op.add_column(table, sa.Column("coverage", sa.Double()))
    op.create_table(
        "run_metrics",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "metric"),
        sqlite_with_rowid=False,
    )
    connection = op.get_bind()
    describe_runs(connection)
    for statement in SCORES.split(";"):
        op.execute(statement)
    score_similarity(connection)
    for table, metrics in METRICS.items():
        for metric in ("strict_accuracy", "coverage", *metrics.split()):
            op.execute(
                f"INSERT INTO run_metrics (run_id, metric, value) "
                f"SELECT run_id, '{metric}', {metric} FROM {table} WHERE {metric} IS NOT NULL"
            )
    move_facts_of_made_models(connection)
    hide_tokens_in_origins(connection)
    allow_any_kind_of_dataset(connection)


def describe_runs(connection: sa.Connection) -> None:
    plain = "id", "kind", "identity", "request", "method", "seed", "mirrored"
    runs = sa.table(
        "runs", *map(sa.column, plain), sa.column("spec", sa.JSON), sa.column("traits", sa.JSON)
    )
    for run_id, kind, spec in connection.execute(
        sa.select(runs.c.id, runs.c.kind, runs.c.spec)
    ).all():
        spec |= spec.pop("training", {}) | spec.pop("recipe", {})
        given = {
            name: value
            for name, value in spec.items()
            if name != "corpus" and (name, value) not in DEFAULTS.items()
        }
        identity = hashlib.sha256(json.dumps([kind, 1, given], sort_keys=True).encode()).hexdigest()
        method, traits = "", {}
        if kind == "analogies":
            method = spec["method"]
            traits = {"pairwise": method not in SET_METHODS, "leaks": method == "3cosavg-insample"}
        if kind == "classify":
            parts = spec["classifier"], given.get("features"), spec["unseen"] and "unseen"
            method = "+".join(filter(None, parts))
            traits = {"no_vectors": True} if given.get("features") == "spelling" else {}
        values = {"spec": spec, "identity": identity, "method": method, "traits": traits}
        values |= {"request": run_id, "seed": spec.get("seed"), "mirrored": None}
        connection.execute(runs.update().where(runs.c.id == run_id).values(values))


def score_similarity(connection: sa.Connection) -> None:
    pairs = sa.text("""
        SELECT p.rating, c.cosine FROM runs r
        JOIN pair_cosines c ON c.run_id = r.id
        JOIN rated_pairs p ON (p.dataset_id, p.position) = (r.dataset_id, c.position)
        WHERE r.id = :id
    """)
    update = sa.text("UPDATE similarity_runs SET strict_accuracy = :score WHERE run_id = :id")
    for run_id in connection.scalars(sa.text("SELECT run_id FROM similarity_runs")).all():
        rows = connection.execute(pairs, {"id": run_id})
        ratings, cosines = np.array([tuple(row) for row in rows], float).T
        asked = right = 0
        for rating, cosine in zip(ratings, cosines, strict=True):
            asked += np.count_nonzero(ratings < rating)
            right += np.count_nonzero((ratings < rating) & (cosines < cosine))
        connection.execute(update, {"id": run_id, "score": float(right / asked) if asked else None})


def move_facts_of_made_models(connection: sa.Connection) -> None:
    """How a model was made now stands only with its run."""
    models = sa.table(
        "models", *map(sa.column, ["id", "words", "dim"]), sa.column("details", sa.JSON)
    )
    runs = sa.table("runs", *map(sa.column, ["id", "model_id", "dataset_id"]))
    made = sa.select(runs.c.id.label("run_id"), models).join(runs, runs.c.model_id == models.c.id)
    insert = sa.text("INSERT INTO run_metrics VALUES (:run_id, :metric, :value)")
    for model in connection.execute(made.where(runs.c.dataset_id.is_(None))).all():
        facts = {"words": model.words, "dim": model.dim, **model.details.get("facts", {})}
        for metric, value in facts.items():
            connection.execute(insert, {"run_id": model.run_id, "metric": metric, "value": value})
        connection.execute(models.update().where(models.c.id == model.id).values(details={}))


def hide_tokens_in_origins(connection: sa.Connection) -> None:
    """A pulled model's origin was its whole link, followed by its format in brackets."""
    update = sa.text("UPDATE models SET origin = :origin WHERE id = :id")
    for id_, origin in connection.execute(sa.text("SELECT id, origin FROM models")).all():
        if link := re.fullmatch(r"(?i)(https?://)([^/?#]*@)?([^?#]*).*( \(.*\))", origin):
            public = link[1] + ("***@" if link[2] else "") + link[3] + link[4]
            connection.execute(update, {"origin": public, "id": id_})


def allow_any_kind_of_dataset(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":
        op.drop_constraint(op.f("ck_datasets_kind"), "datasets")
        return
    # SQLite's documented way to drop a check. Copying the table would cascade to every run.
    row = "type = 'table' AND name = 'datasets'"
    sql = connection.scalar(sa.text(f"SELECT sql FROM sqlite_master WHERE {row}"))
    sql = re.sub(r",\s*CONSTRAINT ck_datasets_kind CHECK \(.*?\)\)", "", sql)
    version = connection.scalar(sa.text("PRAGMA schema_version"))
    op.execute("PRAGMA writable_schema = ON")
    connection.execute(sa.text(f"UPDATE sqlite_master SET sql = :sql WHERE {row}"), {"sql": sql})
    op.execute(f"PRAGMA schema_version = {version + 1}")
    op.execute("PRAGMA writable_schema = RESET")
