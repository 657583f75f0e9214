"""A worker that falls silent is counted apart from a run that kills its own process."""

import sqlalchemy as sa
from alembic import op

revision = "tracker_0013"
down_revision = "tracker_0012"


def upgrade() -> None:
    op.add_column("runs", sa.Column("silences", sa.Integer(), nullable=False, server_default="0"))
