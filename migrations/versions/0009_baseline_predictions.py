"""The baselines' predictions for each word, so that a classifier can be tested against them."""

import sqlalchemy as sa
from alembic import op

revision = "tracker_0009"
down_revision = "tracker_0008"


def upgrade() -> None:
    op.create_table(
        "baseline_predictions",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("baseline", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("predicted", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "baseline", "position"),
        sqlite_with_rowid=False,
    )
