"""What is true of the whole installation."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from models.base import Record


class InstallationMark(Record):
    """Its one row is made by a migration. The file store carries the same id."""

    __tablename__ = "installation"
    __table_args__ = (sa.Index("uq_installation_one", sa.text("(true)"), unique=True),)

    store_marked_at: Mapped[datetime | None]
