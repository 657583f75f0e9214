"""Label sets get lemmas, fixed splits and sentences, and their runs get controls."""

import sqlalchemy as sa
from alembic import op

revision = "tracker_0012"
down_revision = "tracker_0011"

COLUMNS = {
    "labelled_words": {
        "lemma": sa.Text,
        "split": sa.Text,
        "sentence_position": sa.Integer,
        "span_start": sa.Integer,
        "span_end": sa.Integer,
    },
    "classified_words": {"lemma": sa.Text},
    "classification_runs": {
        "frequency_f1": sa.Double,
        "compression": sa.Double,
        "control_accuracy": sa.Double,
        "selectivity": sa.Double,
        "lemma_overlap": sa.Double,
        "rare_classes": sa.Text,
        "training_positions": sa.LargeBinary,
    },
    "similarity_runs": {"average_precision": sa.Double},
}


def upgrade() -> None:
    for table, columns in COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind()))
    op.create_table(
        "sentences",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("sentence", sa.Text(), nullable=False),
        sa.Column("spans", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dataset_id", "position"),
    )
    # These two give one label to words whose label varies. Their next use stores a new revision.
    op.execute(
        "UPDATE datasets SET origin = 'OpenCorpora dictionary, release 0.1' "
        "WHERE origin = 'OpenCorpora dictionary' AND name IN ('animacy', 'gender')"
    )
