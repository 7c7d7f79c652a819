"""What Foyer remembers about requests: their keys, and how many came."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from models.base import Base, Holds, code_column, column, in_workspace, key_column


class Realm(StrEnum):
    """Keeps the keys that visitors choose apart from those that staff choose."""

    PUBLIC = "public"
    STAFF = "staff"


class Receipt(Base):
    __tablename__ = "receipts"
    __table_args__ = (
        sa.PrimaryKeyConstraint("workspace_id", "request_key", "scope_id", "realm"),
        in_workspace(),
    )

    workspace_id: Mapped[UUID]
    request_key: Mapped[str] = key_column(Holds.TECHNICAL)
    scope_id: Mapped[UUID]
    realm: Mapped[Realm] = code_column(Realm)
    binding: Mapped[bytes] = column(Holds.TECHNICAL)
    result_id: Mapped[UUID | None]
    created_at: Mapped[datetime]


class RateCounter(Base):
    __tablename__ = "rate_counters"
    # Unlogged: counting waits for no disk, and a crash only forgives some attempts.
    __table_args__ = {"prefixes": ["UNLOGGED"]}

    subject_mac: Mapped[bytes] = column(Holds.TECHNICAL, primary_key=True)
    hits: Mapped[int]
    resets_at: Mapped[datetime]


class SpentProof(Base):
    """A proof against bots that has been used."""

    __tablename__ = "spent_proofs"

    digest: Mapped[bytes] = column(Holds.TECHNICAL, primary_key=True)
    forget_at: Mapped[datetime]
