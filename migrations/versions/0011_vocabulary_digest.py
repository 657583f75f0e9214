"""A model's row tells whether it has the same words as another, even once its vectors are freed."""

import sqlalchemy as sa
from alembic import op

revision = "tracker_0011"
down_revision = "tracker_0010"


def upgrade() -> None:
    op.add_column("models", sa.Column("vocabulary_digest", sa.Text()))
